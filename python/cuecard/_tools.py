"""Turns Python functions into tools, and calls them for the model.

The docstring parser is imported on first use, so that a program without tools starts sooner.
"""

from __future__ import annotations

import asyncio
import functools
import inspect
import json
import logging
import weakref
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from . import _native, _schemas
from ._values import Json

_logger = logging.getLogger("cuecard")


@dataclass(frozen=True)
class UntrustedArgument:
    """An argument whose value came only from a document or a tool result."""

    parameter: str
    rule: str
    """The type of value: `host`, `email`, `phone`, `iban`, `command` or `value`."""
    source: str
    locator: str | None
    blocked: bool
    """Whether it would end a run that has no `approve` function."""


@dataclass(frozen=True)
class ToolCall:
    """A call that the model asks for, as an `approve` function receives it."""

    id: str
    name: str
    arguments: Json
    untrusted: tuple[UntrustedArgument, ...] = ()

    @property
    def needs_approval(self) -> bool:
        """Whether the guard would reject the call, as it does an untrusted sensitive argument."""
        return any(argument.blocked for argument in self.untrusted)


Approver = Callable[[ToolCall], bool | str | Awaitable[bool | str]]
"""Returns True to allow a call. Anything else denies it, and a string is the reason."""


class _Signature:
    """The parameters that the model chooses, with the definition that they and the docstring give.

    It does not refer to its function, which can therefore be freed together with all that it holds.
    """

    def __init__(self, original: Callable[..., object], visible: list[inspect.Parameter]) -> None:
        import docstring_parser

        name = getattr(original, "__name__", type(original).__name__)
        if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in visible):
            raise TypeError(f"every parameter of the tool `{name}` needs to have a name")

        def collect(**arguments: object) -> Json:
            return arguments

        parameters = [each.replace(kind=max(each.kind, each.KEYWORD_ONLY)) for each in visible]
        vars(collect)["__signature__"] = inspect.Signature(parameters)
        collect.__annotations__ = {
            each.name: each.annotation for each in visible if each.annotation is not each.empty
        }
        collect.__module__ = original.__module__
        self.adapter = _schemas.adapter(collect)
        schema = _schemas.json_schema(self.adapter)
        docstring = docstring_parser.parse(inspect.getdoc(original) or "")
        for parameter in docstring.params:
            if parameter.description and parameter.arg_name in schema["properties"]:
                schema["properties"][parameter.arg_name].setdefault(
                    "description", parameter.description
                )
        description = (
            {"description": docstring.description.strip()} if docstring.description else {}
        )
        self.name: str = name
        self.definition = {
            "type": "function",
            "function": {"name": name, **description, "parameters": schema},
        }


# Building a schema takes longer than a whole step of the loop.
_signatures = weakref.WeakKeyDictionary[object, dict[object, _Signature]]()


class _Tool:
    def __init__(self, function: Callable[..., object]) -> None:
        if not callable(function):
            raise TypeError(f"a tool is a function, not a {type(function).__name__}")
        self._function = function
        self.is_async = inspect.iscoroutinefunction(function)
        partial = (
            function if isinstance(function, functools.partial) else functools.partial(function)
        )
        # A value that the program has fixed, such as a user's ID, is not the model's to choose.
        self._fixed = partial.keywords
        original = partial.func
        try:
            cached = _signatures.setdefault(getattr(original, "__func__", original), {})
        except TypeError:
            cached = {}
        key = (inspect.ismethod(original), len(partial.args), *self._fixed)
        if key not in cached:
            parameters = inspect.signature(function).parameters.values()
            cached[key] = _Signature(
                original, [each for each in parameters if each.name not in self._fixed]
            )
        self.signature = cached[key]

    def __call__(self, arguments: str) -> object:
        """Converts the JSON `arguments` to the parameters' types, and calls the function."""
        return self._function(**(self.signature.adapter.validate_json(arguments) | self._fixed))


class Toolbox:
    """The tools and limits of one run. The Rust extension reads the public attributes."""

    def __init__(
        self,
        functions: Sequence[Callable[..., object]],
        max_steps: int | None,
        max_cost: float | None,
        approve: Approver | None,
    ) -> None:
        tools = [_Tool(function) for function in functions]
        self._tools = {tool.signature.name: tool for tool in tools}
        self.definitions = [tool.signature.definition for tool in tools]
        self.max_steps = max_steps
        self.max_cost = max_cost
        self.approve = approve

    def start(self, event: str, call: _native.PendingCall) -> Awaitable[None] | None:
        """Answers a `call` or `approve` event. Returns any work that is left to await."""
        if event == "approve":
            assert self.approve is not None
            untrusted = tuple(UntrustedArgument(*fields) for fields in call.untrusted)
            arguments = json.loads(call.arguments)
            decision = self.approve(ToolCall(call.id, call.name, arguments, untrusted))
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
    # The name of a file that is not UTF-8 may have put a lone surrogate in the message.
    call.answer(False, _schemas.describe_error(error).encode(errors="replace").decode())
