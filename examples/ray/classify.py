"""Sorts a file of tickets on Ray: classify.py TICKETS.csv, with OPENAI_API_KEY set.

A prompt pickles with its files and settings, so a worker needs nothing but the package.
"""

import csv
import sys
from pathlib import Path

import ray

import cuecard

FEW_SHOT = Path(__file__).parent.parent / "few-shot"
BATCH = 50


def classify(prompt: cuecard.Prompt, tickets: list[str]) -> list[str]:
    def team(ticket: str) -> str:
        try:
            return prompt.run({"ticket": ticket}).text
        except cuecard.CuecardError as error:
            return f"error: {error.code}"

    return [team(ticket) for ticket in tickets]


def main(path: str) -> None:
    with Path(path).open(encoding="utf-8", newline="") as file:
        tickets = [row["ticket"] for row in csv.DictReader(file)]
    with (FEW_SHOT / "examples.csv").open("rb") as examples:
        prompt = cuecard.load(FEW_SHOT / "prompt.yaml").bind({"examples": examples})
    shared, task = ray.put(prompt), ray.remote(classify)
    batches = [tickets[start : start + BATCH] for start in range(0, len(tickets), BATCH)]
    for teams in ray.get([task.remote(shared, batch) for batch in batches]):
        print(*teams, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
