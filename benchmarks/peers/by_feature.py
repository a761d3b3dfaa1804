"""The peer for each feature. `by_feature.py NAME FILE` runs one as a process of its own.

Each peer imports its library when it is created, so that a process loads no other library.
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

# A peer takes the result of `load_input` and the file's suffix. It runs in the project directory.
Peer = Callable[[Any, str], object]

REPORT_SQL = """SELECT count(*), sum(value), sum(value * value) FROM cuecard_units
            WHERE experiment = ? GROUP BY arm"""


def load_input(path: Path) -> object:
    """Returns what a caller would have in memory: inputs as a dict, and other files as bytes."""
    return json.loads(path.read_bytes()) if path.name == "inputs.json" else path.read_bytes()


def langchain() -> Peer:
    from data.jobs import TOKEN_BUDGET
    from peers.langchain_chat import langchain

    return lambda call, _: langchain(call, TOKEN_BUDGET, whole_lists=True)()


def tiktoken() -> Peer:
    import tiktoken

    encoding = tiktoken.get_encoding("o200k_base")
    return lambda data, _: len(encoding.encode_ordinary(data.decode()))


def pdfium(data: bytes) -> str:
    import pypdfium2

    return "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data))


def markitdown() -> Peer:
    from markitdown import MarkItDown

    converter = MarkItDown()
    return lambda data, suffix: converter.convert_stream(io.BytesIO(data), file_extension=suffix)


def splitters() -> Peer:
    from langchain_text_splitters import MarkdownHeaderTextSplitter, RecursiveJsonSplitter

    by_headings = MarkdownHeaderTextSplitter([("##", "title")])
    by_keys = RecursiveJsonSplitter()
    return lambda data, suffix: (
        by_keys.split_text(json.loads(data), convert_lists=True)
        if suffix == ".json"
        else by_headings.split_text(data.decode())
    )


def pillow(data: bytes, *, is_tuned: bool) -> bytes:
    """Rotates a photo upright, downscales it for GPT-4o, and encodes it without metadata."""
    from PIL import Image, ImageOps

    image = Image.open(io.BytesIO(data))
    if is_tuned:
        image.draft("RGB", (1024, 768))
    upright = ImageOps.exif_transpose(image)
    upright.thumbnail((768, 1024), Image.Resampling.BICUBIC)
    out = io.BytesIO()
    upright.save(out, "JPEG", quality=85)
    return base64.b64encode(out.getvalue())


def tensorzero() -> Peer:
    from peers.model_clients import tensorzero_client

    settings = json.loads(Path("cuecard.yaml").read_bytes())
    send = tensorzero_client(settings["providers"]["mock"]["base_url"], False)

    def run(call: dict[str, Any], _: str) -> str:
        question = {"role": "user", "content": call["question"]}
        return send([{"content": "Be brief."}, *call["history"], question])

    return run


def mlflow() -> Peer:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    from mlflow import MlflowClient

    client = MlflowClient(*[f"sqlite:///{Path.cwd()}/mlflow.db"] * 2)
    return lambda data, _: client.register_prompt("p", data.decode())


def group_by_query() -> Peer:
    """Computes an A/B test report from the raw observations."""
    connection = sqlite3.connect(".cuecard/store.db")
    return lambda data, _: connection.execute(REPORT_SQL, [data.decode()]).fetchall()


PEERS: dict[str, Callable[[], Peer]] = {
    "LangChain": langchain,
    "tiktoken": tiktoken,
    "pypdfium2": lambda: lambda data, _: pdfium(data),
    "markitdown": markitdown,
    "LangChain's splitter": splitters,
    "Pillow with `draft`": lambda: lambda data, _: pillow(data, is_tuned=True),
    "TensorZero": tensorzero,
    "MLflow": mlflow,
    "`GROUP BY`": group_by_query,
}

if __name__ == "__main__":
    PEERS[sys.argv[1]]()(load_input(Path(sys.argv[2])), Path(sys.argv[2]).suffix)
