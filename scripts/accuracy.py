#!/usr/bin/env python3
"""Reruns the figures of docs/accuracy.md.

    scripts/accuracy.py [--binary FILE] [--measurements FOLDER] [PART...]

The parts are errors, pairs, riscv, imports, opcodes, speed and growth; without any, all run. FOLDER
holds the files of timed blocks that are not in this repository. The exit status is 1 if a figure
misses its target.
"""

import argparse
import csv
import io
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIMED = ROOT / "corpora/measurements"
KERNELS = sorted((ROOT / "corpora/kernels").glob("*.c"))
HELD_OUT = {kernel.stem for kernel in KERNELS[2::3]}
LLVM = "22"
# Tables that lack the floating-point instructions of the kernels.
INCOMPLETE = {"oryon-1", "syntacore-scr3-rv64"}

# File, CPU, and the mean error in percent that must not be passed.
TARGETS = [
    ("znver4-loops", "znver4", 3),
    ("znver4-bhive", "znver4", 2.5),
    ("znver4-bhive-vector", "znver4", 5),
    ("znver5-loops", "znver5", 4),
    ("skylake-bhive-unrolled", "skylake", 7),
    ("haswell-bhive-unrolled", "haswell", 5),
    ("skylake-loops-simulated", "skylake", 3),
    ("icelake-client-loops-simulated", "icelake-client", 3),
    ("apple-m1-blocks", "apple-m1", 10),
    ("cortex-a72-mixes", "cortex-a72", 20),
]

Row = dict[str, str]
Words = Sequence[str | Path]


@dataclass
class Setup:
    binary: Path
    measurements: Path | None
    scratch: Path

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_text(text)
        return path

    def hex_file(self, codes: Sequence[str]) -> Path:
        return self.write("blocks.csv", "hex\n" + "".join(f"{code}\n" for code in codes))


def run(words: Words, stdin: str = "") -> str:
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr}")
    return done.stdout


def rows_of(text: str) -> list[Row]:
    return list(csv.DictReader(io.StringIO(text)))


def is_held_out(row: Row, cpu: str) -> bool:
    """Every third kernel, and a third of the blocks that belong to no kernel. None for Zen."""
    if cpu.startswith("znver"):
        return False
    if "name" in row and cpu != "apple-m1":
        return row["name"].split(".")[0] in HELD_OUT
    return zlib.crc32(row["hex"].encode()) % 3 == 0


def error(row: Row) -> float:
    return abs(float(row["predicted"] or 0) / float(row["cycles"]) - 1) * 100


def errors(setup: Setup) -> bool:
    print(f"{'error in percent':32} rows   mean median  tuned  held out")
    met = True
    for name, cpu, target in TARGETS:
        paths = [folder / f"{name}.csv" for folder in (TIMED, setup.measurements) if folder]
        path = next((path for path in paths if path.exists()), None)
        if path is None:
            print(f"{name:32} skipped: give its folder with --measurements")
            continue
        rows = rows_of(run([setup.binary, "blocks", path, "--cpu", cpu]))
        rows = [row for row in rows if row["hex"]]
        mean = statistics.mean(map(error, rows))
        median = statistics.median(map(error, rows))
        tuned = statistics.mean(error(row) for row in rows if not is_held_out(row, cpu))
        unseen = [error(row) for row in rows if is_held_out(row, cpu)]
        held = f"{statistics.mean(unseen):.2f}" if unseen else "none"
        print(f"{name:32} {len(rows):4} {mean:6.2f} {median:6.2f} {tuned:6.2f} {held:>9}")
        met &= mean <= target and all(row["predicted"] for row in rows)
    return met


def agrees(measured: float, predicted: float) -> bool:
    """Builds that time the same must not look 10% apart; others must have the right winner."""
    if 1 / 1.05 < measured < 1.05:
        return 1 / 1.1 < predicted < 1.1
    return predicted > 1.03 if measured > 1 else predicted < 1 / 1.03


def pairs(setup: Setup) -> bool:
    rows = rows_of((TIMED / "znver4-pairs.csv").read_text())
    right = 0
    for row in rows:
        kernel = ROOT / f"corpora/kernels/{row['kernel']}.c"
        sides = ["--good", row["good"], "--bad", row["bad"]]
        options = ["--cpu", "znver4", "--function", row["kernel"], "--arg", "n=65536", "--json"]
        report = json.loads(run([setup.binary, "compare", kernel, *sides, *options]))
        ratio = report["functions"][0]["ratio"]
        if ratio is not None and agrees(float(row["measured_ratio"]), ratio):
            right += 1
        else:
            print(f"  {row['kernel']}: timed {row['measured_ratio']}, predicted {ratio}")
    peer = sum(agrees(float(row["measured_ratio"]), float(row["llvm_mca_ratio"])) for row in rows)
    print(f"pairs: {right} of {len(rows)} right; llvm-mca, told each unroll factor, {peer}")
    return right >= 0.95 * len(rows)


def regions(bodies: Sequence[str]) -> str:
    return "".join(f"# LLVM-MCA-BEGIN\n{body}\n# LLVM-MCA-END\n" for body in bodies)


