"""Keeps the client libraries on loopback, with their telemetry off."""

import os
import socket

import pytest

os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
}


@pytest.fixture
def offline_env(tmp_path):
    """Yields an environment for a child process, whose proxy refuses any host but loopback."""
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{never_listening.getsockname()[1]}"
        home = tmp_path / "home"
        home.mkdir()
        proxies = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
        yield {"PATH": os.environ["PATH"], "HOME": str(home), "DO_NOT_TRACK": "1", **proxies}
