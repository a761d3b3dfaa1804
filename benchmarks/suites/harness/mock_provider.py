"""A mock model provider on loopback that responds immediately."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from data.jobs import WORK
from suites.harness.timing import RELEASE


@contextmanager
def provider(pieces: int) -> Iterator[str]:
    path = WORK / "provider.json"
    path.write_text(json.dumps({"pieces": pieces}), encoding="utf-8")
    command = [RELEASE / "cuecard-benchmarks", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield server.stdout.readline().decode().strip()


def settings(url: str) -> dict[str, object]:
    return {
        "model": "mock/m",
        "providers": {"mock": {"api": "openai", "base_url": url}},
        "models": {"mock/m": {"like": "gpt-4o"}},
    }
