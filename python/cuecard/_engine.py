"""The engine for one project's settings: loading prompts, the registry, A/B tests and evals."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from . import _lifetime, _native, _values
from ._errors import CuecardWarning
from ._filters import CallFilters, UsageFilters, arguments_of
from ._prompt import Prompt
from ._results import EvalRun
from ._values import FileLike, Json, Options, StrPath

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack

if TYPE_CHECKING:
    from . import types


class Count(NamedTuple):
    tokens: int
    exact: bool
    """False if the count is a conservative estimate."""


def _rebuilt(path: str, yaml: str, store: str | None) -> Engine:
    engine = Engine.__new__(Engine)
    engine._open(path, yaml, store)
    _lifetime.keep_recent(engine._shared)
    return engine


class Engine:
    """The entry point to cuecard. Results are dicts, in the form that `--json` prints.

    `settings` is the path of a `cuecard.yaml` file, or its content as a mapping. By default, the
    engine uses the nearest such file at or above `near`, which defaults to the current directory.
    `store` is the database's path or a `postgres://` URL.

    The database is closed and the caches are freed once nothing refers to the engine or its
    prompts.
    """

    def __init__(
        self,
        settings: StrPath | Mapping[str, Any] | None = None,
        *,
        store: StrPath | None = None,
        near: StrPath = ".",
    ) -> None:
        source = _native.find_settings(near) if settings is None else settings
        if source is None or isinstance(source, Mapping):
            path = Path("cuecard.yaml")
            yaml = json.dumps(source or {}, default=_values.plain)
        else:
            path = Path(source)
            yaml = Path(source).read_text(encoding="utf-8-sig")
        location = os.fspath(store or os.environ.get("CUECARD_STORE", ""))
        if location and "://" not in location:
            location = os.path.abspath(location)
        self._open(str(path.absolute()), yaml, location or None)

    def _open(self, path: str, yaml: str, store: str | None) -> None:
        self._key = (path, yaml, store)
        self._shared = _lifetime.share(self._key)
        self._native = self._shared.native

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuilt, self._key

    def _perform_raw(self, operation: str, options: Mapping[str, object], arguments: Json) -> str:
        """Performs an API operation without the arguments that are None, and returns JSON text."""
        present = {name: value for name, value in arguments.items() if value is not None}
        author = present.pop("author", None)
        return self._native.perform(operation, present, {**options, "_author": author})

    def _perform(self, operation: str, /, **arguments: object) -> Any:  # noqa: ANN401
        """Returns an operation's JSON, whose type each public method declares."""
        return json.loads(self._perform_raw(operation, {}, arguments))

    def _paginate(self, operation: str, key: str, /, **arguments: object) -> Iterator[Any]:
        """Yields the items under `key` from every page of a list operation."""
        page: Json = {"next": None}
        while True:
            page = self._perform(operation, after=page["next"], limit=500, **arguments)
            for warning in page.get("warnings", []):
                warnings.warn(warning["message"], CuecardWarning, stacklevel=3)
            yield from page[key]
            if page["next"] is None:
                return

    def flush(self) -> None:
        """Writes pending call records now. They are otherwise written shortly, and at exit."""
        self._native.release()

    def load(self, reference: StrPath) -> Prompt:
        """Loads a prompt from a `.yaml` file, or by `name`, `name@version` or `name@label`."""
        if isinstance(reference, str) and not _native.is_path(reference):
            return Prompt(self, reference, None)
        return Prompt(self, None, self._native.read_files(reference)[1])

    def build(
        self,
        name: str,
        *,
        files: Mapping[str, str | Json] | None = None,
        **keys: object,
    ) -> Prompt:
        """Builds a prompt from prompt file `keys`. `files` maps paths to fragments and steps."""
        texts = {}
        for path, content in {**(files or {}), f"{name}.yaml": keys}.items():
            if not (isinstance(content, str) or _native.is_path(path)):
                raise ValueError(f"'{path}' is a map of keys, so its name must end in .yaml")
            texts[path] = (
                content
                if isinstance(content, str)
                else json.dumps(content, ensure_ascii=False, indent=2, default=_values.plain)
            )
        return Prompt(self, None, json.dumps({"main": f"{name}.yaml", "files": texts}))

    def count(
        self, text: str | None = None, *, file: FileLike | None = None, **options: Unpack[Options]
    ) -> Count:
        """Counts the tokens in a text, document or image."""
        if text is not None and file is None:
            return Count(*self._native.count(text, options))
        arguments = {"text": text, "file": _optional_file(file), "model": options.get("model")}
        return Count(**json.loads(self._perform_raw("count", options, arguments)))

    def inspect(self, file: FileLike, *, model: str | None = None) -> types.Inspection:
        """Returns a file's chunks and, given a model, how the file would be sent to it."""
        return self._perform("inspect", file=_optional_file(file), model=model)

    def scan(
        self, text: str | None = None, *, file: FileLike | None = None, document: bool = False
    ) -> types.Scan:
        """Scans a text or file for prompt injection and sensitive data. Offsets are UTF-8 bytes."""
        return self._perform("scan", text=text, file=_optional_file(file), document=document)

    def publish(
        self,
        prompt: StrPath | Prompt,
        *,
        label: str | Sequence[str] = (),
        message: str | None = None,
        author: str | None = None,
        override: str | None = None,
    ) -> Json:
        """Publishes a version of a prompt, a prompt file, or every prompt in a directory."""
        source = prompt._as_files() if isinstance(prompt, Prompt) else {"path": prompt}
        return self._perform(
            "publish",
            **source,
            labels=_as_list(label),
            message=message,
            author=author,
            override=override,
        )

    def promote(
        self,
        reference: str,
        *,
        label: str = "production",
        expect: str | None = None,
        message: str | None = None,
        author: str | None = None,
        override: str | None = None,
    ) -> types.LabelChange:
        """Points a label at `name@version`.

        With `expect`, it raises unless the label points at that version now. Pass `"none"` to
        require that the label does not exist yet.
        """
        name, _, version = reference.partition("@")
        return self._perform(
            "promote",
            name=name,
            version=version,
            label=label,
            expect=expect,
            message=message,
            author=author,
            override=override,
        )

    def rollback(
        self,
        name: str,
        *,
        label: str = "production",
        expect: str | None = None,
        message: str | None = None,
        author: str | None = None,
    ) -> types.LabelChange:
        """Points a label back at its previous version.

        With `expect`, it raises unless the label points at that version now, so a retry is safe.
        """
        return self._perform(
            "rollback", name=name, label=label, expect=expect, message=message, author=author
        )

    def unlabel(
        self,
        name: str,
        label: str,
        *,
        message: str | None = None,
        author: str | None = None,
        override: str | None = None,
    ) -> types.LabelChange:
        return self._perform(
            "unlabel", name=name, label=label, message=message, author=author, override=override
        )

    def deprecate(
        self, reference: str, *, message: str | None = None, author: str | None = None
    ) -> types.Version:
        return self._perform("deprecate", prompt=reference, message=message, author=author)

    def archive(
        self, reference: str, *, message: str | None = None, author: str | None = None
    ) -> types.Version:
        return self._perform("archive", prompt=reference, message=message, author=author)

    def prompts(self) -> list[types.PromptSummary]:
        return list(self._paginate("prompts", "prompts"))

    def versions(self, name: str) -> list[types.Version]:
        """Lists a prompt's versions, newest first."""
        return list(self._paginate("versions", "versions", name=name))

    def show(self, reference: str) -> types.VersionWithFiles:
        return self._perform("show", prompt=reference)

    def log(self, name: str | None = None) -> list[types.Event]:
        """Returns the audit log of who changed what, when and why, newest first."""
        return list(self._paginate("log", "events", name=name))

    def diff(self, old: StrPath, new: StrPath, *, model: str | None = None) -> types.Diff:
        return self._perform("diff", old=old, new=new, model=model)

    def export_store(self, path: StrPath) -> int:
        """Exports the whole database to a new file, and returns the number of rows."""
        return self._native.export_file(path)

    def import_store(self, path: StrPath) -> int:
        return self._native.import_file(path)

    def create_experiment(
        self,
        id: str,
        arms: Mapping[str, StrPath],
        *,
        weights: Mapping[str, float] | None = None,
        policy: Literal["split", "thompson", "ucb1"] | None = None,
        metric: str | None = None,
        direction: Literal["higher", "lower"] | None = None,
        range: tuple[float, float] | None = None,
        combine: Literal["mean", "last", "max"] | None = None,
        alpha: float | None = None,
        min_units: int | None = None,
        tuning: int | None = None,
        horizon: int | None = None,
        override: str | None = None,
        message: str | None = None,
        author: str | None = None,
    ) -> types.Report:
        """Starts an A/B test. `arms` maps variant names to prompts, with the control first."""
        arguments = {name: value for name, value in locals().items() if name != "self"}
        return self._perform("create_experiment", **arguments)

    def assign(self, id: str, unit: str | int) -> types.Assignment:
        return self._perform("assign", id=id, unit=str(unit))

    def record(
        self, id: str, unit: str | int, value: float, *, key: str | None = None
    ) -> types.ObservationCounts:
        """Records feedback for one user, session or account in an A/B test."""
        return self._perform("record", id=id, unit=str(unit), value=float(value), key=key)

    def record_file(self, id: str, file: FileLike) -> types.ObservationCounts:
        return self._perform("record", id=id, file=_optional_file(file))

    def report(self, id: str) -> types.Report:
        return self._perform("report", id=id)

    def experiments(self) -> list[types.Report]:
        return list(self._paginate("experiments", "experiments"))

    def stop(
        self,
        id: str,
        *,
        promote: bool = False,
        message: str | None = None,
        author: str | None = None,
        override: str | None = None,
    ) -> types.StoppedExperiment:
        return self._perform(
            "stop", id=id, promote=promote, message=message, author=author, override=override
        )

    def feedback(
        self,
        call: str | None,
        value: float,
        *,
        unit: str | int | None = None,
        metric: str | None = None,
        key: str | None = None,
    ) -> types.FeedbackReceipt:
        """Records feedback for a call, given its `Reply.id`, or for a `unit` if `call` is None.

        Issues a `CuecardWarning` if an A/B test on the call's prompt does not count the value.
        """
        receipt: types.FeedbackReceipt = self._perform(
            "feedback",
            call=call,
            unit=None if unit is None else str(unit),
            value=float(value),
            metric=metric,
            key=key,
        )
        for warning in receipt["warnings"]:
            if warning["code"] == "experiment-missed":
                warnings.warn(warning["message"], CuecardWarning, stacklevel=2)
        return receipt

    def calls(
        self, prompt: str | None = None, *, unit: str | None = None, **filters: Unpack[CallFilters]
    ) -> Iterator[types.CallSummary]:
        """Iterates over the recorded calls, newest first."""
        return self._paginate("calls", "calls", prompt=prompt, unit=unit, **arguments_of(filters))

    def usage(
        self,
        group_by: str | Sequence[str] = (),
        *,
        prompt: str | None = None,
        **filters: Unpack[UsageFilters],
    ) -> list[types.UsageRow]:
        """Returns the totals of calls by `hour`, `day`, `prompt`, `version`, `model` or `key`."""
        fields = group_by if isinstance(group_by, str) else ",".join(group_by)
        report = self._perform("usage", group_by=fields, prompt=prompt, **arguments_of(filters))
        return report["rows"]

    def erase(self, unit: str) -> types.Erased:
        """Deletes everything that is stored about a unit. Totals do not change."""
        return self._perform("erase", unit=unit)

    def prune(self) -> Json:
        """Deletes the calls and eval runs that are older than the settings' `retention` allows."""
        return self._perform("prune")

    def call(self, id: str) -> types.CallRecord:
        return self._perform("call", id=id)

    def evaluate(
        self,
        suite: StrPath | Json | None,
        prompt: StrPath | Prompt | Sequence[StrPath | Prompt] = (),
        *,
        baseline: StrPath | Prompt | None = None,
        models: Sequence[str] = (),
        functions: Mapping[str, Callable[[Json], object]] | None = None,
        name: str | None = None,
        judge: str | None = None,
        repeats: int | None = None,
        concurrency: int | None = None,
        rate_limit: float | None = None,
        fresh: bool = False,
        injection: bool = False,
        **options: Unpack[Options],
    ) -> EvalRun:
        """Runs an evaluation suite, given as a file or as a dict whose checks can be functions.

        A check function receives a dict with the response's `output` and the case's `inputs`. It
        returns a bool, a score, or a dict with `pass`, `score` and `reason`. `functions` supplies
        the functions that a suite file names in checks of type `function`.
        """
        objects = _EvalObjects(functions)
        arguments = {
            "suite": objects.suite(suite),
            "prompts": [objects.prompt(item) for item in _as_list(prompt)],
            "baseline": baseline and objects.prompt(baseline),
            "models": _as_list(models),
            "name": name,
            "judge": judge,
            "repeats": repeats,
            "concurrency": concurrency,
            "rate_limit": rate_limit,
            "fresh": fresh,
            "injection": injection,
        }
        return EvalRun(
            self._perform_raw("evaluate", {**options, **objects.native_options}, arguments)
        )

    def evals(self) -> Iterator[types.RunSummary]:
        """Iterates over the stored evaluation runs, newest first and without their cases."""
        return self._paginate("evals", "evals")

    def optimize(
        self,
        suite: StrPath | Json | None,
        output: StrPath,
        *,
        prompt: StrPath | None = None,
        task: str | None = None,
        problems: Sequence[str] = (),
        rewriter: str | None = None,
        functions: Mapping[str, Callable[[Json], object]] | None = None,
        judge: str | None = None,
        concurrency: int | None = None,
        rate_limit: float | None = None,
        target: float | None = None,
        rounds: int | None = None,
        budget: int | None = None,
        examples: int | None = None,
        seed: int | None = None,
        **options: Unpack[Options],
    ) -> types.Optimized:
        """Searches for a prompt that passes more cases of `suite`, and writes it to `output`."""
        objects = _EvalObjects(functions)
        plan = {
            "target": target,
            "rounds": rounds,
            "budget": budget,
            "examples": examples,
            "seed": seed,
        }
        eval_options = {"judge": judge, "concurrency": concurrency, "rate_limit": rate_limit}
        arguments = {
            "eval": {
                "suite": objects.suite(suite),
                "prompts": _as_list(prompt or ()),
                "models": _as_list(options.get("model", ())),
                **eval_options,
            },
            "plan": {key: value for key, value in plan.items() if value is not None},
            "output": output,
            "task": task,
            "problems": _as_list(problems),
            "rewriter": rewriter,
        }
        result = self._perform_raw("optimize", {**options, **objects.native_options}, arguments)
        return json.loads(result)


