"""A mock model provider on loopback that responds immediately."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from data.jobs import WORK_DIR
from suites.harness.timing import RELEASE_DIR


@contextmanager
def mock_provider(response_words: int) -> Iterator[str]:
    """Starts a provider whose responses have `response_words` words, and yields its URL."""
    path = WORK_DIR / "provider.json"
    path.write_text(json.dumps({"pieces": response_words}), encoding="utf-8")
    command = [RELEASE_DIR / "cuecard-benchmarks", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield server.stdout.readline().decode().strip()


def mock_settings(url: str) -> dict[str, object]:
    return {
        "model": "mock/m",
        "providers": {"mock": {"api": "openai", "base_url": url}},
        "models": {"mock/m": {"like": "gpt-4o"}},
    }
