"""Times complete model calls against the mock provider."""

import json
import subprocess
import sys
from statistics import median

from data import jobs
from data.jobs import SYSTEM_PROMPT, WORK_DIR, Call
from report.tables import print_header, print_row
from suites.harness.mock_provider import mock_provider, mock_settings
from suites.harness.timing import INTERFACES, RELEASE_DIR, ROUNDS, report_process

PEERS = {"tensorzero": "TensorZero", "openai": "OpenAI's SDK", "bare": "Bare `http.client`"}


def write_job(url: str, calls: list[Call], is_streamed: bool) -> str:
    job = {
        "settings": json.dumps(mock_settings(url)),
        "prompt": jobs.prompt_yaml(100_000, "", ""),
        "calls": calls,
    }
    (WORK_DIR / "run-settings.yaml").write_text(json.dumps(mock_settings(url)), encoding="utf-8")
    (WORK_DIR / "run-prompt.yaml").write_text(jobs.prompt_yaml(100_000, "", ""), encoding="utf-8")
    path = WORK_DIR / "job.json"
    path.write_text(
        json.dumps({**job, "url": url, "rules": SYSTEM_PROMPT, "is_streamed": is_streamed}),
        encoding="utf-8",
    )
    return str(path)


def compare(label: str, calls: list[Call], response_words: int, is_streamed: bool) -> None:
    commands = INTERFACES | {
        peer: [sys.executable, "peers/model_clients.py", peer] for peer in PEERS
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        with mock_provider(response_words) as url:
            path = write_job(url, calls, is_streamed)
            for name, command in commands.items():
                timings = json.loads(subprocess.check_output([*command, path]).splitlines()[-1])
                if any(timing["tokens"] != response_words * len("word ") for timing in timings):
                    sys.exit(f"{name} did not receive the whole response")
                seconds[name] += [timing["seconds"] for timing in timings[1:]]
    elapsed = {name: median(samples) for name, samples in seconds.items()}
    peer_cells = (
        f"{elapsed[peer] * 1e3:.2f} ms, {elapsed[peer] / elapsed['Python']:.1f}×" for peer in PEERS
    )
    print_row(label, *(f"{elapsed[name] * 1e3:.2f} ms" for name in INTERFACES), *peer_cells)


def main() -> None:
    texts = jobs.prose_passages()
    history = jobs.chat_turns(texts, 400)

    def make_calls(count: int, turns: int) -> list[Call]:
        """Returns calls that each have a new question and, with a history, one new exchange."""
        return [
            Call(question=next(texts), history=history[2 * n : 2 * n + turns], policy="", orders="")
            for n in range(count)
        ]

    print_header("Job", *INTERFACES, *PEERS.values())
    compare("A question, 50 words back", make_calls(300, 0), 50, False)
    compare("80 turns and a question, 500 words back", make_calls(100, 80), 500, False)
    compare("A question, 50 words streamed", make_calls(300, 0), 50, True)
    compare("A question, 5,000 words streamed", make_calls(10, 0), 5000, True)

    print_header("Whole process", "Time", "Peak memory")
    with mock_provider(50) as url:
        path = write_job(url, make_calls(1, 0), False)
        flags = [
            f"--settings={WORK_DIR}/run-settings.yaml",
            "--set=question=Hello",
            "--set=history=[]",
        ]
        report_process(
            "`run`, one question",
            RELEASE_DIR / "cuecard",
            "run",
            WORK_DIR / "run-prompt.yaml",
            *flags,
        )
        report_process(
            "The same with OpenAI's SDK", sys.executable, "peers/model_clients.py", "openai", path
        )
