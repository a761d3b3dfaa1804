"""Converts Python values and files to the forms that the engine accepts."""

import base64
import dataclasses
import datetime
import decimal
import enum
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import IO, Any, Protocol, TypedDict, runtime_checkable

Json = dict[str, Any]
StrPath = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class File:
    """A file and its metadata. The name's extension determines the format of a text file."""

    source: StrPath | bytes | IO[bytes] | IO[str]
    name: str | None = None
    media_type: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None
    include_hidden: bool | None = None


FileLike = File | StrPath | bytes | IO[bytes] | IO[str] | Mapping[str, Any]


@runtime_checkable
class Tokenizer(Protocol):
    """A tokenizer, such as one from tiktoken or Hugging Face."""

    def encode(self, text: str, /) -> Sized: ...


class Embedder(Protocol):
    """An embedding model. Its vectors are cached under its `id`."""

    id: str

    def embed(self, texts: list[str], /) -> Sequence[Sequence[float]]: ...


class Options(TypedDict, total=False):
    """The options for one call."""

    model: str
    fallback: Sequence[str]
    window: int
    reserve: int
    parameters: Json
    grants: Sequence[str]
    encoding: str
    encoder: Callable[[str], int] | Tokenizer
    embedder: Embedder
    timeout: float
    retries: int


def counter(encoder: Callable[[str], int] | Tokenizer) -> Callable[[str], int]:
    if isinstance(encoder, str):
        raise TypeError("`encoder` is a function or a tokenizer; a model's is named in settings")
    return (lambda text: len(encoder.encode(text))) if isinstance(encoder, Tokenizer) else encoder


def copied(value: object) -> object:
    """Returns a deep copy of `value` that uses only JSON types."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [copied(item) for item in value]
    return copied(plain(value))


def plain(value: object) -> object:
    """Converts the top level of a non-JSON value. The result may need further conversion."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        # As in an inputs file, a number that would lose digits becomes a string.
        return float(value) if decimal.Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, uuid.UUID | os.PathLike):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    # These cover Pydantic models, such as an SDK's messages, and NumPy arrays and scalars.
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    # A set has no order, and iterating over a data frame yields only its column names.
    misleads = isinstance(value, bytes | bytearray | set | frozenset) or hasattr(value, "columns")
    if isinstance(value, Iterable) and not misleads:
        return list(value)
    raise TypeError(f"a {type(value).__name__} is no JSON; a file belongs in a `files` input")


def entry(file: FileLike, number: int = 1) -> tuple[Json, bytes | None]:
    """Returns a file's fields, and its content if that is in memory."""
    if isinstance(file, Mapping):
        return dict(file), None
    keys = dict(vars(file if isinstance(file, File) else File(file)))
    source = keys.pop("source")
    if isinstance(source, str | os.PathLike):
        return keys | {"path": os.fspath(source)}, None
    if isinstance(source, bytes | bytearray | memoryview):
        data: bytes | str = bytes(source)
    elif hasattr(source, "read"):
        data = _read(source)
    else:
        raise TypeError(f"a file is a path, bytes or a file object, not a {type(source).__name__}")
    own = getattr(source, "filename", None) or getattr(source, "name", None)
    keys["name"] = keys["name"] or (
        os.path.basename(own) if isinstance(own, str) else f"file-{number}"
    )
    return (keys | {"text": data}, None) if isinstance(data, str) else (keys | {"base64": ""}, data)


def _read(source: IO[bytes] | IO[str]) -> bytes | str:
    """Reads from the start, so that a file that was just written or is reused is not empty."""
    if getattr(source, "seekable", bool)():
        source.seek(0)
    return source.read()


def entries(files: FileLike | Iterable[FileLike]) -> list[tuple[Json, bytes | None]]:
    is_one = isinstance(files, File | str | os.PathLike | bytes | bytearray | memoryview | Mapping)
    every: Any = [files] if is_one or hasattr(files, "read") else files
    return [entry(file, number) for number, file in enumerate(every, 1)]


def in_memory(file: FileLike, number: int = 1) -> Json:
    """Represents a file as JSON, with any binary content encoded as base64."""
    keys, data = entry(file, number)
    return keys if data is None else keys | {"base64": base64.b64encode(data).decode()}


def held(files: FileLike | Iterable[FileLike]) -> list[FileLike]:
    """Converts `files` to forms that stay valid over time and in other processes."""
    lasting: list[FileLike] = []
    for keys, data in entries(files):
        if keys.get("path") is not None:
            lasting.append(
                keys
                | {"name": keys.get("name") or keys["path"], "path": os.path.abspath(keys["path"])}
            )
        else:
            lasting.append(
                keys
                if data is None
                else File(data, **{k: v for k, v in keys.items() if k != "base64"})
            )
    return lasting
