"""Fixtures that serve real models on loopback. `scripts/test-slow` downloads the models."""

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
def llama_server(model, window, directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --ctx-size {window} --parallel 1 --jinja --offline"
    command = [os.environ["LLAMA_SERVER"], "--model", model, *flags.split()]
    log = directory / "log"
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_healthy(url):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """Yields the URL of llama.cpp serving SmolLM2-135M with a 1,024-token context window."""
    with llama_server(os.environ["SMOLLM_GGUF"], 1024, tmp_path_factory.mktemp("llama")) as url:
        yield url


@pytest.fixture
def larger_llama_url(tmp_path):
    """Yields the URL of llama.cpp serving SmolLM2-360M with a 4,096-token context window."""
    with llama_server(os.environ["LARGER_GGUF"], 4096, tmp_path) as url:
        yield url


NO_PROXY_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_healthy(url):
    with suppress(OSError):
        return NO_PROXY_OPENER.open(f"{url}/health").status == 200
    return False


@pytest.fixture
def post_to_llama(llama_url):
    """Returns a function that posts JSON to one of llama.cpp's native routes."""
    return lambda route, body: json.load(
        NO_PROXY_OPENER.open(f"{llama_url}/{route}", json.dumps(body).encode())
    )


@pytest.fixture
def settings(llama_url):
    """Returns cuecard settings for SmolLM2-135M and its tokenizer."""
    model = {"window": 1024, "tokenizer": str(Path(os.environ["SMOLLM_TOKENIZER"]).resolve())}
    return {
        "model": "llamacpp/smollm2",
        "providers": {"llamacpp": {"base_url": f"{llama_url}/v1"}},
        "models": {"llamacpp/smollm2": model},
    }
