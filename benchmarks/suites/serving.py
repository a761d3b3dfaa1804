"""Load-tests `cuecard serve` and LiteLLM's proxy with wrk, in front of the mock provider."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from data import jobs
from data.jobs import SYSTEM_PROMPT, WORK_DIR
from report.tables import print_header, print_row
from suites.harness.mock_provider import mock_provider, mock_settings
from suites.harness.timing import RELEASE_DIR

KEY = "sk-only-for-this-benchmark-on-loopback"
BODIES = WORK_DIR / "bodies.jsonl"
SECONDS = 10
CONNECTIONS = 32
LITELLM_OFFLINE_SWITCHES = [
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "MODEL_COST_MAP",
    "POLICY_TEMPLATES",
]


def write_bodies(turns: int) -> None:
    """Writes request bodies that each have a new question and one of 250 histories."""
    texts = (text for text in jobs.prose_passages() if "NUMBER" not in text and "<" not in text)
    history = jobs.chat_turns(texts, 600)
    with BODIES.open("w", encoding="utf-8") as out:
        for n, text in enumerate(islice(texts, 250)):
            question = {"role": "user", "content": f"NUMBER: {text}"}
            messages = [
                {"role": "system", "content": SYSTEM_PROMPT},
                *history[2 * n :][:turns],
                question,
            ]
            print(json.dumps({"model": "mock/m", "messages": messages}), file=out)


def run_wrk(url: str, connections: int, seconds: int = SECONDS) -> dict[str, float]:
    flags = [
        "-t1",
        f"-c{connections}",
        f"-d{seconds}",
        "--timeout=30",
        "--script=suites/harness/load.lua",
    ]
    target = [f"--header=Authorization: Bearer {KEY}", f"{url}/v1/chat/completions"]
    output = subprocess.check_output(["wrk", *flags, *target, "--", BODIES])
    stats: dict[str, float] = json.loads(output.splitlines()[-1])
    if stats["failed"] or not stats["requests"]:
        sys.exit(f"requests to {url} failed: {stats}")
    return stats


def memory_megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text(encoding="utf-8")
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


@contextmanager
def start_gateway(name: str, provider_url: str) -> Iterator[tuple[str, int]]:
    """Starts and warms up a server for the mock provider, and yields its URL and process ID."""
    route = {"model": "openai/m", "api_base": provider_url, "api_key": "none"}
    litellm_config = {"model_list": [{"model_name": "mock/m", "litellm_params": route}]}
    config = mock_settings(provider_url) if name == "cuecard" else litellm_config
    with start_server(name, config) as (url, pid):
        run_wrk(url, 1, 3)
        yield url, pid


@contextmanager
def start_server(name: str, config: object) -> Iterator[tuple[str, int]]:
    """Starts cuecard or LiteLLM, logging to a file, and yields its URL and process ID."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    env = os.environ | {f"LITELLM_LOCAL_{switch}": "True" for switch in LITELLM_OFFLINE_SWITCHES}
    env |= {"CUECARD_ADMIN_KEY": KEY, "LITELLM_MASTER_KEY": KEY}
    if name == "cuecard":
        command = [f"{RELEASE_DIR}/cuecard", "serve", f"--listen=127.0.0.1:{port}"]
    else:
        flags = ["--config=cuecard.yaml", "--host=127.0.0.1", f"--port={port}"]
        command = [f"{WORK_DIR}/proxy/bin/litellm", *flags]
    with (
        tempfile.TemporaryDirectory(dir=WORK_DIR) as directory,
        Path(directory, "log").open("w") as log,
    ):
        Path(directory, "cuecard.yaml").write_text(json.dumps(config), encoding="utf-8")
        with subprocess.Popen(command, cwd=directory, env=env, stdout=log, stderr=log) as server:
            try:
                while server.poll() is None and not is_listening(port):
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}", server.pid
            finally:
                server.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    print_header(
        "Request", "Server", "Requests a second", "Added, median", "Added, p99", "Peak memory"
    )
    for label, turns in [("A question", 0), ("80 turns and a question", 80)]:
        write_bodies(turns)
        for name in ["cuecard", "LiteLLM"]:
            with mock_provider(50) as provider_url, start_gateway(name, provider_url) as (url, pid):
                baseline = run_wrk(provider_url, 1, 2)
                single = run_wrk(url, 1)
                concurrent = run_wrk(url, CONNECTIONS)
                added = (
                    f"{(single[quantile] - baseline[quantile]) * 1e3:.2f} ms"
                    for quantile in ["median", "p99"]
                )
                rate = concurrent["requests"] / concurrent["seconds"]
                peak = memory_megabytes(pid, "VmHWM")
            print_row(label, name, f"{rate:,.0f}", *added, f"{peak:.0f} MB")
