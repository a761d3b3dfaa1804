"""Times whole runs of a suite against a provider that answers at once, beside promptfoo."""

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
from data.jobs import RULES, WORK
from report.tables import heading, row
from suites.harness.mock_provider import provider, settings
from suites.harness.timing import RELEASE, ROOT

CHECKS = [
    {"type": "icontains", "value": "WORD"},
    {"type": "not-contains", "value": "guarantee"},
    {"type": "regex", "value": "^(word ?)+$"},
]

PROMPTFOO = [f"{WORK}/promptfoo/node_modules/.bin/promptfoo", "eval", "--config=promptfoo.yaml"]
PROMPTFOO += ["--no-table", "--no-progress-bar"]

PEER = {
    "PATH": f"{WORK}/node/bin{os.pathsep}{os.environ['PATH']}",
    "NODE_OPTIONS": f"--require {ROOT}/benchmarks/peers/loopback-only.cjs",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_CONFIG_DIR": ".cuecard/promptfoo",
}


def write_suites(folder: Path, url: str, inputs: list[str]) -> None:
    with (folder / "cases.csv").open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([["input"], *([text] for text in inputs)])
    turns = [{"role": "system", "content": RULES}, {"role": "user", "content": "{{ input }}"}]
    files = {
        "cuecard.yaml": settings(url),
        "prompt.yaml": {"system_prompt": RULES, "guard": {"forged-role": "mask"}},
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
        (folder / name).write_text(json.dumps(content), encoding="utf-8")


def measured(folder: Path, command: list[str], rounds: int, is_cached: bool) -> tuple[float, float]:
    """The median seconds and the peak megabytes of a run in which every case passes."""
    seconds = []
    for _ in range(rounds):
        if not is_cached:
            shutil.rmtree(folder / ".cuecard", ignore_errors=True)
        start, timed = time.perf_counter(), ["time", "-f", "%M", "-o", "peak.txt", *command]
        ran = subprocess.run(timed, cwd=folder, env=os.environ | PEER, capture_output=True)
        seconds.append(time.perf_counter() - start)
        if ran.returncode:
            sys.exit(f"{command[0]} failed: {(ran.stdout + ran.stderr)[-2000:].decode()}")
    return median(seconds), int((folder / "peak.txt").read_text()) / 1024


def main() -> None:
    ours = [f"{RELEASE}/cuecard", "eval", "suite.yaml"]
    texts = cycle(text.replace("{", "(") for text in islice(jobs.prose(), 2000))
    heading("Cases", "cuecard", "Again, from its cache", "promptfoo", "Time", "Memory")
    for cases, rounds in [(10, 5), (1000, 5), (100_000, 1)]:
        with tempfile.TemporaryDirectory(dir=WORK) as name, provider(20) as url:
            folder = Path(name)
            write_suites(folder, url, [f"{n}. {next(texts)}" for n in range(cases)])
            runs = [measured(folder, ours, rounds, is_cached) for is_cached in (False, True)]
            runs += [measured(folder, PROMPTFOO, rounds, False)] if cases <= 1000 else []
        cells = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in runs]
        ratios = [f"{other / own:.0f}×" for own, other in zip(runs[0], runs[-1], strict=True)]
        row(f"{cases:,}", *cells, *(ratios if len(runs) == 3 else [""] * 3))
