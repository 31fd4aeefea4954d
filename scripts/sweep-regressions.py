#!/usr/bin/env python3
"""Finds regressions between clang versions on corpora/kernels, and bisects each one.

Every kernel is built by each installed version for each target. Each pair of neighbouring
versions whose ratio `compare` puts over the threshold is bisected. A bisection counts as confirmed
when it names a transform, and its culprits together win back at least half of the regression.
"""

import argparse
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
VERSIONS = [14, 15, 16, 19, 22]
TARGETS = {
    "skylake": "-march=skylake",
    "znver4": "-march=x86-64-v2",
    "sifive-p550": "--target=riscv64-linux-gnu -march=rv64gc_zba_zbb",
}


@dataclass(frozen=True)
class Pair:
    kernel: Path
    cpu: str
    good: str
    bad: str

    def run(self, binary: Path, job: str, *more: str) -> Any:
        words = [str(binary), job, str(self.kernel), "--function", self.kernel.stem]
        words += ["--cpu", self.cpu, "--good", self.good, "--bad", self.bad, "--json", *more]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{job} failed: {done.stderr.strip()[-200:]}")
        return json.loads(done.stdout)

    def __str__(self) -> str:
        return f"{self.kernel.stem} {self.cpu} {self.good.split()[0]} {self.bad.split()[0]}"


def pairs(options: argparse.Namespace) -> Iterator[Pair]:
    compilers = [f"clang-{version}" for version in VERSIONS if shutil.which(f"clang-{version}")]
    if options.all_pairs:
        versions = list(itertools.combinations(compilers, 2))
    else:
        versions = list(itertools.pairwise(compilers))
    if options.backwards:
        versions += [(newer, older) for older, newer in versions]
    folder = ROOT / "corpora/kernels"
    kernels = [folder / f"{name}.c" for name in options.kernels] or sorted(folder.glob("*.c"))
    for kernel, cpu, (good, bad) in itertools.product(kernels, options.cpu or TARGETS, versions):
        flags = f"{options.flags} {TARGETS[cpu]}"
        yield Pair(kernel, cpu, f"{good} {flags}", f"{bad} {flags}")


def judge(report: Any) -> tuple[bool, str]:
    """Whether a bisection ended at a confirmed transform, and its answer in a few words."""
    culprits = report["culprits"]
    costs = f"{report['good_cycles']:.0f} -> {report['bad_cycles']:.0f}"
    if not culprits:
        return False, f"{costs}: {report['verdict']}"
    gap = report["bad_cycles"] - report["good_cycles"]
    won = sum(report["bad_cycles"] - culprit["cycles_without"] for culprit in culprits)
    names = ", ".join(
        f"{culprit['pass'] or culprit['stage']} ({culprit['cycles_without']:.0f} without)"
        for culprit in culprits
    )
    return culprits[0]["transform"] is not None and won >= gap / 2, f"{costs}: {names}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="names of kernels; all by default")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/cyclesect")
    parser.add_argument("--cpu", action="append", choices=TARGETS, help="all by default")
    parser.add_argument("--flags", default="-O2", help="for both sides, as in --flags=-O3")
    parser.add_argument("--over", type=float, default=15, help="the threshold, in per cent")
    parser.add_argument("--all-pairs", action="store_true", help="not only neighbouring versions")
    parser.add_argument("--backwards", action="store_true", help="also newer against older")
    parser.add_argument("--min-confirmed", type=float, default=90, help="per cent, or exit with 1")
    options = parser.parse_args()

    confirmed: list[bool] = []
    seconds: list[float] = []
    for pair in pairs(options):
        try:
            ratio = pair.run(options.binary, "compare")["functions"][0]["ratio"]
            if ratio is None or ratio <= 1 + options.over / 100:
                continue
            start = time.monotonic()
            report = pair.run(options.binary, "bisect", "--no-cache")
        except RuntimeError as failure:
            print(f"FAILED {pair}: {failure}", flush=True)
            confirmed.append(False)
            continue
        seconds.append(time.monotonic() - start)
        right, answer = judge(report)
        confirmed.append(right)
        effort = f"{seconds[-1]:.1f} s, {report['compiles']} compiles"
        print(f"{'ok' if right else 'OPEN':6} {pair}: {answer}; {effort}", flush=True)

    if not seconds:
        print("no regression was bisected")
        return 1
    percent = 100 * sum(confirmed) / len(confirmed)
    print(
        f"{sum(confirmed)} of {len(confirmed)} regressions ({percent:.0f}%) end at a confirmed "
        f"transform; median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s"
    )
    return 0 if percent >= options.min_confirmed else 1


if __name__ == "__main__":
    sys.exit(main())
