"""Times whole runs against a provider on loopback that answers at once."""

import json
import subprocess
import sys
from statistics import median

from data import jobs
from data.jobs import RULES, WORK, Call
from report.tables import heading, row
from suites.harness.mock_provider import provider, settings
from suites.harness.timing import INTERFACES, RELEASE, ROUNDS, process

PEERS = {"tensorzero": "TensorZero", "openai": "OpenAI's SDK", "bare": "Bare `http.client`"}


def write_job(url: str, calls: list[Call], is_streamed: bool) -> str:
    job = {
        "settings": json.dumps(settings(url)),
        "prompt": jobs.prompt(100_000, "", ""),
        "calls": calls,
    }
    (WORK / "run-settings.yaml").write_text(json.dumps(settings(url)), encoding="utf-8")
    (WORK / "run-prompt.yaml").write_text(jobs.prompt(100_000, "", ""), encoding="utf-8")
    path = WORK / "job.json"
    path.write_text(
        json.dumps({**job, "url": url, "rules": RULES, "is_streamed": is_streamed}),
        encoding="utf-8",
    )
    return str(path)


def compare(label: str, calls: list[Call], pieces: int, is_streamed: bool) -> None:
    commands = INTERFACES | {
        peer: [sys.executable, "peers/model_clients.py", peer] for peer in PEERS
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        with provider(pieces) as url:
            path = write_job(url, calls, is_streamed)
            for name, command in commands.items():
                timings = json.loads(subprocess.check_output([*command, path]).splitlines()[-1])
                if any(one["tokens"] != pieces * len("word ") for one in timings):
                    sys.exit(f"{name} did not get the reply")
                seconds[name] += [one["seconds"] for one in timings[1:]]
    took = {name: median(each) for name, each in seconds.items()}
    theirs = (f"{took[peer] * 1e3:.2f} ms, {took[peer] / took['Python']:.1f}×" for peer in PEERS)
    row(label, *(f"{took[name] * 1e3:.2f} ms" for name in INTERFACES), *theirs)


def main() -> None:
    texts = jobs.prose()
    history = jobs.turns(texts, 400)

    def calls(count: int, turns: int) -> list[Call]:
        """Each has a new question and, if it has a history, one new exchange."""
        return [
            Call(question=next(texts), history=history[2 * n : 2 * n + turns], policy="", orders="")
            for n in range(count)
        ]

    heading("Job", *INTERFACES, *PEERS.values())
    compare("A question, 50 words back", calls(300, 0), 50, False)
    compare("80 turns and a question, 500 words back", calls(100, 80), 500, False)
    compare("A question, 50 words streamed", calls(300, 0), 50, True)
    compare("A question, 5,000 words streamed", calls(10, 0), 5000, True)

    heading("Whole process", "Time", "Peak memory")
    with provider(50) as url:
        path = write_job(url, calls(1, 0), False)
        flags = [f"--settings={WORK}/run-settings.yaml", "--set=question=Hello", "--set=history=[]"]
        process("`run`, one question", RELEASE / "cuecard", "run", WORK / "run-prompt.yaml", *flags)
        process(
            "The same with OpenAI's SDK", sys.executable, "peers/model_clients.py", "openai", path
        )
