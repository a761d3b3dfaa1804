"""Runs cuecard and its peers in child processes, and times them."""

import json
import subprocess
import sys
import time
from statistics import median
from typing import Any

from data.jobs import WORK_DIR, Job
from report.tables import print_row

ROOT = WORK_DIR.parent.parent
RELEASE_DIR = ROOT / "target/release"
ROUNDS = 5
# Each command takes the path of a job file, and prints the time of each call as JSON.
INTERFACES = {
    "Rust": [str(RELEASE_DIR / "cuecard-benchmarks")],
    "Python": [sys.executable, "suites/harness/python_job.py"],
}


def run_rust_job(job: object) -> list[Any]:
    """Runs a job with the Rust benchmark program, and returns one result for each call."""
    path = WORK_DIR / "job.json"
    path.write_text(json.dumps(job), encoding="utf-8")
    return list(json.loads(subprocess.check_output([RELEASE_DIR / "cuecard-benchmarks", path])))


def median_times(job: Job, peers: list[str], interface: str = "Rust") -> dict[str, float]:
    """Returns the median seconds per call of cuecard and each peer, over several new processes."""
    path = WORK_DIR / "job.json"
    path.write_text(json.dumps(job), encoding="utf-8")
    commands = {"cuecard": INTERFACES[interface]}
    commands |= {peer: [sys.executable, "peers/compile_jobs.py", peer] for peer in peers}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    tokens: dict[str, list[int]] = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            calls = json.loads(subprocess.check_output([*command, str(path)]))
            # The first call is a warm-up.
            seconds[name] += [call["seconds"] for call in calls[1:]]
            tokens[name] = [call["tokens"] for call in calls]
    for name, counts in tokens.items():
        is_full = all(0.95 * job["budget"] <= used <= job["budget"] for used in counts)
        if not (is_full if job["prompt"] else counts == tokens["cuecard"]):
            sys.exit(f"{name} returned unexpected token counts: {counts}")
    return {name: median(samples) for name, samples in seconds.items()}


def report_process(label: str, *command: object) -> None:
    """Prints a table row with the run time and peak memory of a command."""
    seconds, megabytes = time_process(*command)
    print_row(label, f"{seconds * 1e3:.0f} ms", f"{megabytes:.0f} MB")


def time_process(*command: object, runs: int = 2 * ROUNDS + 1) -> tuple[float, float]:
    """Returns the median run time of a command in seconds, and its peak memory in megabytes."""
    arguments = [str(word) for word in command]
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    # A direct child would inherit this process's peak memory, so GNU time starts the command.
    peak_file = WORK_DIR / "peak.txt"
    subprocess.run(
        ["time", "-f", "%M", "-o", peak_file, *arguments], capture_output=True, check=True
    )
    return median(seconds), int(peak_file.read_text()) / 1024
