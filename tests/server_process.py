"""`cuecard serve` as a process on loopback."""

import http.client
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/cuecard"


class Replica:
    def __init__(self, folder, *flags, env=None, program=(BINARY,)):
        self.folder, self.env = folder, os.environ | (env or {})
        self.log = folder / f"log-{time.monotonic_ns()}"
        command = [*program, "serve", "--listen=127.0.0.1:0", "--json", *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=self.env, stdout=subprocess.PIPE, stderr=log
            )
        started = json.loads(self.process.stdout.readline())
        self.url, self.first_key = started["url"], started["key"]
        self.key = self.first_key or self.env.get("CUECARD_ADMIN_KEY")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def command(self, *arguments):
        ran = subprocess.run(
            [BINARY, *arguments, "--json"], cwd=self.folder, env=self.env, capture_output=True
        )
        return json.loads(ran.stdout)

    def raw(self, route, body=None, key=None):
        """The status and the text of the response to `route`, such as `GET /v1/log`."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(*route.split(), data, {"authorization": f"Bearer {key or self.key}"})
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response.status, text

    def ok(self, route, body=None, key=None):
        status, text = self.raw(route, body, key)
        assert status == 200, text
        return json.loads(text)

    def refusal(self, route, body=None, key=None):
        status, text = self.raw(route, body, key)
        return status, json.loads(text)["error"]["code"]

    def publish(self, name, labels=("production",), **keys):
        return self.ok(
            "POST /v1/prompts", {"files": {f"{name}.yaml": json.dumps(keys)}, "labels": labels}
        )

    def chat(self, model, text="Hello", **extra):
        messages = [{"role": "user", "content": text}]
        return self.ok("POST /v1/chat/completions", {"model": model, "messages": messages, **extra})


def within(seconds, holds):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)
