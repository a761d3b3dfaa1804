"""Times token counting from Python, compared with tiktoken."""

from statistics import geometric_mean, median

from data import jobs
from data.jobs import TEXT_KINDS, Job
from report.tables import print_header, print_row
from suites.harness.timing import median_times


def main() -> None:
    print_header(
        "Text", "Characters a call", "cuecard", "Python tiktoken", "Ratio", "In a new process"
    )
    for characters in [400, 20_000]:
        ratios = []
        for kind in TEXT_KINDS:
            job = jobs.count_job(kind, characters)
            warm_up: jobs.Call = {**job["calls"][0], "question": jobs.warm_up_text()}
            warmed_job: Job = {**job, "calls": [warm_up, *job["calls"]]}
            warm = median_times(warmed_job, ["tiktoken"], "Python")
            cold = median_times(job, ["tiktoken"], "Python")
            megabytes = median(len(call["question"].encode()) for call in job["calls"]) / 1e6
            speeds = [f"{megabytes / warm[name]:.0f} MB/s" for name in ["cuecard", "tiktoken"]]
            ratios.append([times["tiktoken"] / times["cuecard"] for times in (warm, cold)])
            print_row(kind, f"{characters:,}", *speeds, *(f"{ratio:.1f}×" for ratio in ratios[-1]))
        means = (f"{geometric_mean(column):.1f}×" for column in zip(*ratios, strict=True))
        print_row("Geometric mean", f"{characters:,}", "", "", *means)