def llvm_mca(triple: str, cpu: str) -> list[str]:
    views = ["-all-views=false", "-summary-view"]
    return [f"llvm-mca-{LLVM}", f"-mtriple={triple}", f"-mcpu={cpu}", *views]


def riscv_agreement(setup: Setup, cpu: str) -> float:
    """The share of the kernels' loops on which the uncorrected model is within 5% of llvm-mca."""
    iterations = 300
    loops: list[tuple[str, float, str, str]] = []
    for kernel in KERNELS:
        command = f"clang-{LLVM} -O2 --target=riscv64-linux-gnu -march=rv64gc_zba_zbb"
        options = ["--with", f"{command} -fno-math-errno", "--cpu", f"llvm/{cpu}", "--json"]
        report = json.loads(run([setup.binary, "analyze", kernel, *options]))
        for loop in (loop for function in report["functions"] for loop in function["loops"]):
            body = "\n".join(instruction["text"] for instruction in loop["instructions"])
            body = re.sub(
                r"(?m)^((?:b(?:eq|ne|lt|ge|gt|le)\w*|j) (?:\w+, )*)[^,\n]+$", r"\1.", body
            )
            loops.append((kernel.stem, loop["cycles_per_iteration"], loop["bottleneck"], body))
    flags = ["-mattr=+zba,+zbb", f"-iterations={iterations}"]
    summaries = run([*llvm_mca("riscv64", cpu), *flags], regions([loop[3] for loop in loops]))
    totals = re.findall(r"Total Cycles:\s+(\d+)", summaries)
    near = 0
    for (name, ours, bottleneck, _), total in zip(loops, totals, strict=True):
        theirs = int(total) / iterations
        if abs(ours / theirs - 1) <= 0.05:
            near += 1
        else:
            print(f"  {name}: {ours:.2f} against {theirs:.2f}; {bottleneck}"[:100])
    print(f"{cpu}: {near} of {len(loops)} loops within 5% of llvm-mca")
    return near / len(loops)


def riscv(setup: Setup) -> bool:
    shares = [riscv_agreement(setup, cpu) for cpu in ("sifive-p550", "sifive-u74", "spacemit-x60")]
    return shares[0] >= 0.9


def total_cycles(words: Words, assembly: str) -> list[int]:
    return [int(total) for total in re.findall(r"Total Cycles:\s+(\d+)", run(words, assembly))]


def imports(setup: Setup) -> bool:
    """Each imported table against llvm-mca, on the kernels' loops that have a single branch."""
    listed = json.loads(run([setup.binary, "model", "list", "--json"]))["models"]
    tables = {path.stem for path in (ROOT / "scheduling-models/llvm").glob("*.toml")}
    met = True
    for triple, march in [("x86_64", "x86-64"), ("aarch64", "armv8-a"), ("riscv64", "rv64gc")]:
        command = f"clang-{LLVM} -O2 -fno-math-errno --target={triple}-linux-gnu -march={march}"
        words: Words = [setup.binary, "analyze", KERNELS[0].parent, "--with", command, "--json"]
        bodies = []
        for function in json.loads(run(words))["functions"]:
            for loop in function["loops"]:
                body = "\n".join(instruction["text"] for instruction in loop["instructions"])
                body, branches = re.subn(r"(?m)^((?:j|b|[ct]bn?z).* )0x\w+$", r"\1.", body)
                bodies += [body] if branches == 1 and "(%rip)" not in body else []
        for model in listed:
            cpu = model["name"]
            if cpu not in tables - INCOMPLETE or model["arch"] != triple.replace("_", "-"):
                continue
            features = ["-mattr=+64bit,+m,+f,+d"] if triple == "riscv64" else []
            peer = [*llvm_mca(triple, cpu), *features]
            own: Words = [setup.binary, "mca", f"-mtriple={triple}", f"-mcpu=llvm/{cpu}"]
            ours, theirs = (total_cycles(side, regions(bodies)) for side in (own, peer))
            apart = [abs(a / b - 1) * 100 for a, b in zip(ours, theirs, strict=True)]
            near, median = sum(it <= 10 for it in apart), statistics.median(apart)
            print(f"{cpu:20} {near:3} of {len(apart)} loops within 10%; median {median:4.1f}%")
            met &= median <= 30
    return met


def llvm_opcodes(setup: Setup, cpu: str) -> list[tuple[str, str, float, float]]:
    """For each instruction that an import asks about: opcode, text, latency and throughput."""
    saved = setup.scratch / "tables"
    spy = setup.write(
        "llvm-mca",
        f"""#!/bin/sh
case "$*" in *instruction-tables*) llvm-mca-{LLVM} "$@" | tee '{saved}'; exit;; esac
exec llvm-mca-{LLVM} "$@"
""",
    )
    spy.chmod(0o755)
    run([setup.binary, "model", "import", "--cpu", cpu, "--llvm-mca", spy])
    row = r"(?m)^ *\d+ +(\d+) +([\d.]+)[ *U]+\d+ +\S+ +([A-Z]\w+) +(.*)$"
    found = re.findall(row, saved.read_text())
    return [(name, text, float(latency), float(rate)) for latency, rate, name, text in found]


