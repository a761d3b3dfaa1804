"""Measures whether what a model needs is still in a request that cannot hold everything.

The data sets are in `evidence/` under the directory that CUECARD_TEST_DATA names.
"""

import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cuecard
from peers.context_tools import FITTERS, Fitter, Message, compress_with_headroom, count, text_of
from report.tables import format_duration, print_header, print_row

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RESERVE = 100
CHAT_BUDGET = 2100
LOG_TOKENS = 4000


@dataclass
class Case:
    history: list[Message]
    budget: int
    # Returns the score, from 0 to 1, of the text that was sent.
    score: Callable[[str], float]


def read(name: str) -> Any:  # noqa: ANN401, because each data set has its own shape
    path = Path(os.environ["CUECARD_TEST_DATA"], "evidence", f"{name}.json")
    return json.loads(path.read_text(encoding="utf-8"))


def has_all(needs: list[str], sent: str) -> float:
    return float(all(need in sent for need in needs))


def share_of_kinds(kinds: list[list[str]], sent: str) -> float:
    return statistics.mean(float(any(message in sent for message in kind)) for kind in kinds)


def chat_cases() -> Iterator[Case]:
    for chat in read("chats"):
        for question in chat["questions"]:
            needs = [chat["history"][turn]["content"] for turn in question["turns"]]
            history = [*chat["history"], {"role": "user", "content": question["question"]}]
            yield Case(history, CHAT_BUDGET, partial(has_all, needs))


def log_cases() -> Iterator[Case]:
    call = {"id": "a", "type": "function", "function": {"name": "read_log", "arguments": "{}"}}
    for log in read("logs"):
        history: list[Message] = [
            {"role": "user", "content": "What happened?"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "a", "content": log["text"]},
        ]
        yield Case(history, LOG_TOKENS + 100, partial(share_of_kinds, log["kinds"]))


