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
        fixed: tuple[Json | str, Options] | None = None,
    ) -> None:
        self._engine, self._reference, self._files, self._fixed = engine, reference, files, fixed
        self._own = None if files is None else _native.Prompt(files)
        # The most recent versions for which the bound inputs have been prepared.
        self._bound: list[tuple[_native.Prompt, _native.Bound]] = []
        self._prepared(self._served(None))

    def __reduce__(self) -> tuple[object, ...]:
        return Prompt, (self._engine, self._reference, self._files, self._fixed)

    def _served(self, unit: str | int | None) -> _native.Prompt:
        if self._own is not None:
            return self._own if unit is None else self._own.for_unit(str(unit))
        served = self._engine._native.serve(
            str(self._reference), None if unit is None else str(unit)
        )
        for message in served.warnings():
            warnings.warn(message, CuecardWarning, stacklevel=4)
        return served

    def _given(self, prompt: _native.Prompt, inputs: Inputs) -> Json | _native.Given:
        if isinstance(inputs, dict):
            return inputs
        if isinstance(inputs, str | os.PathLike):
            return self._engine._native.load_inputs(prompt, inputs)
        return dict(inputs or {})

    def _prepared(self, prompt: _native.Prompt) -> _native.Bound | None:
        if self._fixed is None:
            return None
        for known, bound in self._bound:
            if known.is_same(prompt):
                return bound
        inputs, options = self._fixed
        bound = self._engine._native.bind(prompt, self._given(prompt, inputs), options)
        self._bound = [(prompt, bound), *self._bound[:50]]
        return bound

    def _call(
        self,
        method: Callable[..., list[_native.Outcome]],
        inputs: Inputs,
        options: Mapping[str, object],
        unit: str | int | None = None,
        is_all: bool = False,
    ) -> list[_native.Outcome]:
        prompt = self._served(unit)
        if self._fixed is not None:
            options = {**self._fixed[1], **options}
        return method(prompt, self._prepared(prompt), self._given(prompt, inputs), options, is_all)

    @property
    def name(self) -> str:
        return str(self._served(None).describe()["name"])

    @property
    def version(self) -> str | None:
        return self._served(None).describe()["version"]  # type: ignore[no-any-return]

    @property
    def checksum(self) -> str:
        return str(self._served(None).describe()["checksum"])

    @property
    def inputs(self) -> dict[str, Json]:
        """The declared inputs, each with its `type` and whether it is `optional`."""
        return dict(self._served(None).describe()["inputs"])

    @property
    def metadata(self) -> Json:
        return dict(self._served(None).describe()["metadata"])

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {own['type']}" for name, own in self.inputs.items())
        version = f"@{self.version}" if self.version else ""
        return f"<Prompt {self.name}{version}({inputs})>"

    def compile(self, inputs: Inputs = None, **options: Unpack[Options]) -> Compiled:
        """Compiles `inputs` into a request that fits the context window, with its manifest."""
        return Compiled(self._call(self._engine._native.compile, inputs, options)[0])

    def compile_all(self, inputs: Inputs = None, **options: Unpack[Options]) -> list[Compiled]:
        """Compiles the requests that together cover a section with `overflow: split`."""
        made = self._call(self._engine._native.compile, inputs, options, is_all=True)
        return [Compiled(one) for one in made]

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
            Reply(one) for one in self._call(self._engine._native.run, inputs, options, unit, True)
        ]

    def _work(self, inputs: Inputs, unit: str | int | None, options: Options) -> _background.Work:
        # Copy the lists, because the caller may append to its history before the run begins.
        if isinstance(inputs, Mapping):
            inputs = {k: list(v) if isinstance(v, list) else v for k, v in inputs.items()}
        return lambda more: Reply(
            self._call(self._engine._native.run, inputs, {**options, **more}, unit)[0]
        )

    async def arun(
        self, inputs: Inputs = None, *, unit: str | int | None = None, **options: Unpack[Options]
    ) -> Reply:
        """The async version of `run`. Cancelling the task cancels the request."""
        return await _background.awaited(self._work(inputs, unit, options))

    def stream(
        self, inputs: Inputs = None, *, unit: str | int | None = None, **options: Unpack[Options]
    ) -> _background.Stream:
        """Runs the prompt like `run`, but yields the response text as it arrives."""
        return _background.Stream(self._work(inputs, unit, options))

    def bind(self, inputs: Inputs, **options: Unpack[Options]) -> Prompt:
        """Returns a prompt with default `options` and fixed `inputs`, parsed and indexed once."""
        before, usual = self._fixed or ({}, Options())
        if isinstance(inputs, str | os.PathLike) or isinstance(before, str):
            if self._fixed is not None:
                raise ValueError("a file of inputs cannot be bound together with other inputs")
            return Prompt(
                self._engine, self._reference, self._files, (os.path.abspath(str(inputs)), options)
            )
        takes_files = {name for name, own in self.inputs.items() if own["type"] == "files"}
        # Copy the values: they may change, and a file object may be closed and cannot be pickled.
        fixed = {
            name: _values.held(value)
            if name in takes_files and value is not None
            else _values.copied(value)
            for name, value in (inputs or {}).items()
        }
        return Prompt(self._engine, self._reference, self._files, (before | fixed, usual | options))

    def _as_files(self) -> Json:
        if self._files is None:
            raise ValueError(f"{self._reference} is published already")
        return dict(json.loads(self._files))
