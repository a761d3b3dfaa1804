"""The tutorial's commands, in order, against a model that does better once it is told the teams."""

import csv
import json
import os
import re
import subprocess

from server_process import BINARY, ROOT

TICKETS = (ROOT / "examples/triage/tickets.csv").read_text(encoding="utf-8").splitlines()
CLEAR = "Name the team in one word: billing, delivery, account or product."


def model(_, body):
    system, asked = body["messages"][0]["content"], body["messages"][-1]["content"]
    teams = [team for ticket, team in csv.reader(TICKETS[1:]) if ticket in asked]
    said = teams[0] if teams and CLEAR in system else "Someone should look at it."
    message = {"content": CLEAR if system.startswith("You improve") else said}
    return "application/json", json.dumps(
        {"choices": [{"message": message, "finish_reason": "stop"}]}
    )


def test_each_command_does_as_the_text_says(tmp_path, serve):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)
    script = re.sub(r"(.*?) +# exits with (\d).*", r"\1 && exit 9 || test $? = \2", "".join(blocks))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"OPENAI_BASE_URL": serve(model), "PATH": path}
    ran = subprocess.run(
        ["bash", "-exc", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert CLEAR in (tmp_path / "my-triage/better.yaml").read_text()
    assert "No winner yet" in ran.stdout and "rollback" in ran.stdout.split("No winner yet")[-1]