def _optional_file(file: FileLike | None) -> Json | None:
    return None if file is None else _values.file_to_json(file)


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _as_sync(check: Callable[[Json], object]) -> Callable[[Json], object]:
    """Wraps `check` to await it if it is async. It runs on an engine thread with no event loop."""

    def call(case: Json) -> object:
        result = check(case)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    return call


class _EvalObjects:
    """Replaces values that JSON cannot hold, namely functions and loaded prompts, with names."""

    def __init__(self, functions: Mapping[str, Callable[[Json], object]] | None) -> None:
        self.functions = dict(functions or {})
        self.prompts = dict[str, _native.Prompt]()

    @property
    def native_options(self) -> dict[str, object]:
        checks = {name: _as_sync(function) for name, function in self.functions.items()}
        return {"_functions": checks, "_loaded": self.prompts}

    def prompt(self, prompt: StrPath | Prompt) -> str:
        if not isinstance(prompt, Prompt):
            return os.fspath(prompt)
        if prompt._binding is not None:
            raise ValueError("a bound prompt cannot be evaluated; give the suite those `inputs`")
        name = prompt._reference or f"{prompt.name} ({prompt.checksum[:8]})"
        self.prompts[name] = prompt._resolve(None)
        return name

    def suite(self, part: object, key: str = "") -> object:
        """Returns `part` of a suite, found under `key`, with each function replaced by a name."""
        if isinstance(part, Mapping):
            return {name: self.suite(value, name) for name, value in part.items()}
        if isinstance(part, list | tuple):
            return [self.suite(item, key) for item in part]
        if isinstance(part, Prompt):
            return self.prompt(part)
        if isinstance(part, _values.File | bytes) or hasattr(part, "read"):
            return _values.file_to_json(cast(FileLike, part))
        if not callable(part):
            return part
        name = str(getattr(part, "__name__", "function"))
        if self.functions.setdefault(name, part) is not part:
            name = f"{name} {len(self.functions)}"
            self.functions[name] = part
        return name if key == "value" else {"type": "function", "value": name}
