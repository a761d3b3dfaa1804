"""Times compilation through the Python package, compared with LangChain and hand-tuned Python."""

from data import jobs
from report.tables import heading, row
from suites.harness.timing import timings


def main() -> None:
    heading("Job", "cuecard", "LangChain", "Tuned Python")
    chat = ["langchain", "langchain-lists", "tuned-chat"]
    for label, job, peers in [
        ("Chat unseen, 200 turns", jobs.chat(1), chat),
        ("The same without the guard", jobs.unguarded(jobs.chat(1)), chat),
        ("Chat unseen, 2,000 turns", jobs.chat(10), chat),
        ("Chat, next turn, 200 turns", jobs.next_turns(), chat),
        ("Files cold, 2,000 rows", jobs.files(1), ["tuned-files"]),
        ("Files warm, 2,000 rows", jobs.warm_files(1), ["tuned-files"]),
    ]:
        took = timings(job, peers, "Python")
        ours, langchain = took["cuecard"], min((took[peer] for peer in peers[:-1]), default=0)
        theirs = (
            f"{t * 1e3:.2f} ms, {t / ours:.1f}×" if t else "" for t in [langchain, took[peers[-1]]]
        )
        row(label, f"{ours * 1e3:.2f} ms", *theirs)
