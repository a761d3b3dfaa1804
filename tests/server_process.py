"""Runs `cuecard serve` as a child process on loopback."""

import http.client
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/cuecard"


class ServerProcess:
    def __init__(self, directory, *flags, env=None, program=(BINARY,), listen="127.0.0.1:0"):
        self.directory = directory
        self.env = os.environ | (env or {})
        self.log = directory / f"log-{time.monotonic_ns()}"
        command = [*program, "serve", f"--listen={listen}", "--json", *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=directory, env=self.env, stdout=subprocess.PIPE, stderr=log
            )
        started = json.loads(self.process.stdout.readline())
        self.url = started["url"]
        self.first_key = started["key"]
        self.key = self.first_key or self.env.get("CUECARD_ADMIN_KEY")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def command(self, *arguments):
        """Runs a `cuecard` command in the server's project, and returns its JSON output."""
        completed = subprocess.run(
            [BINARY, *arguments, "--json"], cwd=self.directory, env=self.env, capture_output=True
        )
        return json.loads(completed.stdout)

    def open(self, route, body=None, headers=None):
        """Sends a request for `route`, such as `GET /v1/log`, and returns the unread response."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        defaults = {"authorization": f"Bearer {self.key}", "connection": "close"}
        connection.request(*route.split(), data, defaults | (headers or {}))
        return connection.getresponse()

    def request(self, route, body=None, key=None):
        """Returns the status and text of the response to `route`."""
        with self.open(route, body, {"authorization": f"Bearer {key or self.key}"}) as response:
            return response.status, response.read().decode()

    def ok(self, route, body=None, key=None):
        """Sends a request that must succeed, and returns its JSON body."""
        status, text = self.request(route, body, key)
        assert status == 200, text
        return json.loads(text)

    def error(self, route, body=None, key=None):
        """Sends a request that should fail, and returns its status and error code."""
        status, text = self.request(route, body, key)
        return status, json.loads(text)["error"]["code"]

    def publish(self, name, labels=("production",), **keys):
        return self.ok(
            "POST /v1/prompts", {"files": {f"{name}.yaml": json.dumps(keys)}, "labels": labels}
        )

    def chat(self, model, text="Hello", **extra):
        messages = [{"role": "user", "content": text}]
        return self.ok("POST /v1/chat/completions", {"model": model, "messages": messages, **extra})


def wait_until(seconds, condition):
    """Polls `condition` until it is true, and fails the test after `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
