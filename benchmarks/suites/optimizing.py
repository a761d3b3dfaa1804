"""Optimizes a vague prompt on a real model, compared with DSPy given twice as many calls."""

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

from data.jobs import WORK_DIR
from report.tables import print_header, print_row
from suites.harness.timing import RELEASE_DIR, ROOT

SLOW_TESTS_DIR = ROOT / ".slow"
TRAINING_ROWS = 300


@contextmanager
def llama_server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    program = os.environ.get("LLAMA_SERVER", SLOW_TESTS_DIR / "llama/bin/llama-server")
    # Each DSPy thread alternates between two prompt prefixes, and each prefix needs a cache slot.
    slots = "--ctx-size 32768 --parallel 8 --cache-ram 0"
    flags = f"--host 127.0.0.1 --port {port} {slots} --jinja --offline"
    command = [program, "--model", SLOW_TESTS_DIR / "smollm2-360m.gguf", *flags.split()]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    opener.open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def main() -> None:
    data = os.environ.get("CUECARD_TEST_DATA")
    if not (data and (SLOW_TESTS_DIR / "smollm2-360m.gguf").exists()):
        sys.exit("Set CUECARD_TEST_DATA, and run scripts/test-slow once to fetch the model.")
    rows = Path(data, "tasks/banking77_10.jsonl").read_text("utf-8").splitlines(keepends=True)
    *labels, last = sorted({json.loads(line)["expected"] for line in rows})
    sentence = f"Classify the customer's message as {', '.join(labels)} or {last}."
    with tempfile.TemporaryDirectory(dir=WORK_DIR) as directory, llama_server() as url:
        model = {"window": 4096, "tokenizer": str(SLOW_TESTS_DIR / "smollm2")}
        settings = {
            "model": "llamacpp/smollm2",
            "providers": {"llamacpp": {"base_url": url}},
            "models": {"llamacpp/smollm2": model},
        }
        prompt = {"parameters": {"temperature": 0, "max_tokens": 12}, "system_prompt": sentence}
        for name, text in {
            "cuecard.yaml": json.dumps(settings),
            "start.yaml": json.dumps(prompt),
            "known.jsonl": "".join(rows[:TRAINING_ROWS]),
            "untouched.jsonl": "".join(rows[TRAINING_ROWS:]),
        }.items():
            Path(directory, name).write_text(text, encoding="utf-8")

        def run_json(*command: str | Path) -> dict[str, Any]:
            completed = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE)
            return dict(json.loads(completed.stdout))

        def run_cuecard(arguments: str) -> dict[str, Any]:
            return run_json(RELEASE_DIR / "cuecard", *arguments.split(), "--json", "-j1")

        optimized = run_cuecard("optimize known.jsonl --prompt start.yaml --output better.yaml")
        run = run_cuecard("eval untouched.jsonl --prompt start.yaml --prompt better.yaml")
        peer = [WORK_DIR / "dspy/bin/python", ROOT / "benchmarks/peers/dspy_optimizer.py"]
        dspy = run_json(*peer, url, sentence, "known.jsonl", "untouched.jsonl")
    print_header("Prompt", "Model calls", "Test set accuracy")
    for name, calls, result in [
        ("The starting sentence", 0, run["columns"][0]),
        ("cuecard's result", optimized["calls"], run["columns"][1]),
        ("DSPy's result", dspy["calls"], dspy),
    ]:
        print_row(name, f"{calls:,}", f"{result['passed'] / len(rows[TRAINING_ROWS:]):.0%}")
