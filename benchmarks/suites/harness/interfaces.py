"""Runs one feature on one file through Python, HTTP or the command line.

Each interface prepares what a caller would have in memory, and returns the function to time.
"""

import base64
import http.client
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cuecard
from suites.harness.timing import RELEASE_DIR

Work = Callable[[], object]
Interface = Callable[[str, Path], Work]


@contextmanager
def python_interface(project: Path) -> Iterator[Interface]:
    engine = cuecard.Engine(project / "cuecard.yaml")
    chat = engine.load("chat@1")
    photo = engine.load("photo@1")

    def prepare(feature: str, path: Path) -> Work:
        file = cuecard.File(path.read_bytes(), name=path.name)
        text = path.read_text(encoding="utf-8", errors="replace")
        parsed = json.loads(text) if feature in ("compile", "run", "eval") else {}
        return {
            "compile": lambda: chat.compile(parsed).request,
            "photo": lambda: photo.compile({"photo": file}).request,
            "count": lambda: engine.count(text),
            "read": lambda: engine.inspect(file),
            "scan": lambda: engine.scan(text, document=True),
            "run": lambda: chat.run(parsed).text,
            "publish": lambda: engine.publish(path),
            "report": lambda: engine.report(text),
            "eval": lambda: engine.evaluate(parsed),
        }[feature]

    yield prepare
    engine.flush()


@contextmanager
def http_interface(project: Path) -> Iterator[Interface]:
    """Starts a server. Each request is timed until the last byte of its response."""
    command = [f"{RELEASE_DIR}/cuecard", "serve", "--listen=127.0.0.1:0", "--json"]
    with subprocess.Popen(
        command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        startup = json.loads(process.stdout.readline())
        connection = http.client.HTTPConnection(startup["url"].removeprefix("http://"))

        def send(route: str, body: bytes | None) -> bytes:
            headers = {"authorization": f"Bearer {startup['key']}"}
            connection.request("POST" if body else "GET", f"/v1/{route}", body, headers)
            response = connection.getresponse()
            content = response.read()
            if response.status >= 300:
                sys.exit(f"{route} failed: {content.decode()}")
            return content

        def prepare(feature: str, path: Path) -> Work:
            file = {"name": path.name, "base64": base64.b64encode(path.read_bytes()).decode()}
            text = path.read_text(encoding="utf-8", errors="replace")
            parsed = json.loads(text) if feature in ("compile", "run", "eval") else {}
            route, body = {
                "compile": ("compile", {"prompt": "chat@1", "inputs": parsed}),
                "photo": ("compile", {"prompt": "photo@1", "inputs": {"photo": [file]}}),
                "count": ("count", {"text": text}),
                "read": ("inspect", {"file": file}),
                "scan": ("scan", {"text": text, "document": True}),
                "run": ("run", {"prompt": "chat@1", "inputs": parsed}),
                "publish": ("prompts", {"files": {path.name: text}}),
                "report": (f"experiments/{text}", None),
                "eval": ("evals", {"suite": parsed}),
            }[feature]
            encoded = json.dumps(body, ensure_ascii=False).encode() if body else None
            return lambda: send(route, encoded)

        try:
            yield prepare
        finally:
            process.kill()


@contextmanager
def cli_interface(project: Path) -> Iterator[Interface]:
    def prepare(feature: str, path: Path) -> Work:
        arguments = {
            "compile": ["compile", "chat@1", "--inputs", str(path)],
            "photo": ["compile", "photo@1", f"--file=photo={path}"],
            "read": ["inspect", str(path)],
            "scan": ["scan", "--document", str(path)],
            "run": ["run", "chat@1", "--inputs", str(path)],
            "report": ["experiment", "report", path.read_text(encoding="utf-8", errors="replace")],
        }.get(feature, [feature, str(path)])
        command = [f"{RELEASE_DIR}/cuecard", *arguments, "--json"]
        return lambda: subprocess.run(command, cwd=project, stdout=subprocess.DEVNULL, check=True)

    yield prepare
