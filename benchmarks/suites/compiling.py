"""Times compilation through the Rust API, compared with LangChain and hand-tuned Python."""

from data import jobs
from data.jobs import WORK_DIR
from report.tables import print_comparison, print_header
from suites.harness.timing import median_times


def main() -> None:
    print_header("Job", "cuecard", "Peer", "Peer's time", "Ratio")
    for scale, size in [(1, "200 turns"), (10, "2,000 turns, 76,000-token budget")]:
        elapsed = median_times(jobs.chat_job(scale), ["langchain", "langchain-lists", "tuned-chat"])
        langchain = min(elapsed["langchain"], elapsed["langchain-lists"])
        print_comparison(f"Uncached chat, {size}", elapsed["cuecard"], "LangChain", langchain)
        print_comparison(
            f"Uncached chat, {size}", elapsed["cuecard"], "Tuned Python", elapsed["tuned-chat"]
        )
        job = jobs.chat_job(scale)
        elapsed = median_times(jobs.without_guardrails(job), ["tuned-chat"])
        print_comparison(
            "The same without the guard", elapsed["cuecard"], "Tuned Python", elapsed["tuned-chat"]
        )
    elapsed = median_times(jobs.next_turn_job(), ["tuned-chat"])
    print_comparison(
        "Chat, next turn, 200 turns", elapsed["cuecard"], "Tuned Python", elapsed["tuned-chat"]
    )
    for scale, size in [(1, "200 turns"), (10, "2,000 turns")]:
        elapsed = median_times(
            {**jobs.chat_job(scale), "tokenizer": f"{WORK_DIR}/smollm"}, ["open-chat"]
        )
        print_comparison(
            f"Uncached chat for an open model, {size}",
            elapsed["cuecard"],
            "Tuned Python",
            elapsed["open-chat"],
        )
    for scale, size in [(1, "2,000 rows"), (10, "20,000 rows, 400 sections")]:
        elapsed = median_times(jobs.files_job(scale), ["tuned-files"])
        print_comparison(
            f"Files cold, {size}", elapsed["cuecard"], "Tuned Python", elapsed["tuned-files"]
        )
        for how, is_bound in [("warm", False), ("bound", True)]:
            elapsed = median_times(
                {**jobs.warm_files_job(scale), "is_bound": is_bound}, ["tuned-files"]
            )
            print_comparison(
                f"Files {how}, {size}", elapsed["cuecard"], "Tuned Python", elapsed["tuned-files"]
            )
