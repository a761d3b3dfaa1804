"""A prompt that can be compiled and run."""

from __future__ import annotations

import functools
import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native, _values
from ._batch import Batch, Rows, run_batch
from ._errors import CuecardWarning
from ._results import Compiled, Reply
from ._runs import Run, Stream
from ._schemas import OutputType
from ._tools import Approver, Toolbox
from ._values import Json, Options, StrPath

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack

if TYPE_CHECKING:
    from ._engine import Engine

Inputs = Mapping[str, Any] | StrPath | None
"""Input values by name, or the path of a YAML or JSON file that holds them."""


_CallArguments = tuple[
    _native.Prompt, _native.BoundPrompt | None, Json | _native.LoadedInputs, Mapping[str, object]
]

T = TypeVar("T")


class RunOptions(Options, total=False):
    """The options for one run."""

    unit: str | int | None
    """The ID of the user or account, which chooses the variant in an A/B test."""
    tools: Sequence[Callable[..., object]]
    """The plain or async functions that the model may call."""
    max_steps: int
    """The most responses in a tool loop. Default: 20."""
    max_cost: float
    """The cost in US dollars after which a tool loop sends no further request."""
    approve: Approver
    """A function that allows or denies each tool call."""
    concurrency: int
    """How many requests of a split are in flight at once. Default: 4."""


