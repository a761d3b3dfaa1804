"""Converts Python values and files to the forms that the engine accepts."""

import base64
import dataclasses
import datetime
import decimal
import enum
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import IO, Any, Literal, Protocol, TypedDict, runtime_checkable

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
    api: Literal["chat", "responses", "anthropic", "gemini"]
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
    """Returns a function that counts tokens with `encoder`. The Rust extension calls this."""
    if isinstance(encoder, str):
        raise TypeError("`encoder` is a function or a tokenizer; a model's is named in settings")
    return (lambda text: len(encoder.encode(text))) if isinstance(encoder, Tokenizer) else encoder


def deep_copy(value: object) -> object:
    """Returns a deep copy of `value` that uses only JSON types."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: deep_copy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [deep_copy(item) for item in value]
    return deep_copy(plain(value))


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
    is_data_frame = hasattr(value, "columns")
    is_ambiguous = is_data_frame or isinstance(value, bytes | bytearray | set | frozenset)
    if isinstance(value, Iterable) and not is_ambiguous:
        return list(value)
    raise TypeError(f"a {type(value).__name__} is no JSON; a file belongs in a `files` input")


def _file_entry(file: FileLike, number: int = 1) -> tuple[Json, bytes | None]:
    """Returns a file's fields, and its content if that is in memory."""
    if isinstance(file, Mapping):
        return dict(file), None
    fields = dict(vars(file if isinstance(file, File) else File(file)))
    source = fields.pop("source")
    if isinstance(source, str | os.PathLike):
        return fields | {"path": os.fspath(source)}, None
    if isinstance(source, bytes | bytearray | memoryview):
        data: bytes | str = bytes(source)
    elif hasattr(source, "read"):
        data = _read(source)
    else:
        raise TypeError(f"a file is a path, bytes or a file object, not a {type(source).__name__}")
    source_name = getattr(source, "filename", None) or getattr(source, "name", None)
    fields["name"] = fields["name"] or (
        os.path.basename(source_name) if isinstance(source_name, str) else f"file-{number}"
    )
    if isinstance(data, str):
        return fields | {"text": data}, None
    return fields | {"base64": ""}, data


def _read(source: IO[bytes] | IO[str]) -> bytes | str:
    """Reads from the start, so that a file that was just written or is reused is not empty."""
    if getattr(source, "seekable", bool)():
        source.seek(0)
    return source.read()


def entries(files: FileLike | Iterable[FileLike]) -> list[tuple[Json, bytes | None]]:
    """Returns the fields and content of one file or several. The Rust extension calls this."""
    is_single = isinstance(
        files, File | str | os.PathLike | bytes | bytearray | memoryview | Mapping
    )
    file_list: Any = [files] if is_single or hasattr(files, "read") else files
    return [_file_entry(file, number) for number, file in enumerate(file_list, 1)]


def file_to_json(file: FileLike, number: int = 1) -> Json:
    """Represents a file as JSON, with any binary content encoded as base64."""
    fields, data = _file_entry(file, number)
    return fields if data is None else fields | {"base64": base64.b64encode(data).decode()}


def snapshot_files(files: FileLike | Iterable[FileLike]) -> list[FileLike]:
    """Converts `files` to forms that stay valid over time and in other processes."""
    snapshots: list[FileLike] = []
    for fields, data in entries(files):
        path = fields.get("path")
        if path is not None:
            name = fields.get("name") or path
            snapshots.append(fields | {"name": name, "path": os.path.abspath(path)})
        elif data is None:
            snapshots.append(fields)
        else:
            metadata = {key: value for key, value in fields.items() if key != "base64"}
            snapshots.append(File(data, **metadata))
    return snapshots
