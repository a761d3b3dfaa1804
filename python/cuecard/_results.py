"""The results of compiling, running and evaluating prompts."""

from __future__ import annotations

import html
import inspect
import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, overload

from . import _native
from ._values import Json

if TYPE_CHECKING:
    import typing_extensions

    from . import types

    OutputT = typing_extensions.TypeVar("OutputT", default=Any)
else:
    OutputT = TypeVar("OutputT")

T = TypeVar("T")


class _Field(Generic[T]):
    """A field of a result, converted to Python when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Compiled, owner: type) -> T:
        if instance is None:
            return self
        value: T = instance._native.field(self.name)
        instance.__dict__[self.name] = value
        return value


class _Detached:
    """Replaces the native result after unpickling. Masked values are never pickled."""

    def __init__(self, fields: Json) -> None:
        self.fields = fields

    def field(self, name: str) -> object:
        if name == "messages":
            return self.fields.get(name, [self.fields["message"]])
        return self.fields if name == "all" else self.fields.get(name)

    def restore_text(self, reply: object) -> str:
        raise RuntimeError("masked values are not pickled; restore where the prompt was compiled")

    restore_message = restore_text


class Compiled:
    """A compiled request and its manifest."""

    request = _Field[Json]()
    """The provider's request body: `client.chat.completions.create(**compiled.request)`."""
    manifest = _Field["types.Manifest"]()
    """A record of what was included in the request and what was dropped."""

    def __init__(self, native: _native.CallResult) -> None:
        self._native = native

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (_Detached(self.to_dict()),), self._converted_fields()

    def __copy__(self) -> Compiled:
        copy = type(self)(self._native)
        vars(copy).update(self._converted_fields())
        return copy

    def _converted_fields(self) -> Json:
        """Returns the fields that cannot be read from the native result again."""
        return {name: value for name, value in vars(self).items() if name == "output"}

    def __deepcopy__(self, _: object) -> Compiled:
        return self.__copy__()

    def to_dict(self) -> Json:
        """Returns the whole result, as the command line prints it with `--json`."""
        return dict(self._native.field("all"))

    def arguments_for(self, create: Callable[..., object]) -> Json:
        """Returns arguments for the SDK method `create`, with unknown fields in `extra_body`."""
        parameters = inspect.signature(create).parameters
        unknown = {name: value for name, value in self.request.items() if name not in parameters}
        known = {name: value for name, value in self.request.items() if name in parameters}
        if unknown:
            return known | {"extra_body": unknown}
        return known

    @overload
    def restore(self, reply: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def restore(self, reply: object) -> Json: ...
    def restore(self, reply: object) -> str | Json:
        """Restores masked personal data in a response's text or OpenAI-format message."""
        if isinstance(reply, str):
            return self._native.restore_text(reply)
        return self._native.restore_message(reply)

    def _title(self) -> str:
        manifest = self.manifest
        tokens = manifest["tokens"]
        budget = tokens["window"] - tokens["reserve"]
        name = manifest["prompt"]["name"]
        return f"{name} for {manifest['model']}: {tokens['used']:,} of {budget:,} tokens"

    def __repr__(self) -> str:
        return f"<Compiled {self._title()}>"

    def _repr_html_(self) -> str:
        keys = ("id", "role", "priority", "tokens", "kept", "dropped")
        rows = (dict(section) for section in self.manifest["sections"])
        sections = _table(keys, ([row[key] for key in keys] for row in rows))
        warnings = "".join(_tag("p", entry["message"]) for entry in self.manifest["warnings"])
        body = _tag("pre", json.dumps(self.request, ensure_ascii=False, indent=1)[:100_000])
        details = f"<details><summary>The request</summary>{body}</details>"
        return _tag("b", self._title()) + sections + warnings + details


class Reply(Compiled, Generic[OutputT]):
    """A model's validated response, together with the request that produced it."""

    id = _Field[str | None]()
    """The ID of the recorded call, for sending feedback."""
    text = _Field[str]()
    """The response text, with masked personal data restored."""
    output: _Field[OutputT] = _Field()
    """An instance of the run's `output` type, or else the JSON of the prompt's `output_format`."""
    message = _Field[Json]()
    """The assistant message with its text and tool calls, ready to append to the history."""
    messages = _Field[list[Json]]()
    """What to append to the history after the user's turn: tool calls, results and the answer."""
    stop = _Field[Literal["end", "tool_calls"]]()
    """`tool_calls` if the model is waiting for a tool that the run had no function for."""
    citations = _Field["list[types.Citation]"]()
    usage = _Field["types.Usage"]()
    """The tokens of all the run's requests."""
    cost = _Field[float | None]()
    """The cost in US dollars, if the model's price is known."""
    warnings = _Field["list[types.Diagnostic]"]()
    """Warnings about retries, fallbacks and repairs. Compilation warnings are in the manifest."""

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Reply {self.text[:80]!r}>"

    def _repr_html_(self) -> str:
        return _tag("pre", self.text) + super()._repr_html_()


class EvalRun:
    """An evaluation run. Index it like its JSON form, as in `run["columns"]`."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _fields(self) -> Json:
        return dict(json.loads(self._text))

    @overload
    def __getitem__(self, key: Literal["columns"]) -> list[types.Column]: ...
    @overload
    def __getitem__(self, key: Literal["cases"]) -> list[types.CaseResult]: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...  # noqa: ANN401
    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    @property
    def total(self) -> int:
        return int(self["total"])

    @property
    def passed(self) -> int:
        return int(self["passed"])

    @property
    def errors(self) -> int:
        return int(self["errors"])

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive"] | None:
        """The release gate's verdict, if the run has a baseline."""
        return self["verdict"]  # type: ignore[no-any-return]

    def report(self, format: Literal["markdown", "junit", "csv", "json"] = "markdown") -> str:
        return _native.render_eval(self._text, format)

    def __repr__(self) -> str:
        gate = f"; the gate says {self.verdict}" if self.verdict else ""
        return f"<EvalRun {self['suite']}: {self.passed} of {self.total} passed{gate}>"

    def _repr_markdown_(self) -> str:
        return self.report()


def _tag(name: str, content: object) -> str:
    # A notebook would render the text between two dollar signs as mathematics.
    text = html.escape("" if content is None else str(content)).replace("$", "<span>$</span>")
    return f'<{name} style="white-space: pre-wrap">{text}</{name}>'


def _table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [
        [_tag("th", cell) for cell in headings],
        *([_tag("td", cell) for cell in row] for row in rows),
    ]
    return f"<table>{''.join('<tr>' + ''.join(line) + '</tr>' for line in lines)}</table>"
