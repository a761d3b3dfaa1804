"""What Python programs have in hand, in the forms that the engine takes."""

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
    """A file with what is known of it. The name's extension tells a text format."""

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
    """Such as tiktoken's or Hugging Face's."""

    def encode(self, text: str, /) -> Sized: ...


class Embedder(Protocol):
    """Gives vectors. They are cached under its `id`."""

    id: str

    def embed(self, texts: list[str], /) -> Sequence[Sequence[float]]: ...


class Options(TypedDict, total=False):
    """What one call may set besides its inputs."""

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
    """`value` as JSON's types, with nothing in common with it."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [copied(item) for item in value]
    return copied(plain(value))


def plain(value: object) -> object:
    """`value`, which is no part of JSON, a step nearer to that."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        # As in an inputs file, a number that would lose digits is text.
        return float(value) if decimal.Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, uuid.UUID | os.PathLike):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    # Pydantic's models, such as an SDK's message; and NumPy's arrays and numbers.
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    # A set has no order, and a data frame would give only the names of its columns.
    misleads = isinstance(value, bytes | bytearray | set | frozenset) or hasattr(value, "columns")
    if isinstance(value, Iterable) and not misleads:
        return list(value)
    raise TypeError(f"a {type(value).__name__} is no JSON; a file belongs in a `files` input")


def entry(file: FileLike, number: int = 1) -> tuple[Json, bytes | None]:
    """The keys of a file, and its content if that is in memory."""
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
    """From its start, so that one which was just written, or is used again, is not empty."""
    if getattr(source, "seekable", bool)():
        source.seek(0)
    return source.read()


def entries(files: FileLike | Iterable[FileLike]) -> list[tuple[Json, bytes | None]]:
    is_one = isinstance(files, File | str | os.PathLike | bytes | bytearray | memoryview | Mapping)
    every: Any = [files] if is_one or hasattr(files, "read") else files
    return [entry(file, number) for number, file in enumerate(every, 1)]


def in_memory(file: FileLike, number: int = 1) -> Json:
    """A file as JSON alone."""
    keys, data = entry(file, number)
    return keys if data is None else keys | {"base64": base64.b64encode(data).decode()}


def held(files: FileLike | Iterable[FileLike]) -> list[FileLike]:
    """`files` in forms that last, and that mean the same in any process."""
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
