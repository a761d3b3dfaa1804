"""Turns Python functions into tools, and calls them for the model.

The docstring parser is imported on first use, so that a program without tools starts sooner.
"""

from __future__ import annotations

import asyncio
import functools
import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from . import _native, _schemas
from ._values import Json

_logger = logging.getLogger("cuecard")


@dataclass(frozen=True)
class ToolCall:
    """A call that the model asks for, as an `approve` function receives it."""

    id: str
    name: str
    arguments: Json


Approver = Callable[[ToolCall], bool | str | Awaitable[bool | str]]
"""Returns True to allow a call. Anything else denies it, and a string is the reason."""


class _Tool:
    """A function, with the definition that its type hints and docstring give."""

    def __init__(self, function: Callable[..., object]) -> None:
        import docstring_parser

        original = function.func if isinstance(function, functools.partial) else function
        if not inspect.isroutine(original):
            raise TypeError(f"a tool is a function, not a {type(function).__name__}")
        self.name: str = original.__name__
        self.is_async = inspect.iscoroutinefunction(function)
        self._adapter = _schemas.adapter(function)
        parameters = _schemas.json_schema(self._adapter)
        if parameters.get("type") != "object":
            raise TypeError(f"every parameter of the tool `{self.name}` needs to have a name")
        # A value that the program has fixed, such as a user's ID, is not the model's to choose.
        for name in function.keywords if isinstance(function, functools.partial) else ():
            parameters["properties"].pop(name, None)
            parameters["additionalProperties"] = False
        docstring = docstring_parser.parse(inspect.getdoc(original) or "")
        for parameter in docstring.params:
            if parameter.description and parameter.arg_name in parameters["properties"]:
                field = parameters["properties"][parameter.arg_name]
                field.setdefault("description", parameter.description)
        description = (
            {"description": docstring.description.strip()} if docstring.description else {}
        )
        definition = {"name": self.name, **description, "parameters": parameters}
        self.definition = {"type": "function", "function": definition}

    def __call__(self, arguments: str) -> object:
        """Converts the JSON `arguments` to the parameters' types, and calls the function."""
        return self._adapter.validate_json(arguments)


# Building a schema takes longer than a whole step of the loop.
_cached_tool = functools.lru_cache(maxsize=1024)(_Tool)


class Toolbox:
    """The tools and limits of one run. The Rust extension reads the public attributes."""

    def __init__(
        self,
        functions: Sequence[Callable[..., object]],
        max_steps: int | None,
        max_cost: float | None,
        approve: Approver | None,
    ) -> None:
        tools = [
            _cached_tool(function) if callable(function) else _Tool(function)
            for function in functions
        ]
        self._tools = {tool.name: tool for tool in tools}
        self.definitions = [tool.definition for tool in tools]
        self.max_steps = max_steps
        self.max_cost = max_cost
        self.approve = approve

    def start(self, event: str, call: _native.PendingCall) -> Awaitable[None] | None:
        """Answers a `call` or `approve` event. Returns any work that is left to await."""
        if event == "approve":
            assert self.approve is not None
            decision = self.approve(ToolCall(call.id, call.name, json.loads(call.arguments)))
            if inspect.isawaitable(decision):
                return _await_decision(call, decision)
            _send_decision(call, decision)
            return None
        try:
            result = self._tools[call.name](call.arguments)
            if inspect.isawaitable(result):
                return _await_result(call, result)
            _send_result(call, result)
        except Exception as error:
            _send_error(call, error)
        return None

    async def answer(self, event: str, call: _native.PendingCall) -> None:
        """Answers an event without blocking the event loop."""
        is_approval = event == "approve"
        if (
            inspect.iscoroutinefunction(self.approve)
            if is_approval
            else self._tools[call.name].is_async
        ):
            rest = self.start(event, call)
        else:
            rest = await asyncio.to_thread(self.start, event, call)
        if rest is not None:
            await rest


def _send_decision(call: _native.PendingCall, decision: object) -> None:
    call.answer(decision is True, decision if isinstance(decision, str) else None)


async def _await_decision(call: _native.PendingCall, decision: Awaitable[object]) -> None:
    _send_decision(call, await decision)


def _send_result(call: _native.PendingCall, result: object) -> None:
    call.answer(True, result if isinstance(result, str) else _schemas.to_json(result))


async def _await_result(call: _native.PendingCall, result: Awaitable[object]) -> None:
    try:
        _send_result(call, await result)
    except Exception as error:
        _send_error(call, error)


def _send_error(call: _native.PendingCall, error: Exception) -> None:
    _logger.info("the tool %s raised an exception", call.name, exc_info=error)
    call.answer(False, _schemas.describe_error(error))
