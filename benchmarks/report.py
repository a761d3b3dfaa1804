"""Runs cuecard's side of a job, and prints the rows of Markdown tables."""

import json
import subprocess
from typing import Any

from jobs import WORK

ROOT = WORK.parent.parent
RELEASE = ROOT / "target/release"
ROUNDS = 5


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


def versus(job: str, ours: float, peer: str, theirs: float) -> None:
    row(job, f"{ours * 1e3:.2f} ms", peer, f"{theirs * 1e3:.2f} ms", f"{theirs / ours:.1f}×")
