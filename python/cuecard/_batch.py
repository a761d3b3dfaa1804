"""The rows and the results of a batch. Both pass through files, so neither fills the memory."""

from __future__ import annotations

import csv
import json
import os
import re
import shutil
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, overload

from . import _values
from ._values import File, Json, StrPath

if TYPE_CHECKING:
    from .types import Notice, Usage

Rows = StrPath | File | Iterable[Mapping[str, Any]]
"""A CSV, spreadsheet or JSON Lines file, or the rows themselves."""


class Estimate(TypedDict):
    """What the rows of a dry run would take. The costs are in US dollars."""

    requests: int
    prompt_tokens: int
    max_completion_tokens: int
    min_cost: float | None
    max_cost: float | None


class BatchEntry(dict[str, Any]):
    """The result of one row. It is a dict, and its main fields are attributes too."""

    @property
    def row(self) -> int:
        """The row's position, starting from 1."""
        return int(self["row"])

    @property
    def text(self) -> str | None:
        return self.get("text")

    @property
    def output(self) -> Any:  # noqa: ANN401, because the prompt decides its shape
        return self.get("output")

    @property
    def cost(self) -> float | None:
        return self.get("cost")

    @property
    def error(self) -> Notice | None:
        return self.get("error")


_ESCAPED_FORMULA = re.compile(r"^'(?=[\t\r]|\s*[-=+@＝＋－＠])")
"""The apostrophe that keeps a spreadsheet from running a cell."""


def _entry_from_cells(cells: Mapping[str, str]) -> BatchEntry:
    """Gives the main cells of a CSV output the types that they have in JSON Lines."""
    code, _, message = cells["error"].partition(": ")
    return BatchEntry(
        cells,
        row=int(cells["row"]),
        text=None if code else _ESCAPED_FORMULA.sub("", cells["text"]),
        output=json.loads(cells["output"]) if cells["output"][:1] in ("{", "[") else None,
        cost=float(cells["cost"]) if cells["cost"] else None,
        error={"code": code, "message": message, "hint": None} if code else None,
    )


class _Directory:
    """A temporary directory that is deleted when nothing refers to it any more."""

    def __init__(self) -> None:
        self.name = tempfile.mkdtemp(prefix="cuecard-")
        weakref.finalize(self, _remove, self.name, os.getpid())


def _remove(directory: str, owner: int) -> None:
    # A forked process must leave its parent's results.
    if os.getpid() == owner:
        shutil.rmtree(directory, ignore_errors=True)


class Batch(Sequence[BatchEntry]):
    """The totals of a batch, and its entries in input order, read from the output file."""

    def __init__(self, summary: Json, path: str | None, directory: _Directory) -> None:
        self._path = path
        self._directory = directory
        self.rows: int = summary["rows"]
        self.succeeded: int = summary["succeeded"]
        self.failed: int = summary["failed"]
        self.skipped: int = summary["skipped"]
        """The rows that had a result from an earlier run."""
        self.unsent: int = summary["unsent"]
        self.usage: Usage = summary["usage"]
        self.cost: float | None = summary["cost"]
        """What this run cost, in US dollars."""
        self.estimate: Estimate | None = summary.get("estimate")
        self.errors: list[Json] = summary["errors"]
        """The first few errors, each with its `row`."""
        self.warnings: list[Notice] = summary["warnings"]
        self.stopped: Notice | None = summary["stopped"]
        """Why the batch stopped before its last row, if it did."""

    def __repr__(self) -> str:
        counts = f"{self.succeeded + self.skipped:,} done, {self.failed:,} failed"
        return f"<Batch of {self.rows:,} rows: {counts}, {self.unsent:,} unsent>"

    def _read(self, offset: int = 0) -> Iterator[tuple[int, BatchEntry]]:
        """Yields each entry from the byte `offset` on, with its own offset."""
        if self._path is None:
            return
        with open(self._path, "rb") as file:
            lines = (line.decode("utf-8-sig") for line in iter(file.readline, b""))
            entries: Iterator[BatchEntry] = (BatchEntry(json.loads(line)) for line in lines)
            if self._path.lower().endswith(".csv"):
                csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
                entries = map(_entry_from_cells, csv.DictReader(lines, next(csv.reader(lines))))
            offset = file.seek(offset or file.tell())
            for entry in entries:
                yield offset, entry
                offset = file.tell()

    @cached_property
    def _offsets(self) -> Sequence[int]:
        return array("q", (offset for offset, _ in self._read()))

    def __iter__(self) -> Iterator[BatchEntry]:
        return (entry for _, entry in self._read())

    def __len__(self) -> int:
        return len(self._offsets) if self.unsent or self._path is None else self.rows

    @overload
    def __getitem__(self, index: int) -> BatchEntry: ...
    @overload
    def __getitem__(self, index: slice) -> list[BatchEntry]: ...
    def __getitem__(self, index: int | slice) -> BatchEntry | list[BatchEntry]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return next(self._read(self._offsets[index]))[1]


def run_batch(
    run: Callable[[StrPath | File, Json], str], rows: Rows, output: StrPath | None, arguments: Json
) -> Batch:
    """Calls `run` with a file of the rows and the arguments for the engine."""
    directory = _Directory()
    if not isinstance(rows, str | os.PathLike | File):
        arguments = arguments | {"dir": "."}
        rows = _write_rows(rows, os.path.join(directory.name, "rows.jsonl"))
    path = os.path.abspath(output or os.path.join(directory.name, "results.jsonl"))
    summary = json.loads(run(rows, arguments | {"output": path}))
    return Batch(summary, None if arguments["dry_run"] else path, directory)


def _write_rows(rows: Iterable[Mapping[str, Any]], path: str) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_values.plain).encode
    with open(path, "w", encoding="utf-8") as file:
        for row in rows:
            line = encode(row)
            if not line.startswith("{"):
                raise TypeError(f"a row is a dict of inputs, not a {type(row).__name__}")
            file.write(line + "\n")
    return path
