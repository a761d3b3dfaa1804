"""Runs cuecard and its peers in child processes, and times them."""

import json
import subprocess
import sys
import time
from statistics import median
from typing import Any

from data.jobs import WORK, Job
from report.tables import row

ROOT = WORK.parent.parent
RELEASE = ROOT / "target/release"
ROUNDS = 5
# Each times a job's calls, given the path of its file.
INTERFACES = {
    "Rust": [str(RELEASE / "cuecard-benchmarks")],
    "Python": [sys.executable, "suites/harness/python_job.py"],
}


def cuecard(job: object) -> list[Any]:
    path = WORK / "job.json"
    path.write_text(json.dumps(job), encoding="utf-8")
    return list(json.loads(subprocess.check_output([RELEASE / "cuecard-benchmarks", path])))


def timings(job: Job, peers: list[str], interface: str = "Rust") -> dict[str, float]:
    """The median seconds a call of cuecard and of each peer, over rounds in fresh processes."""
    path = WORK / "job.json"
    path.write_text(json.dumps(job), encoding="utf-8")
    commands = {"cuecard": INTERFACES[interface]}
    commands |= {peer: [sys.executable, "peers/compile_jobs.py", peer] for peer in peers}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    tokens: dict[str, list[int]] = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            calls = json.loads(subprocess.check_output([*command, str(path)]))
            # The first call warms the process.
            seconds[name] += [call["seconds"] for call in calls[1:]]
            tokens[name] = [call["tokens"] for call in calls]
    for name, counts in tokens.items():
        is_full = all(0.95 * job["room"] <= used <= job["room"] for used in counts)
        if not (is_full if job["prompt"] else counts == tokens["cuecard"]):
            sys.exit(f"{name} did not do the job: {counts}")
    return {name: median(each) for name, each in seconds.items()}


def process(label: str, *command: object) -> None:
    seconds, megabytes = whole(*command)
    row(label, f"{seconds * 1e3:.0f} ms", f"{megabytes:.0f} MB")


def whole(*command: object, runs: int = 2 * ROUNDS + 1) -> tuple[float, float]:
    """The median seconds of a whole process, and its peak megabytes."""
    words = [str(word) for word in command]
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    # A child of this process would start with this one's peak; a child of `time` does not.
    peak = WORK / "peak.txt"
    subprocess.run(["time", "-f", "%M", "-o", peak, *words], capture_output=True, check=True)
    return median(seconds), int(peak.read_text()) / 1024
