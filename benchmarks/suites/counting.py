"""Times token counting from Python, compared with tiktoken."""

from statistics import geometric_mean, median

from data import jobs
from data.jobs import KINDS, Job
from report.tables import heading, row
from suites.harness.timing import timings


def main() -> None:
    heading("Text", "Characters a call", "cuecard", "Python tiktoken", "Ratio", "In a new process")
    for characters in [400, 20_000]:
        ratios = []
        for kind in KINDS:
            job = jobs.count(kind, characters)
            earlier: jobs.Call = {**job["calls"][0], "question": jobs.earlier_work()}
            both: list[Job] = [{**job, "calls": [earlier, *job["calls"]]}, job]
            took, anew = (timings(one, ["tiktoken"], "Python") for one in both)
            megabytes = median(len(call["question"].encode()) for call in job["calls"]) / 1e6
            speeds = [f"{megabytes / took[name]:.0f} MB/s" for name in ["cuecard", "tiktoken"]]
            ratios.append([one["tiktoken"] / one["cuecard"] for one in (took, anew)])
            row(kind, f"{characters:,}", *speeds, *(f"{ratio:.1f}×" for ratio in ratios[-1]))
        means = (f"{geometric_mean(column):.1f}×" for column in zip(*ratios, strict=True))
        row("Geometric mean", f"{characters:,}", "", "", *means)
