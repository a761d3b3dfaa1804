"""Times `cuecard eval` and promptfoo on the same cases, against the mock provider."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from data import jobs
from data.jobs import SYSTEM_PROMPT, WORK_DIR
from report.tables import print_header, print_row
from suites.harness.mock_provider import mock_provider, mock_settings
from suites.harness.timing import RELEASE_DIR, ROOT

CHECKS = [
    {"type": "icontains", "value": "WORD"},
    {"type": "not-contains", "value": "guarantee"},
    {"type": "regex", "value": "^(word ?)+$"},
]

PROMPTFOO = [f"{WORK_DIR}/promptfoo/node_modules/.bin/promptfoo", "eval", "--config=promptfoo.yaml"]
PROMPTFOO += ["--no-table", "--no-progress-bar"]

PROMPTFOO_ENV = {
    "PATH": f"{WORK_DIR}/node/bin{os.pathsep}{os.environ['PATH']}",
    "NODE_OPTIONS": f"--require {ROOT}/benchmarks/peers/loopback-only.cjs",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_CONFIG_DIR": ".cuecard/promptfoo",
}


def write_suites(directory: Path, url: str, inputs: list[str]) -> None:
    with (directory / "cases.csv").open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([["input"], *([text] for text in inputs)])
    turns = [
        {"role": "system", "content": SYSTEM_PROMPT},
        {"role": "user", "content": "{{ input }}"},
    ]
    files = {
        "cuecard.yaml": mock_settings(url),
        "prompt.yaml": {"system_prompt": SYSTEM_PROMPT, "guard": {"forged-role": "mask"}},
        "suite.yaml": {"prompt": "prompt.yaml", "checks": CHECKS, "cases": "cases.csv"},
        "prompt.json": turns,
        "promptfoo.yaml": {
            "prompts": ["file://prompt.json"],
            "providers": [{"id": "openai:chat:m", "config": {"apiBaseUrl": url, "apiKey": "none"}}],
            "defaultTest": {"assert": CHECKS},
            "tests": "file://cases.csv",
        },
    }
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content), encoding="utf-8")


def time_eval(
    directory: Path, command: list[str], rounds: int, is_cached: bool
) -> tuple[float, float]:
    """Returns the median seconds and peak megabytes of an eval run. Every case must pass."""
    seconds = []
    for _ in range(rounds):
        if not is_cached:
            shutil.rmtree(directory / ".cuecard", ignore_errors=True)
        start = time.perf_counter()
        timed_command = ["time", "-f", "%M", "-o", "peak.txt", *command]
        result = subprocess.run(
            timed_command, cwd=directory, env=os.environ | PROMPTFOO_ENV, capture_output=True
        )
        seconds.append(time.perf_counter() - start)
        if result.returncode:
            sys.exit(f"{command[0]} failed: {(result.stdout + result.stderr)[-2000:].decode()}")
    return median(seconds), int((directory / "peak.txt").read_text()) / 1024


def main() -> None:
    cuecard_command = [f"{RELEASE_DIR}/cuecard", "eval", "suite.yaml"]
    texts = cycle(text.replace("{", "(") for text in islice(jobs.prose_passages(), 2000))
    print_header("Cases", "cuecard", "Again, from its cache", "promptfoo", "Time", "Memory")
    for cases, rounds in [(10, 5), (1000, 5), (100_000, 1)]:
        with tempfile.TemporaryDirectory(dir=WORK_DIR) as name, mock_provider(20) as url:
            directory = Path(name)
            write_suites(directory, url, [f"{number}. {next(texts)}" for number in range(cases)])
            runs = [
                time_eval(directory, cuecard_command, rounds, is_cached)
                for is_cached in (False, True)
            ]
            runs += [time_eval(directory, PROMPTFOO, rounds, False)] if cases <= 1000 else []
        cells = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in runs]
        ratios = [
            f"{peer_value / cuecard_value:.0f}×"
            for cuecard_value, peer_value in zip(runs[0], runs[-1], strict=True)
        ]
        print_row(f"{cases:,}", *cells, *(ratios if len(runs) == 3 else [""] * 3))
