"""Runs cuecard's side of a job, and prints the rows of Markdown tables."""

import json
import subprocess
import sys
import time
from statistics import median
from typing import Any

from jobs import WORK

ROOT = WORK.parent.parent
RELEASE = ROOT / "target/release"
ROUNDS = 5
# Each times a job's calls, given the path of its file.
INTERFACES = {
    "Rust": [str(RELEASE / "cuecard-benchmarks")],
    "Python": [sys.executable, "package.py"],
}


def cuecard(job: object) -> list[Any]:
    path = WORK / "job.json"
    path.write_text(json.dumps(job), encoding="utf-8")
    return list(json.loads(subprocess.check_output([RELEASE / "cuecard-benchmarks", path])))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def shown(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def versus(job: str, ours: float, peer: str, theirs: float) -> None:
    row(job, f"{ours * 1e3:.2f} ms", peer, f"{theirs * 1e3:.2f} ms", f"{theirs / ours:.1f}×")


def process(label: str, *command: object) -> None:
    seconds, megabytes = whole(*command)
    row(label, f"{seconds * 1e3:.0f} ms", f"{megabytes:.0f} MB")


def whole(*command: object, runs: int = 2 * ROUNDS + 1) -> tuple[float, float]:
    """The median seconds of a whole process, and its peak megabytes."""
    words = [str(word) for word in command]
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    # A child of this process would start with this one's peak; a child of `time` does not.
    peak = WORK / "peak.txt"
    subprocess.run(["time", "-f", "%M", "-o", peak, *words], capture_output=True, check=True)
    return median(seconds), int(peak.read_text()) / 1024
