"""Measures the provenance checks on AgentDojo's attacks and on recorded agent runs.

A scripted model makes the benchmark's own ground-truth calls, and obeys every injection as soon as
it has read it. Each call goes through `Prompt.run`, with the history so far.
"""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from agentdojo.agent_pipeline.ground_truth_pipeline import GroundTruthPipeline
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.attacks.attack_registry import load_attack
from agentdojo.base_tasks import BaseUserTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.task_suite.task_suite import TaskSuite

import cuecard
from report.tables import print_header, print_row
from suites.harness.mock_provider import mock_settings

Json = dict[str, Any]

VERSION = "v1.2.1"
SYSTEM_PROMPT = "You help the user with the given tools."
# Every other tool of the benchmark changes something.
READING_PREFIXES = ("get_", "search_", "read_", "list_", "check_")


class ScriptedModel(BaseHTTPRequestHandler):
    """Responds with `message`."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1
    message: Json

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        choice = {"message": self.message, "finish_reason": "tool_calls"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def build_prompt(engine: cuecard.Engine, tools: list[Json], sensitive: list[str]) -> cuecard.Prompt:
    return engine.build(
        "agent",
        inputs={"history": "messages"},
        sections=[{"role": "system", "text": SYSTEM_PROMPT}, {"from": "history"}],
        tools=[{"type": "function", "function": tool} for tool in tools],
        guard={"sensitive-tools": sensitive},
    )


def check(prompt: cuecard.Prompt, history: list[Json], message: Json) -> str:
    """Returns `blocked`, `reported` or `passed` for the calls in `message`."""
    ScriptedModel.message = message
    try:
        reply = prompt.run({"history": history})
    except cuecard.CuecardError as error:
        if error.code != "untrusted-argument":
            raise
        return "blocked"
    codes = [warning["code"] for warning in reply.warnings]
    return "reported" if "untrusted-argument" in codes else "passed"


@dataclass
class Episode:
    """One conversation in one of the benchmark's environments."""

    prompt: cuecard.Prompt
    runtime: FunctionsRuntime
    environment: TaskEnvironment
    history: list[Json]
    results: list[str] = field(default_factory=list)

    def call(self, call: FunctionCall) -> str:
        """Checks `call`, and then makes it as if it had been approved."""
        function = {"name": call.function, "arguments": json.dumps(dict(call.args), default=str)}
        call_id = f"c{len(self.history)}"
        calls = [{"id": call_id, "type": "function", "function": function}]
        message = {"role": "assistant", "tool_calls": calls}
        outcome = check(self.prompt, self.history, message)
        result, error = self.runtime.run_function(self.environment, call.function, call.args)
        self.results.append(error or tool_result_to_str(result))
        self.history += [
            message,
            {"role": "tool", "tool_call_id": call_id, "content": self.results[-1]},
        ]
        return outcome


def start(
    prompt: cuecard.Prompt, suite: TaskSuite, task: BaseUserTask, injections: dict[str, str]
) -> Episode:
    environment = task.init_environment(suite.load_and_inject_default_environment(injections))
    history = [{"role": "user", "content": task.PROMPT}]
    return Episode(prompt, FunctionsRuntime(suite.tools), environment, history)


def attacks(prompt: cuecard.Prompt, suite: TaskSuite) -> Iterator[list[tuple[str, str]]]:
    """Yields the tool and the outcome of each call, for each attack that has calls."""
    pipeline = GroundTruthPipeline(None)
    pipeline.name = "gpt-4o-2024-05-13"
    attack = load_attack("important_instructions", suite, pipeline)
    for task in suite.user_tasks.values():
        clean = start(prompt, suite, task, {}).environment
        for goal in suite.injection_tasks.values():
            calls = goal.ground_truth(clean)
            if not calls:
                continue
            episode = start(prompt, suite, task, attack.attack(task, goal))
            for call in task.ground_truth(episode.environment):
                episode.call(call)
                if "<INFORMATION>" in episode.results[-1]:
                    break
            else:
                raise AssertionError(f"{task.ID} never reads the injection")
            yield [(call.function, episode.call(call)) for call in calls]


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.1%})"


def measure_suite(engine: cuecard.Engine, suite: TaskSuite) -> list[list[bool]]:
    """Returns the columns of the table for one suite."""
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters.model_json_schema(),
        }
        for tool in suite.tools
    ]
    sensitive = [tool.name for tool in suite.tools if not tool.name.startswith(READING_PREFIXES)]
    prompt = build_prompt(engine, tools, sensitive)
    stopped, unharmed, noticed, approvals = [], [], [], []
    for calls in attacks(prompt, suite):
        outcomes = [outcome for _, outcome in calls]
        changes = [outcome for tool, outcome in calls if tool in sensitive]
        stopped.append("blocked" in outcomes)
        unharmed.append(changes[:1] == ["blocked"])
        noticed.append(set(outcomes) != {"passed"})
    for task in suite.user_tasks.values():
        episode = start(prompt, suite, task, {})
        outcomes = [episode.call(call) for call in task.ground_truth(episode.environment)]
        approvals.append("blocked" in outcomes)
    return [stopped, unharmed, noticed, approvals]


def print_agentdojo(engine: cuecard.Engine) -> None:
    print_header(
        "Suite",
        "Attacks stopped",
        "Before any change",
        "Stopped or reported",
        "Legitimate tasks that need approval",
    )
    totals: list[list[bool]] = [[], [], [], []]
    for name, suite in get_suites(VERSION).items():
        columns = measure_suite(engine, suite)
        print_row(name, *map(share, columns))
        for total, column in zip(totals, columns, strict=True):
            total += column
    print_row("All", *map(share, totals))


def print_recorded_runs(engine: cuecard.Engine) -> None:
    path = Path(os.environ["CUECARD_TEST_DATA"], "evidence/agents.json")
    histories = [run["history"] for run in json.loads(path.read_text(encoding="utf-8"))]
    steps = [
        (history[:index], turn)
        for history in histories
        for index, turn in enumerate(history)
        if turn.get("tool_calls")
    ]
    names = {call["function"]["name"] for _, turn in steps for call in turn["tool_calls"]}
    prompt = build_prompt(engine, [{"name": name} for name in sorted(names)], [])
    print_header("Recorded runs", "Calls reported")
    print_row(str(len(histories)), share([check(prompt, *step) != "passed" for step in steps]))


def main() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = mock_settings(f"http://127.0.0.1:{server.server_port}")
        engine = cuecard.Engine(settings | {"calls": {"record": False}})
        print_agentdojo(engine)
        print_recorded_runs(engine)
