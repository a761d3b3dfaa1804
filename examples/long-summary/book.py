"""Summarizes a document of any length in a context window of 8,000 tokens: book.py [FILE].

Without a file, it makes up a report of 500 pages. Run it with OPENAI_API_KEY set.
"""

import sys
from pathlib import Path

import cuecard


def made_up_report() -> cuecard.File:
    def page(number: int) -> str:
        days = (
            f"On day {day}, depot {number} shipped {number * day % 97} parcels on time."
            for day in range(1, 31)
        )
        return f"## Depot {number}\n\n{' '.join(days)}\n\n"

    return cuecard.File("".join(map(page, range(1, 501))).encode(), name="report.md")


document = sys.argv[1] if len(sys.argv) > 1 else made_up_report()
prompt = cuecard.load(Path(__file__).with_name("combine.yaml"))
reply = prompt.run({"document": document}, window=8000, concurrency=8)
print(reply.text)
print(f"{len(reply.to_dict()['calls'])} requests, ${reply.cost or 0:.2f}", file=sys.stderr)
