"""A compiler for language-model requests.

>>> prompt = cuecard.load("support.yaml")
>>> compiled = prompt.compile({"question": "Where is my order?", "orders": "orders.csv"})
>>> client.chat.completions.create(**compiled.request)

`load`, `build`, `count`, `inspect` and `scan` use the nearest `cuecard.yaml`. `Engine` has the same
methods, plus the prompt registry, A/B tests, feedback, evals and the optimizer.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from . import _lifetime, _native
from ._batch import Batch, BatchEntry
from ._engine import Count, Engine
from ._errors import (
    BudgetError,
    CuecardError,
    CuecardWarning,
    FailedError,
    GateError,
    GuardError,
    NotFoundError,
    ProviderError,
    RefusedError,
    ReplyError,
    StoreError,
)
from ._prompt import Prompt, RunOptions
from ._results import Compiled, EvalRun, Reply
from ._runs import Stream
from ._tools import ToolCall, UntrustedArgument
from ._values import Embedder, File, FileLike, Json, Options, StrPath

if sys.version_info >= (3, 11):
    from typing import Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack

if TYPE_CHECKING:
    from . import types

__all__ = [
    "Batch",
    "BatchEntry",
    "BudgetError",
    "Compiled",
    "Count",
    "CuecardError",
    "CuecardWarning",
    "Embedder",
    "Engine",
    "EvalRun",
    "FailedError",
    "File",
    "GateError",
    "GuardError",
    "NotFoundError",
    "Options",
    "Prompt",
    "ProviderError",
    "RefusedError",
    "Reply",
    "ReplyError",
    "RunOptions",
    "StoreError",
    "Stream",
    "ToolCall",
    "UntrustedArgument",
    "build",
    "cosine",
    "count",
    "inspect",
    "load",
    "scan",
]


def _engine_near(path: StrPath) -> Engine:
    """Reads the nearest settings again, and keeps their engine alive for the next call."""
    engine = Engine(near=path)
    _lifetime.keep_recent(engine._shared)
    return engine


@functools.lru_cache(maxsize=_lifetime.RECENT_ENGINES)
def _engine_in(directory: str) -> Engine:
    """Caches engines, as finding the settings is slower than counting or scanning a short text."""
    return Engine(near=directory)


def load(reference: StrPath) -> Prompt:
    """Loads a prompt from a `.yaml` file, or by `name`, `name@version` or `name@label`."""
    return _engine_near(reference if _native.is_path(reference) else ".").load(reference)


def build(name: str, *, files: Mapping[str, str | Json] | None = None, **keys: object) -> Prompt:
    """Builds a prompt from prompt file `keys`. `files` maps paths to its fragments and steps."""
    return _engine_near(".").build(name, files=files, **keys)


def count(
    text: str | None = None, *, file: FileLike | None = None, **options: Unpack[Options]
) -> Count:
    """Counts the tokens in a text, document or image."""
    return _engine_in(os.getcwd()).count(text, file=file, **options)


def inspect(file: FileLike, *, model: str | None = None) -> types.Inspection:
    """Returns a file's chunks and, given a model, how the file would be sent to it."""
    return _engine_in(os.getcwd()).inspect(file, model=model)


def scan(
    text: str | None = None, *, file: FileLike | None = None, document: bool = False
) -> types.Scan:
    """Scans a text or file for prompt injection and sensitive data. Offsets are UTF-8 bytes."""
    return _engine_in(os.getcwd()).scan(text, file=file, document=document)


def cosine(a: Sequence[float], b: Sequence[float]) -> float:
    """Returns the cosine similarity of two vectors, from -1 to 1."""
    return _native.cosine(a, b)
