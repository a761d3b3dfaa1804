"""Times compilation through the Python package, compared with LangChain and hand-tuned Python."""

from data import jobs
from report.tables import print_header, print_row
from suites.harness.timing import median_times


def main() -> None:
    print_header("Job", "cuecard", "LangChain", "Tuned Python")
    chat_peers = ["langchain", "langchain-lists", "tuned-chat"]
    for label, job, peers in [
        ("Uncached chat, 200 turns", jobs.chat_job(1), chat_peers),
        ("The same without the guard", jobs.without_guardrails(jobs.chat_job(1)), chat_peers),
        ("Uncached chat, 2,000 turns", jobs.chat_job(10), chat_peers),
        ("Chat, next turn, 200 turns", jobs.next_turn_job(), chat_peers),
        ("Files cold, 2,000 rows", jobs.files_job(1), ["tuned-files"]),
        ("Files warm, 2,000 rows", jobs.warm_files_job(1), ["tuned-files"]),
    ]:
        elapsed = median_times(job, peers, "Python")
        cuecard_seconds = elapsed["cuecard"]
        langchain = min((elapsed[peer] for peer in peers[:-1]), default=0)
        peer_cells = (
            f"{seconds * 1e3:.2f} ms, {seconds / cuecard_seconds:.1f}×" if seconds else ""
            for seconds in [langchain, elapsed[peers[-1]]]
        )
        print_row(label, f"{cuecard_seconds * 1e3:.2f} ms", *peer_cells)
