"""Runs the example programs against a mock provider."""

import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import cuecard
from function_provider import calls
from server_process import BINARY, ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def run(model, tmp_path):
    def run(*command):
        env = {
            "OPENAI_BASE_URL": model.url,
            "CUECARD_STORE": str(tmp_path / "store.db"),
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        }
        return subprocess.check_output(command, env=os.environ | env, text=True)

    return run


def test_the_agent_uses_both_tools(run, model):
    order = {"order_id": "A-1742"}
    model.script(
        calls(("find_order", order)), calls(("refund", order | {"amount": 89.9})), "Refunded."
    )
    assert run(sys.executable, EXAMPLES / "agent/agent.py") == "Refunded.\n"
    assert "$89.90 is on its way" in json.dumps(model.bodies[-1])
    assert len((EXAMPLES / "agent/agent.py").read_text().splitlines()) < 25


def test_the_killed_batch_loses_no_row(run, model):
    model.script('{"team": "billing"}')
    output = run(EXAMPLES / "batch/run.sh", "--settings=cuecard.yaml")
    entries = [json.loads(line) for line in Path("teams.jsonl").read_text().splitlines()]
    assert [entry["inputs"]["id"] for entry in entries] == [f"T-{n + 1}" for n in range(10_000)]
    assert all(entry["output"] == {"team": "billing"} for entry in entries)
    sends = collections.Counter(body["messages"][-1]["content"] for body in model.bodies)
    assert "finished earlier" in output and sends.total() < 10_100
    assert all(count == 1 for _, count in list(sends.items())[:4900])


def test_500_pages_are_summarized_in_a_window_of_8000_tokens(run, model):
    # The example's settings are the defaults, which check the provider's token count.
    model.usage = None
    model.script("A depot shipped many parcels. " * 40)
    assert run(sys.executable, EXAMPLES / "long-summary/book.py").startswith("A depot")
    texts = [json.dumps(body["messages"]) for body in model.bodies]
    assert all(any(f"day 30, depot {n} shipped" in text for text in texts) for n in range(1, 501))
    assert sum("You merge" in text for text in texts) > 1
    largest = max(model.bodies, key=lambda body: len(str(body)))["messages"]
    assert cuecard.count("".join(message["content"] for message in largest)).tokens < 7700