def agent_cases() -> Iterator[Case]:
    for run in read("agents"):
        for step in run["steps"]:
            history = run["history"][: step["turns"]]
            yield Case(history, count(history) // 2, partial(has_all, step["needs"]))


def new_engine(has_embeddings: bool = False) -> cuecard.Engine:
    embeddings = {"embeddings": {"local": EMBEDDING_MODEL}} if has_embeddings else {}
    return cuecard.Engine({"model": "openai/gpt-5.4-mini", **embeddings})


def history_prompt(engine: cuecard.Engine, **keys: object) -> cuecard.Prompt:
    section = {"from": "history", "priority": 1, **keys}
    return engine.build("history", inputs={"history": "messages"}, sections=[section])


def fit(prompt: cuecard.Prompt, history: list[Message], budget: int) -> list[Message]:
    compiled = prompt.compile({"history": history}, window=budget + RESERVE, reserve=RESERVE)
    return list(compiled.request["messages"])


def mean_score(fitter: Fitter, cases: list[Case]) -> str:
    sent = ("\n".join(map(text_of, fitter(case.history, case.budget))) for case in cases)
    scores = (case.score(text) for case, text in zip(cases, sent, strict=True))
    return f"{statistics.mean(scores):.1%}"


def median_seconds(calls: list[Callable[[], object]]) -> float:
    def seconds(call: Callable[[], object]) -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return statistics.median(map(seconds, calls))


def tool_prompt(engine: cuecard.Engine) -> cuecard.Prompt:
    sections = [{"from": "tools", "rank_by": "question", "limit": 10}, {"text": "{{ question }}"}]
    prompt = engine.build("tools", inputs={"tools": "tools", "question": "text"}, sections=sections)
    return prompt.bind({"tools": read("tools")["tools"]})


def tool_score(prompt: cuecard.Prompt) -> str:
    def is_sent(case: dict[str, str]) -> float:
        tools = prompt.compile({"question": case["question"]}).request["tools"]
        return float(any(tool["function"]["name"] == case["tool"] for tool in tools))

    return f"{statistics.mean(map(is_sent, read('tools')['questions'])):.1%}"


def print_quality() -> None:
    engines = [new_engine(), new_engine(has_embeddings=True)]
    print_header("What the model needs is sent", "cuecard", "With embeddings", *FITTERS)
    jobs: list[tuple[str, list[Case], dict[str, Any]]] = [
        ("Long chats", list(chat_cases()), {"rank_by": "history"}),
        ("A log's event types", list(log_cases()), {"tool_results": {"max_tokens": LOG_TOKENS}}),
        ("An agent's next IDs", list(agent_cases()), {}),
    ]
    for label, cases, keys in jobs:
        prompts = [history_prompt(engine, **keys) for engine in engines]
        lexical = mean_score(partial(fit, prompts[0]), cases)
        semantic = mean_score(partial(fit, prompts[1]), cases) if "rank_by" in keys else ""
        print_row(label, lexical, semantic, *(mean_score(peer, cases) for peer in FITTERS.values()))
    print_row("The right tool", *(tool_score(tool_prompt(one)) for one in engines), "", "", "")


def print_speed() -> None:
    print_header("Job", "cuecard", "Headroom")
    for label, cases in [("An agent's step", list(agent_cases())), ("A log", list(log_cases()))]:
        prompt = history_prompt(new_engine())
        fitters: list[Fitter] = [partial(fit, prompt), compress_with_headroom]
        ours, theirs = (
            median_seconds([partial(fitter, case.history, case.budget) for case in cases])
            for fitter in fitters
        )
        print_row(label, format_duration(ours), f"{format_duration(theirs)}, {theirs / ours:.1f}×")

    turns = [turn for chat in read("chats") for turn in chat["history"]]
    ends = [end for end in range(580, 660) if turns[end - 1]["role"] == "user"]
    prompt = history_prompt(new_engine(), rank_by="history")
    seconds = median_seconds([partial(fit, prompt, turns[:end], CHAT_BUDGET) for end in ends])
    print_row("The next turn of a ranked 600-turn chat", format_duration(seconds), "")
    prompt = tool_prompt(new_engine())
    questions = [{"question": case["question"]} for case in read("tools")["questions"]]
    seconds = median_seconds([partial(prompt.compile, inputs) for inputs in questions])
    print_row("Choosing 10 of 524 bound tools", format_duration(seconds), "")


def repeated_share(requests: list[list[Message]]) -> str:
    """Returns the mean share of a request's tokens that start the previous request too."""
    shares = []
    for previous, request in zip(requests, requests[1:], strict=False):
        pairs = enumerate(zip(previous, request, strict=False))
        same = next((index for index, (old, new) in pairs if old != new), len(previous))
        shares.append(count(request[:same]) / count(request))
    return f"{statistics.mean(shares):.0%}"


def print_prefix_reuse() -> None:
    print_header("Conversation", "Budget", "Repeats the previous request's prefix")
    turns = [turn for chat in read("chats") for turn in chat["history"]]
    ends = [end for end in range(len(turns) - 200, len(turns)) if turns[end - 1]["role"] == "user"]
    prompt = history_prompt(new_engine(), rank_by="history")
    for budget in (CHAT_BUDGET, 8000, 32_000):
        share = repeated_share([fit(prompt, turns[:end], budget) for end in ends])
        print_row("A ranked chat", f"{budget:,}", share)
    turns = [turn for run in read("agents") for turn in run["history"]]
    ends = [end for end in range(400, 700) if turns[end]["role"] == "assistant"]
    prompt = history_prompt(new_engine())
    for budget in (8000, 32_000):
        share = repeated_share([fit(prompt, turns[:end], budget) for end in ends])
        print_row("An agent", f"{budget:,}", share)


def main() -> None:
    # Speed comes first, so that no tool has seen the texts.
    print_speed()
    print_quality()
    print_prefix_reuse()