class Prompt:
    """A prompt, as returned by `load` and `build`. It is thread-safe and can be pickled.

    A prompt loaded from a file does not see later changes to that file. A prompt from the registry
    is resolved on every call, to the label's current version or the user's A/B test variant.
    """

    def __init__(
        self,
        engine: Engine,
        reference: str | None,
        files: str | None,
        binding: tuple[Json | str, Options] | None = None,
    ) -> None:
        self._engine = engine
        self._reference = reference
        self._files = files
        self._binding = binding
        self._parsed = None if files is None else _native.Prompt(files)
        # The most recent versions for which the bound inputs have been prepared.
        self._bound: list[tuple[_native.Prompt, _native.BoundPrompt]] = []
        self._bound_for(self._resolve(None))

    def __reduce__(self) -> tuple[object, ...]:
        return Prompt, (self._engine, self._reference, self._files, self._binding)

    def _resolve(self, unit: str | int | None) -> _native.Prompt:
        """Returns the prompt version to use for one call by `unit`."""
        if self._parsed is not None:
            return self._parsed if unit is None else self._parsed.for_unit(str(unit))
        resolved = self._engine._native.serve(
            str(self._reference), None if unit is None else str(unit)
        )
        for message in resolved.warnings():
            warnings.warn(message, CuecardWarning, stacklevel=4)
        return resolved

    def _convert_inputs(
        self, prompt: _native.Prompt, inputs: Inputs
    ) -> Json | _native.LoadedInputs:
        if isinstance(inputs, dict):
            return inputs
        if isinstance(inputs, str | os.PathLike):
            return self._engine._native.load_inputs(prompt, inputs)
        return dict(inputs or {})

    def _bound_for(self, prompt: _native.Prompt) -> _native.BoundPrompt | None:
        """Returns the bound inputs as prepared for this prompt version, if there are any."""
        if self._binding is None:
            return None
        for cached_prompt, bound in self._bound:
            if cached_prompt.is_same(prompt):
                return bound
        inputs, options = self._binding
        bound = self._engine._native.bind(prompt, self._convert_inputs(prompt, inputs), options)
        self._bound = [(prompt, bound), *self._bound[:50]]
        return bound

    def _arguments(
        self, inputs: Inputs, options: Mapping[str, object], unit: str | int | None = None
    ) -> _CallArguments:
        """Returns the arguments that the engine's methods take for one call."""
        prompt = self._resolve(unit)
        if self._binding is not None:
            options = {**self._binding[1], **options}
        return prompt, self._bound_for(prompt), self._convert_inputs(prompt, inputs), options

    @property
    def name(self) -> str:
        return str(self._resolve(None).describe()["name"])

    @property
    def version(self) -> str | None:
        return self._resolve(None).describe()["version"]  # type: ignore[no-any-return]

    @property
    def checksum(self) -> str:
        return str(self._resolve(None).describe()["checksum"])

    @property
    def inputs(self) -> dict[str, Json]:
        """The declared inputs, each with its `type` and whether it is `optional`."""
        return dict(self._resolve(None).describe()["inputs"])

    @property
    def metadata(self) -> Json:
        return dict(self._resolve(None).describe()["metadata"])

    def __repr__(self) -> str:
        inputs = ", ".join(
            f"{name}: {declaration['type']}" for name, declaration in self.inputs.items()
        )
        version = f"@{self.version}" if self.version else ""
        return f"<Prompt {self.name}{version}({inputs})>"

    def compile(self, inputs: Inputs = None, **options: Unpack[Options]) -> Compiled:
        """Compiles `inputs` into a request that fits the context window, with its manifest."""
        return Compiled(self._engine._native.compile(*self._arguments(inputs, options), False)[0])

    def compile_all(self, inputs: Inputs = None, **options: Unpack[Options]) -> list[Compiled]:
        """Compiles the requests that together cover a section with `overflow: split`."""
        outcomes = self._engine._native.compile(*self._arguments(inputs, options), True)
        return [Compiled(outcome) for outcome in outcomes]

    def _new_run(
        self, inputs: Inputs, output: object, options: Json, is_streamed: bool = False
    ) -> Run:
        """Prepares a run. The keys that only Python reads are taken out of `options`."""
        unit = options.pop("unit", None)
        functions = options.pop("tools", None)
        limits = [options.pop(name, None) for name in ("max_steps", "max_cost", "approve")]
        toolbox = output_type = None
        if functions is not None:
            toolbox = options["_tools"] = Toolbox(functions, *limits)
        elif limits != [None] * len(limits):
            raise TypeError("`max_steps`, `max_cost` and `approve` apply to a run with `tools`")
        if output is not None:
            output_type = options["_output"] = OutputType(output)

        def start() -> _native.Task:
            return self._engine._native.start(
                *self._arguments(inputs, options, unit), False, is_streamed
            )

        # Resolving a published prompt may wait for the database.
        may_block = self._parsed is None or isinstance(inputs, str | os.PathLike)
        return Run(start, may_block, toolbox, output_type)

    @overload
    def run(
        self, inputs: Inputs = None, *, output: type[T], **options: Unpack[RunOptions]
    ) -> Reply[T]: ...
    @overload
    def run(
        self, inputs: Inputs = None, *, output: None = None, **options: Unpack[RunOptions]
    ) -> Reply[Any]: ...
    def run(
        self, inputs: Inputs = None, *, output: object = None, **options: Unpack[RunOptions]
    ) -> Reply[Any]:
        """Compiles the prompt, calls the model, validates the response and records the call.

        With `tools`, it calls those functions for the model until that answers. With `output`, a
        Pydantic model or a dataclass, `reply.output` is an instance of it.
        """
        return self._new_run(inputs, output, dict(options)).replies()[0]

    @overload
    async def arun(
        self, inputs: Inputs = None, *, output: type[T], **options: Unpack[RunOptions]
    ) -> Reply[T]: ...
    @overload
    async def arun(
        self, inputs: Inputs = None, *, output: None = None, **options: Unpack[RunOptions]
    ) -> Reply[Any]: ...
    async def arun(
        self, inputs: Inputs = None, *, output: object = None, **options: Unpack[RunOptions]
    ) -> Reply[Any]:
        """The async version of `run`. Cancelling the task cancels the request."""
        return await self._new_run(_with_copied_lists(inputs), output, dict(options)).async_reply()

    @overload
    def stream(
        self, inputs: Inputs = None, *, output: type[T], **options: Unpack[RunOptions]
    ) -> Stream[T]: ...
    @overload
    def stream(
        self, inputs: Inputs = None, *, output: None = None, **options: Unpack[RunOptions]
    ) -> Stream[Any]: ...
    def stream(
        self, inputs: Inputs = None, *, output: object = None, **options: Unpack[RunOptions]
    ) -> Stream[Any]:
        """Runs the prompt like `run`, but yields the response text as it arrives."""
        return Stream(self._new_run(_with_copied_lists(inputs), output, dict(options), True))

    def run_all(
        self,
        inputs: Inputs = None,
        *,
        unit: str | int | None = None,
        concurrency: int | None = None,
        **options: Unpack[Options],
    ) -> list[Reply[Any]]:
        """Runs every request of a prompt with `overflow: split`, and returns responses in order."""
        arguments = self._arguments(inputs, {**options, "concurrency": concurrency}, unit)
        task = self._engine._native.start(*arguments, True, False)
        return Run(lambda: task).replies()

    def batch(
        self,
        rows: Rows,
        output: StrPath | None = None,
        *,
        concurrency: int | None = None,
        rate_limit: float | None = None,
        max_cost: float | None = None,
        dry_run: bool = False,
        fresh: bool = False,
        **options: Unpack[Options],
    ) -> Batch:
        """Runs the prompt on each of `rows`, and returns their entries in order.

        A failed row does not raise: its entry has an `error`. `output` is a `.jsonl` or `.csv` file
        for the entries. A row that has a result there from an earlier run is not sent again.
        """
        run = functools.partial(
            self._engine._native.batch,
            *self._arguments(None, {**options, "concurrency": concurrency}),
        )
        arguments = {
            "rate_limit": rate_limit,
            "max_cost": max_cost,
            "dry_run": dry_run,
            "fresh": fresh,
        }
        return run_batch(run, rows, output, arguments)

    def bind(self, inputs: Inputs, **options: Unpack[Options]) -> Prompt:
        """Returns a prompt with default `options` and fixed `inputs`, parsed and indexed once."""
        bound_inputs, bound_options = self._binding or ({}, Options())
        if isinstance(inputs, str | os.PathLike) or isinstance(bound_inputs, str):
            if self._binding is not None:
                raise ValueError("a file of inputs cannot be bound together with other inputs")
            return Prompt(
                self._engine, self._reference, self._files, (os.path.abspath(str(inputs)), options)
            )
        file_inputs = {
            name for name, declaration in self.inputs.items() if declaration["type"] == "files"
        }
        # Copy the values: they may change, and a file object may be closed and cannot be pickled.
        new_inputs = {
            name: _values.snapshot_files(value)
            if name in file_inputs and value is not None
            else _values.deep_copy(value)
            for name, value in (inputs or {}).items()
        }
        return Prompt(
            self._engine,
            self._reference,
            self._files,
            (bound_inputs | new_inputs, bound_options | options),
        )

    def _as_files(self) -> Json:
        if self._files is None:
            raise ValueError(f"{self._reference} is published already")
        return dict(json.loads(self._files))


def _with_copied_lists(inputs: Inputs) -> Inputs:
    """Copies the lists in `inputs`, as the caller may append to a history before a run begins."""
    if not isinstance(inputs, Mapping):
        return inputs
    return {
        name: list(value) if isinstance(value, list) else value for name, value in inputs.items()
    }
