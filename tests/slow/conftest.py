"""Real models on loopback. `scripts/test-slow` fetches them, and says where they are."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


@contextmanager
def serving(model, window, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --ctx-size {window} --parallel 1 --jinja --offline"
    command = [os.environ["LLAMA_SERVER"], "--model", model, *flags.split()]
    log, url = folder / "log", f"http://127.0.0.1:{port}"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_up(url):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """The address of llama.cpp serving SmolLM2-135M in a window of 1,024 tokens."""
    with serving(os.environ["SMOLLM_GGUF"], 1024, tmp_path_factory.mktemp("llama")) as url:
        yield url


@pytest.fixture
def larger_llama(tmp_path):
    """The same for SmolLM2-360M, in a window of 4,096."""
    with serving(os.environ["LARGER_GGUF"], 4096, tmp_path) as url:
        yield url


DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_up(url):
    with suppress(OSError):
        return DIRECT.open(f"{url}/health").status == 200
    return False


@pytest.fixture
def ask_llama(llama):
    """Posts JSON to one of llama.cpp's own routes."""
    return lambda route, body: json.load(DIRECT.open(f"{llama}/{route}", json.dumps(body).encode()))


@pytest.fixture
def settings(llama):
    """Settings for that model, with its tokenizer in a folder."""
    model = {"window": 1024, "tokenizer": str(Path(os.environ["SMOLLM_TOKENIZER"]).resolve())}
    return {
        "model": "llamacpp/smollm2",
        "providers": {"llamacpp": {"base_url": f"{llama}/v1"}},
        "models": {"llamacpp/smollm2": model},
    }
