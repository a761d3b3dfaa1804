"""A prompt that can be compiled and run."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _background, _native, _values
from ._errors import CuecardWarning
from ._results import Compiled, Reply
from ._values import Json, Options, StrPath

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack

if TYPE_CHECKING:
    from ._engine import Engine

Inputs = Mapping[str, Any] | StrPath | None
"""Input values by name, or the path of a YAML or JSON file that holds them."""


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

    def _call(
        self,
        method: Callable[..., list[_native.CallResult]],
        inputs: Inputs,
        options: Mapping[str, object],
        unit: str | int | None = None,
        allow_split: bool = False,
    ) -> list[_native.CallResult]:
        prompt = self._resolve(unit)
        if self._binding is not None:
            options = {**self._binding[1], **options}
        bound = self._bound_for(prompt)
        return method(prompt, bound, self._convert_inputs(prompt, inputs), options, allow_split)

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
        return Compiled(self._call(self._engine._native.compile, inputs, options)[0])

    def compile_all(self, inputs: Inputs = None, **options: Unpack[Options]) -> list[Compiled]:
        """Compiles the requests that together cover a section with `overflow: split`."""
        outcomes = self._call(self._engine._native.compile, inputs, options, allow_split=True)
        return [Compiled(outcome) for outcome in outcomes]

    def run(
        self, inputs: Inputs = None, *, unit: str | int | None = None, **options: Unpack[Options]
    ) -> Reply:
        """Compiles the prompt, calls the model, validates the response and records the call."""
        return Reply(self._call(self._engine._native.run, inputs, options, unit)[0])

    def run_all(
        self, inputs: Inputs = None, *, unit: str | int | None = None, **options: Unpack[Options]
    ) -> list[Reply]:
        """Runs every request of a prompt with `overflow: split`, and returns responses in order."""
        return [
            Reply(outcome)
            for outcome in self._call(self._engine._native.run, inputs, options, unit, True)
        ]

    def _deferred_run(
        self, inputs: Inputs, unit: str | int | None, options: Options
    ) -> _background.DeferredRun:
        # Copy the lists, because the caller may append to its history before the run begins.
        if isinstance(inputs, Mapping):
            inputs = {
                name: list(value) if isinstance(value, list) else value
                for name, value in inputs.items()
            }
        return lambda extra_options: Reply(
            self._call(self._engine._native.run, inputs, {**options, **extra_options}, unit)[0]
        )

    async def arun(
        self, inputs: Inputs = None, *, unit: str | int | None = None, **options: Unpack[Options]
    ) -> Reply:
        """The async version of `run`. Cancelling the task cancels the request."""
        return await _background.run_async(self._deferred_run(inputs, unit, options))

    def stream(
        self, inputs: Inputs = None, *, unit: str | int | None = None, **options: Unpack[Options]
    ) -> _background.Stream:
        """Runs the prompt like `run`, but yields the response text as it arrives."""
        return _background.Stream(self._deferred_run(inputs, unit, options))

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
