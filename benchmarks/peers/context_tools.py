"""Other ways to fit a history into a token budget: LangChain, masking and Headroom."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import tiktoken

Message = dict[str, Any]
Fitter = Callable[[list[Message], int], list[Message]]

MESSAGE_OVERHEAD = 4


@cache
def count_text(text: str) -> int:
    return len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))


def text_of(message: Message) -> str:
    calls = (call["function"] for call in message.get("tool_calls") or [])
    return str(message.get("content") or "") + "".join(
        f" {call['name']} {call['arguments']}" for call in calls
    )


def count(messages: list[Message]) -> int:
    return sum(count_text(text_of(message)) + MESSAGE_OVERHEAD for message in messages)


def langchain(history: list[Message], budget: int) -> list[Message]:
    """Keeps the newest turns. A single oversized turn keeps its last lines."""
    from langchain_core.messages import convert_to_openai_messages, trim_messages

    kept = trim_messages(
        history,
        max_tokens=budget,
        token_counter=lambda messages: count(convert_to_openai_messages(list(messages))),
        allow_partial=count(history[-1:]) > budget,
    )
    return list(convert_to_openai_messages(kept))


def masking(history: list[Message], budget: int) -> list[Message]:
    """Replaces the tool results that the model has seen, oldest first, and then trims."""
    masked = list(history)
    for index, message in enumerate(history[:-1]):
        if message["role"] == "tool" and count(masked) > budget:
            masked[index] = message | {"content": "[left out]"}
    return langchain(masked, budget)


def compress_with_headroom(history: list[Message], budget: int) -> list[Message]:
    """Compresses without Headroom's optional model, which would have to be downloaded."""
    os.environ.update(HEADROOM_OFFLINE="1", HEADROOM_UPDATE_CHECK="off", HF_HUB_OFFLINE="1")
    os.environ.update(HEADROOM_TELEMETRY="off", HEADROOM_BEACON="off", DO_NOT_TRACK="1")
    from headroom import compress

    settings = {"protect_recent": 0, "kompress_model": "disabled"}
    return list(compress(history, model="gpt-4o", model_limit=budget, **settings).messages)


def headroom(history: list[Message], budget: int) -> list[Message]:
    """Headroom does not enforce a budget, so what it returns is trimmed."""
    return langchain(compress_with_headroom(history, budget), budget)


FITTERS: dict[str, Fitter] = {"LangChain": langchain, "Masking": masking, "Headroom": headroom}
