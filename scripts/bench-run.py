#!/usr/bin/env python3
"""Times a recorded run of gzip -6 beside Cachegrind, and watches its memory as the input grows.

    scripts/bench-run.py [BINARY]

It needs gzip, qemu-user and valgrind. The exit status is 1 if cyclesect takes longer than
Cachegrind, or if its memory passes 500 MB or grows by a tenth for ten times the input.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 5
INPUT_BYTES = 2_500_000
MOST_MEGABYTES = 500


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def prose(size: int) -> bytes:
    """Made-up words, some far commoner than others."""
    chance = random.Random(6)
    words = [
        "".join(chance.choices("aeeiotnshrdlcum", k=chance.randint(2, 9))) for _ in range(8000)
    ]
    text = chance.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=size // 3)
    return " ".join(text).encode()[:size]


def peak_megabytes(process: int) -> float:
    """The largest resident sizes so far of a process and its children, added up."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
        tasks = Path(f"/proc/{process}/task").glob("*/children")
        children = [int(child) for task in tasks for child in task.read_text().split()]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))
    return own / 1000 + sum(map(peak_megabytes, children))


def run(command: list[str], output: Path) -> Usage:
    start, megabytes = time.monotonic(), 0.0
    with output.open("wb") as stream:
        child = subprocess.Popen(command, stdout=stream, stderr=subprocess.DEVNULL)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            megabytes = max(megabytes, peak_megabytes(child.pid))
            time.sleep(0.02)
    child.returncode = os.waitstatus_to_exitcode(ended[1])
    if child.returncode:
        sys.exit(f"{command[0]} failed with status {child.returncode}")
    return Usage(time.monotonic() - start, ended[2].ru_utime + ended[2].ru_stime, megabytes)


def median(runs: list[Usage]) -> Usage:
    return Usage(
        statistics.median(usage.seconds for usage in runs),
        statistics.median(usage.cpu_seconds for usage in runs),
        max(usage.megabytes for usage in runs),
    )


def main() -> int:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/cyclesect"
    with tempfile.TemporaryDirectory() as name:
        text, report, ignored = (Path(name, file) for file in ("text", "report", "ignored"))
        text.write_bytes(prose(INPUT_BYTES))
        ours = [binary, "analyze", "gzip", "--run", f"-6 -c '{text}'", "--cpu", "znver5", "--json"]
        peer = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes"]
        peer += [f"--cachegrind-out-file={ignored}.out", "gzip", "-6", "-c", str(text)]
        turns = [(run(ours, report), run(peer, ignored)) for _ in range(ROUNDS)]
        instructions = json.loads(report.read_text())["runs"][0]["instructions"]
        text.write_bytes(prose(10 * INPUT_BYTES))
        longer, their_longer = run(ours, report), run(peer, ignored)
    own, theirs = (median([turn[side] for turn in turns]) for side in (0, 1))
    print(f"gzip -6, {instructions / 1e6:.0f} million instructions")
    print(f"{'seconds':>8} {'CPU s':>8} {'MB':>6}")
    for label, usage in [
        ("cyclesect", own),
        ("Cachegrind", theirs),
        ("cyclesect, on ten times the input", longer),
        ("Cachegrind, on ten times the input", their_longer),
    ]:
        print(f"{usage.seconds:8.2f} {usage.cpu_seconds:8.2f} {usage.megabytes:6.0f}  {label}")
    is_flat = longer.megabytes <= min(MOST_MEGABYTES, 1.1 * own.megabytes)
    return 0 if own.seconds <= theirs.seconds and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
