"""Times compilation through the Rust API, compared with LangChain and hand-tuned Python."""

from data import jobs
from data.jobs import WORK
from report.tables import heading, versus
from suites.harness.timing import timings


def main() -> None:
    heading("Job", "cuecard", "Peer", "Peer's time", "Ratio")
    for scale, size in [(1, "200 turns"), (10, "2,000 turns, 76,000 tokens of room")]:
        took = timings(jobs.chat(scale), ["langchain", "langchain-lists", "tuned-chat"])
        langchain = min(took["langchain"], took["langchain-lists"])
        versus(f"Chat unseen, {size}", took["cuecard"], "LangChain", langchain)
        versus(f"Chat unseen, {size}", took["cuecard"], "Tuned Python", took["tuned-chat"])
        job = jobs.chat(scale)
        took = timings(jobs.unguarded(job), ["tuned-chat"])
        versus("The same without the guard", took["cuecard"], "Tuned Python", took["tuned-chat"])
    took = timings(jobs.next_turns(), ["tuned-chat"])
    versus("Chat, next turn, 200 turns", took["cuecard"], "Tuned Python", took["tuned-chat"])
    for scale, size in [(1, "200 turns"), (10, "2,000 turns")]:
        took = timings({**jobs.chat(scale), "tokenizer": f"{WORK}/smollm"}, ["open-chat"])
        versus(
            f"Chat unseen for an open model, {size}",
            took["cuecard"],
            "Tuned Python",
            took["open-chat"],
        )
    for scale, size in [(1, "2,000 rows"), (10, "20,000 rows, 400 sections")]:
        took = timings(jobs.files(scale), ["tuned-files"])
        versus(f"Files cold, {size}", took["cuecard"], "Tuned Python", took["tuned-files"])
        for how, is_bound in [("warm", False), ("bound", True)]:
            took = timings({**jobs.warm_files(scale), "is_bound": is_bound}, ["tuned-files"])
            versus(f"Files {how}, {size}", took["cuecard"], "Tuned Python", took["tuned-files"])