def opcodes(setup: Setup) -> bool:
    """Single instructions timed on a Neoverse V2. A third of LLVM's opcodes were held out."""
    if setup.measurements is None:
        print("neoverse-v2-opcodes skipped: give its folder with --measurements")
        return True
    rows = rows_of((setup.measurements / "neoverse-v2-opcodes.csv").read_text())
    timed = {row["opcode"]: row for row in rows if not row["opcode"].startswith("MOVPRFX")}
    samples: dict[str, tuple[str, float, float]] = {}
    for name, text, latency, rate in llvm_opcodes(setup, "neoverse-v2"):
        # An opcode can have aliases, such as `mul` for `madd`, that were not timed.
        if name in timed and (name not in samples or timed[name]["form"].startswith(text[:4])):
            samples[name] = (text, latency, rate)
    flags = ["-mtriple=aarch64", "-mcpu=neoverse-v2", "-iterations=1", "--json"]
    assembly = "\n".join(text for text, _, _ in samples.values())
    [region] = json.loads(run([setup.binary, "mca", *flags], assembly))["CodeRegions"]
    ours = region["InstructionInfoView"]["InstructionList"]
    errors: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for (name, (_, latency, rate)), own in zip(samples.items(), ours, strict=True):
        row = timed[name]
        # Some latencies are known only as a range.
        is_exact = f":{row['latency']} " in row["operand_latencies"] + " "
        for kind, truth, figures in [
            ("latency", row["latency"] if is_exact else "", (own["Latency"], latency)),
            ("throughput", row["reciprocal_throughput"], (own["RThroughput"], rate)),
        ]:
            if truth and float(truth) > 0:
                part = "held out" if zlib.crc32(name.encode()) % 3 == 0 else "tuned"
                mine, theirs = (abs(figure / float(truth) - 1) * 100 for figure in figures)
                errors.setdefault((kind, part), []).append((mine, theirs))
    met = True
    for (kind, part), both in sorted(errors.items()):
        mine, theirs = (statistics.mean(side) for side in zip(*both, strict=True))
        print(f"neoverse-v2 {kind}, {part}: {len(both)} rows, {mine:.2f}%; llvm-mca {theirs:.2f}%")
        met &= mine < theirs
    return met


def cost(words: Words) -> tuple[float, float]:
    """The seconds of CPU time and the peak megabytes of one run."""
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(map(str, words))} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def disassemble(code: str) -> str:
    spaced = " ".join(f"0x{byte:02x}" for byte in bytes.fromhex(code))
    return run([f"llvm-mc-{LLVM}", "--disassemble", "-triple=x86_64"], spaced)


def speed(setup: Setup) -> bool:
    codes = [row["hex"] for row in rows_of((TIMED / "znver4-loops.csv").read_text())]
    typical = sorted(codes, key=len)[len(codes) // 2]
    met = True
    for name, chosen, runs, target in [("all loops", codes, 7, 35), ("one loop", [typical], 41, 4)]:
        assembly = setup.write("loops.s", regions([disassemble(code) for code in chosen]))
        ours: Words = [setup.binary, "blocks", setup.hex_file(chosen), "--cpu=znver4", "--jobs=1"]
        theirs: Words = [*llvm_mca("x86_64", "znver4"), assembly]
        turns = [(cost(ours)[0], cost(theirs)[0]) for _ in range(runs)]
        own, peer = (statistics.median(side) * 1000 for side in zip(*turns, strict=True))
        print(
            f"{name}: {own:.1f} ms against llvm-mca's {peer:.1f} ms, {peer / own:.1f} times as fast"
        )
        met &= peer / own >= target
    return met


def growth(setup: Setup) -> bool:
    # A load, a multiplication, an addition, a store and a step.
    five = "488b07" + "480fafc3" + "4801c1" + "48890e" + "4883c708"
    shapes: list[tuple[str, int, Callable[[int], list[str]]]] = [
        ("instructions in a block", 10_000, lambda count: [five * (count // 5)] * 20),
        ("rows", 1_000_000, lambda count: [five] * count),
    ]
    met = True
    for name, largest, codes in shapes:
        seconds = []
        for count in (largest // 10, largest):
            path = setup.hex_file(codes(count))
            spent, megabytes = cost([setup.binary, "blocks", path, "--jobs=1"])
            print(f"{count:9,} {name}: {spent:.2f} s, {megabytes:.0f} MB")
            seconds.append(spent)
        met &= seconds[1] <= 15 * seconds[0]
    return met


PARTS = {part.__name__: part for part in (errors, pairs, riscv, imports, opcodes, speed, growth)}


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/cyclesect")
    parser.add_argument("--measurements", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if not options.binary.exists():
        parser.error(f"{options.binary} is missing; run cargo build --release")
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(options.binary.resolve(), options.measurements, Path(scratch))
        missed = [name for name in options.parts or PARTS if not PARTS[name](setup)]
    if missed:
        print(f"short of the target: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
