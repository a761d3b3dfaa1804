"""Loads `cuecard serve` and LiteLLM's proxy with wrk, before a provider that answers at once."""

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
from data.jobs import RULES, WORK
from report.tables import heading, row
from suites.harness.mock_provider import provider, settings
from suites.harness.timing import RELEASE

KEY = "sk-only-for-this-benchmark-on-loopback"
BODIES = WORK / "bodies.jsonl"
SECONDS, BUSY = 10, 32
OFFLINE = [
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "MODEL_COST_MAP",
    "POLICY_TEMPLATES",
]


def write_bodies(turns: int) -> None:
    """Each request has a new question, after one of a few hundred histories."""
    texts = (text for text in jobs.prose() if "NUMBER" not in text and "<" not in text)
    history = jobs.turns(texts, 600)
    with BODIES.open("w", encoding="utf-8") as out:
        for n, text in enumerate(islice(texts, 250)):
            question = {"role": "user", "content": f"NUMBER: {text}"}
            messages = [{"role": "system", "content": RULES}, *history[2 * n :][:turns], question]
            print(json.dumps({"model": "mock/m", "messages": messages}), file=out)


def load(url: str, connections: int, seconds: int = SECONDS) -> dict[str, float]:
    flags = [
        "-t1",
        f"-c{connections}",
        f"-d{seconds}",
        "--timeout=30",
        "--script=suites/harness/load.lua",
    ]
    target = [f"--header=Authorization: Bearer {KEY}", f"{url}/v1/chat/completions"]
    printed = subprocess.check_output(["wrk", *flags, *target, "--", BODIES])
    figures: dict[str, float] = json.loads(printed.splitlines()[-1])
    if figures["failed"] or not figures["requests"]:
        sys.exit(f"requests to {url} failed: {figures}")
    return figures


def megabytes(process: int, field: str) -> float:
    status = Path(f"/proc/{process}/status").read_text(encoding="utf-8")
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


@contextmanager
def gateway(name: str, url: str) -> Iterator[tuple[str, int]]:
    """The address and the process of a warm server, which logs each request to a file."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    env = os.environ | {f"LITELLM_LOCAL_{switch}": "True" for switch in OFFLINE}
    env |= {"CUECARD_ADMIN_KEY": KEY, "LITELLM_MASTER_KEY": KEY}
    if name == "cuecard":
        config = settings(url)
        command = [f"{RELEASE}/cuecard", "serve", f"--listen=127.0.0.1:{port}"]
    else:
        route = {"model": "openai/m", "api_base": url, "api_key": "none"}
        config = {"model_list": [{"model_name": "mock/m", "litellm_params": route}]}
        flags = ["--config=cuecard.yaml", "--host=127.0.0.1", f"--port={port}"]
        command = [f"{WORK}/proxy/bin/litellm", *flags]
    with tempfile.TemporaryDirectory(dir=WORK) as folder, Path(folder, "log").open("w") as log:
        Path(folder, "cuecard.yaml").write_text(json.dumps(config), encoding="utf-8")
        with subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as server:
            try:
                while server.poll() is None and not is_listening(port):
                    time.sleep(0.1)
                load(f"http://127.0.0.1:{port}", 1, 3)
                yield f"http://127.0.0.1:{port}", server.pid
            finally:
                server.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    heading("Request", "Server", "Requests a second", "Added, median", "Added, p99", "Peak memory")
    for label, turns in [("A question", 0), ("80 turns and a question", 80)]:
        write_bodies(turns)
        for name in ["cuecard", "LiteLLM"]:
            with provider(50) as direct, gateway(name, direct) as (url, process):
                bare, calm, busy = load(direct, 1, 2), load(url, 1), load(url, BUSY)
                added = (f"{(calm[at] - bare[at]) * 1e3:.2f} ms" for at in ["median", "p99"])
                rate, peak = busy["requests"] / busy["seconds"], megabytes(process, "VmHWM")
            row(label, name, f"{rate:,.0f}", *added, f"{peak:.0f} MB")
