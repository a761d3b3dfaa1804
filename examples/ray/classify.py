"""Sorts a file of tickets on Ray: classify.py TICKETS.csv, with OPENAI_API_KEY set.

A prompt pickles with its files and settings, so a worker needs nothing but the package.
"""

import csv
import sys
from pathlib import Path

import ray

import cuecard

FEW_SHOT = Path(__file__).parent.parent / "few-shot"
ROWS_PER_TASK = 100


def classify(prompt: cuecard.Prompt, rows: list[dict[str, str]]) -> list[str]:
    """Runs one share of the rows. Each worker has its own concurrency, and backs off by itself."""
    entries = prompt.batch(rows, concurrency=8)
    return [
        f"error: {entry.error['code']}" if entry.error else str(entry.text) for entry in entries
    ]


def main(path: str) -> None:
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with (FEW_SHOT / "examples.csv").open("rb") as examples:
        prompt = cuecard.load(FEW_SHOT / "prompt.yaml").bind({"examples": examples})
    shared, task = ray.put(prompt), ray.remote(classify)
    batches = [rows[start : start + ROWS_PER_TASK] for start in range(0, len(rows), ROWS_PER_TASK)]
    for teams in ray.get([task.remote(shared, batch) for batch in batches]):
        print(*teams, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
