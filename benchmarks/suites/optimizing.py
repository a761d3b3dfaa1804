"""Optimises one vague prompt on a real model, beside DSPy with twice the calls."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from data.jobs import WORK
from report.tables import heading, row
from suites.harness.timing import RELEASE, ROOT

SLOW = ROOT / ".slow"
KNOWN = 300


@contextmanager
def llama() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = os.environ.get("LLAMA_SERVER", SLOW / "llama/bin/llama-server")
    # Each of DSPy's threads goes back and forth between two prefixes, and each needs a slot.
    slots = "--ctx-size 32768 --parallel 8 --cache-ram 0"
    flags = f"--host 127.0.0.1 --port {port} {slots} --jinja --offline"
    command = [program, "--model", SLOW / "smollm2-360m.gguf", *flags.split()]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    direct.open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def main() -> None:
    data = os.environ.get("CUECARD_TEST_DATA")
    if not (data and (SLOW / "smollm2-360m.gguf").exists()):
        sys.exit("Set CUECARD_TEST_DATA, and run scripts/test-slow once to fetch the model.")
    rows = Path(data, "tasks/banking77_10.jsonl").read_text("utf-8").splitlines(keepends=True)
    *labels, last = sorted({json.loads(one)["expected"] for one in rows})
    sentence = f"Classify the customer's message as {', '.join(labels)} or {last}."
    with tempfile.TemporaryDirectory(dir=WORK) as folder, llama() as url:
        model = {"window": 4096, "tokenizer": str(SLOW / "smollm2")}
        settings = {
            "model": "llamacpp/smollm2",
            "providers": {"llamacpp": {"base_url": url}},
            "models": {"llamacpp/smollm2": model},
        }
        prompt = {"parameters": {"temperature": 0, "max_tokens": 12}, "system_prompt": sentence}
        for name, text in {
            "cuecard.yaml": json.dumps(settings),
            "start.yaml": json.dumps(prompt),
            "known.jsonl": "".join(rows[:KNOWN]),
            "untouched.jsonl": "".join(rows[KNOWN:]),
        }.items():
            Path(folder, name).write_text(text, encoding="utf-8")

        def printed(*command: str | Path) -> dict[str, Any]:
            ran = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE)
            return dict(json.loads(ran.stdout))

        def cuecard(arguments: str) -> dict[str, Any]:
            return printed(RELEASE / "cuecard", *arguments.split(), "--json", "-j1")

        found = cuecard("optimize known.jsonl --prompt start.yaml --output better.yaml")
        run = cuecard("eval untouched.jsonl --prompt start.yaml --prompt better.yaml")
        peer = [WORK / "dspy/bin/python", ROOT / "benchmarks/peers/dspy_optimizer.py"]
        dspy = printed(*peer, url, sentence, "known.jsonl", "untouched.jsonl")
    heading("Prompt", "Calls", "Right on untouched rows")
    for name, calls, result in [
        ("The sentence", 0, run["columns"][0]),
        ("cuecard's", found["calls"], run["columns"][1]),
        ("DSPy's", dspy["calls"], dspy),
    ]:
        row(name, f"{calls:,}", f"{result['passed'] / len(rows[KNOWN:]):.0%}")
