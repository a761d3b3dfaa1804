"""Times the steps of a tool loop, and batches, against a provider that responds at once."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers.agent_loops import LIBRARIES
from report.tables import format_duration, print_header, print_row
from suites.harness.mock_provider import mock_provider, mock_settings

RULES = "Name the team that should take the ticket: billing, delivery, account or product."
COMMAND = Path(sys.executable).with_name("cuecard")
PYTHON_BATCH = "import cuecard; cuecard.load('p.yaml').batch('rows.csv', 'out.jsonl')"


def print_tool_steps() -> None:
    names = [name for name in LIBRARIES if name != "bare"]
    print_header("Tool result", *names, "The bare request")
    for label, rows in [("One line", 1), ("40 lines", 40)]:
        with mock_provider(1) as url, tempfile.TemporaryDirectory() as directory:
            env = os.environ | {"CUECARD_STORE": f"{directory}/store.db"}
            commands = {
                name: [sys.executable, "peers/agent_loops.py", name, url, str(rows)]
                for name in LIBRARIES
            }
            seconds = {
                name: float(subprocess.check_output(command, env=env))
                for name, command in commands.items()
            }
        ours, *theirs = (seconds[name] - seconds["bare"] for name in names)
        peers = (f"{format_duration(overhead)}, {overhead / ours:.1f}×" for overhead in theirs)
        print_row(label, format_duration(ours), *peers, format_duration(seconds["bare"]))


def time_batch(interface: str, rows: int) -> tuple[float, str]:
    """Returns the seconds of a whole process on `rows` rows, and a table cell."""
    with mock_provider(1) as url, tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "cuecard.yaml").write_text(json.dumps(mock_settings(url)))
        (directory / "p.yaml").write_text(json.dumps({"system_prompt": RULES}))
        with (directory / "rows.csv").open("w", newline="") as file:
            tickets = (
                [f"Order A-{n} came {n % 9 + 2} days late, and the lid is cracked."]
                for n in range(rows)
            )
            csv.writer(file).writerows([["input"], *tickets])
        peer = Path("peers/openai_batch.py").absolute()
        commands: dict[str, list[str | Path]] = {
            "Command line": [COMMAND, "batch", "p.yaml", "rows.csv", "--output=out.jsonl"],
            "Python": [sys.executable, "-c", PYTHON_BATCH],
            "OpenAI's SDK": [sys.executable, peer, url, RULES, "rows.csv", "out.jsonl"],
        }
        measured: list[str | Path] = ["time", "-f", "%M", "-o", "peak.txt", *commands[interface]]
        env = os.environ | {"CUECARD_STORE": f"{name}/store.db"}
        started = time.perf_counter()
        subprocess.run(measured, cwd=directory, env=env, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
        with (directory / "out.jsonl").open() as output:
            assert sum('"word "' in line for line in output) == rows
        return (
            seconds,
            f"{seconds:.1f} s, {int((directory / 'peak.txt').read_text()) / 1024:.0f} MB",
        )


def print_batches() -> None:
    print_header("Rows", "Command line", "Python", "OpenAI's SDK")
    for rows in (1000, 100_000):
        (ours, command), (_, python), (theirs, peer) = (
            time_batch(interface, rows) for interface in ("Command line", "Python", "OpenAI's SDK")
        )
        print_row(f"{rows:,}", command, python, f"{peer}, {theirs / ours:.1f}×")
    print_row("1,000,000", time_batch("Command line", 1_000_000)[1], "", "")


def main() -> None:
    print_tool_steps()
    print_batches()
