"""Runs the tutorial's commands against a mock model that improves once it is told the teams."""

import csv
import json
import os
import re
import subprocess

from server_process import BINARY, ROOT

TICKETS = (ROOT / "examples/triage/tickets.csv").read_text(encoding="utf-8").splitlines()
IMPROVED_INSTRUCTION = "Name the team in one word: billing, delivery, account or product."


def mock_model(_, body):
    system = body["messages"][0]["content"]
    question = body["messages"][-1]["content"]
    teams = [team for ticket, team in csv.reader(TICKETS[1:]) if ticket in question]
    answer = teams[0] if teams and IMPROVED_INSTRUCTION in system else "Someone should look at it."
    message = {"content": IMPROVED_INSTRUCTION if system.startswith("You improve") else answer}
    return "application/json", json.dumps(
        {"choices": [{"message": message, "finish_reason": "stop"}]}
    )


def test_the_tutorial_commands_behave_as_documented(tmp_path, mock_endpoint):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)
    script = re.sub(r"(.*?) +# exits with (\d).*", r"\1 && exit 9 || test $? = \2", "".join(blocks))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"OPENAI_BASE_URL": mock_endpoint(mock_model), "PATH": path}
    completed = subprocess.run(
        ["bash", "-exc", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert completed.returncode == 0, completed.stderr
    assert IMPROVED_INSTRUCTION in (tmp_path / "my-triage/better.yaml").read_text()
    assert (
        "No winner yet" in completed.stdout
        and "rollback" in completed.stdout.split("No winner yet")[-1]
    )
