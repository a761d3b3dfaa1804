"""The peer of each feature. `by_feature.py NAME FILE` is one as a whole process.

Each imports its own library, so that a process pays for no other.
"""

import base64
import io
import json
import os
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# It is given what `loaded` gives, and the file's suffix. The project is the current folder.
Rival = Callable[[Any, str], object]

REPORT = """SELECT count(*), sum(value), sum(value * value) FROM cuecard_units
            WHERE experiment = ? GROUP BY arm"""


def loaded(path: Path) -> object:
    """What a caller has in hand: a call's inputs as a dict, and any other file as bytes."""
    return json.loads(path.read_bytes()) if path.name == "inputs.json" else path.read_bytes()


def langchain() -> Rival:
    from data.jobs import ROOM
    from peers.langchain_chat import langchain

    return lambda call, _: langchain(call, ROOM, whole_lists=True)()


def tiktoken() -> Rival:
    import tiktoken

    encoding = tiktoken.get_encoding("o200k_base")
    return lambda data, _: len(encoding.encode_ordinary(data.decode()))


def pdfium(data: bytes) -> str:
    import pypdfium2

    return "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data))


def markitdown() -> Rival:
    from markitdown import MarkItDown

    converter = MarkItDown()
    return lambda data, suffix: converter.convert_stream(io.BytesIO(data), file_extension=suffix)


def splitters() -> Rival:
    from langchain_text_splitters import MarkdownHeaderTextSplitter, RecursiveJsonSplitter

    by_headings, by_keys = MarkdownHeaderTextSplitter([("##", "title")]), RecursiveJsonSplitter()
    return lambda data, suffix: (
        by_keys.split_text(json.loads(data), convert_lists=True)
        if suffix == ".json"
        else by_headings.split_text(data.decode())
    )


def pillow(data: bytes, *, is_tuned: bool) -> bytes:
    """Upright, shrunk as GPT-4o would, and saved without metadata."""
    from PIL import Image, ImageOps

    image = Image.open(io.BytesIO(data))
    if is_tuned:
        image.draft("RGB", (1024, 768))
    upright = ImageOps.exif_transpose(image)
    upright.thumbnail((768, 1024), Image.Resampling.BICUBIC)
    out = io.BytesIO()
    upright.save(out, "JPEG", quality=85)
    return base64.b64encode(out.getvalue())


def tensorzero() -> Rival:
    from peers.model_clients import gateway

    settings = json.loads(Path("cuecard.yaml").read_bytes())
    send = gateway(settings["providers"]["mock"]["base_url"], False)

    def run(call: dict[str, Any], _: str) -> str:
        question = {"role": "user", "content": call["question"]}
        return send([{"content": "Be brief."}, *call["history"], question])

    return run


def mlflow() -> Rival:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    from mlflow import MlflowClient

    client = MlflowClient(*[f"sqlite:///{Path.cwd()}/mlflow.db"] * 2)
    return lambda data, _: client.register_prompt("p", data.decode())


def query() -> Rival:
    """What a report costs when it is computed from the observations."""
    connection = sqlite3.connect(".cuecard/store.db")
    return lambda data, _: connection.execute(REPORT, [data.decode()]).fetchall()


RIVALS: dict[str, Callable[[], Rival]] = {
    "LangChain": langchain,
    "tiktoken": tiktoken,
    "pypdfium2": lambda: lambda data, _: pdfium(data),
    "markitdown": markitdown,
    "LangChain's splitter": splitters,
    "Pillow with `draft`": lambda: lambda data, _: pillow(data, is_tuned=True),
    "TensorZero": tensorzero,
    "MLflow": mlflow,
    "`GROUP BY`": query,
}

if __name__ == "__main__":
    RIVALS[sys.argv[1]]()(loaded(Path(sys.argv[2])), Path(sys.argv[2]).suffix)
