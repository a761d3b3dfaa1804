"""Fixtures that the Python tests share: the built command, and servers on loopback."""

import json
import os
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from function_provider import FunctionProvider
from mock_provider import MockProvider
from scripted_provider import ScriptedProvider
from server_process import BINARY, ServerProcess

# No test may reach a real provider, use a real key, or write to a real store.
for name in list(os.environ):
    is_vendors = name.startswith(("ANTHROPIC_", "AWS_", "AZURE_", "GOOGLE_", "OLLAMA_", "OPENAI_"))
    if is_vendors or name.endswith(("_API_KEY", "_BASE_URL", "_ADMIN_KEY", "CUECARD_STORE")):
        del os.environ[name]
# A fixed masking key makes placeholders the same on every machine.
os.environ["CUECARD_MASK_KEY"] = "a key for tests"


@pytest.fixture
def provider():
    with MockProvider() as running:
        yield running


@pytest.fixture
def project(tmp_path, provider):
    """Returns a project directory whose settings use the mock provider."""
    (tmp_path / "cuecard.yaml").write_text(json.dumps(provider.settings))
    return tmp_path


@pytest.fixture
def server(project):
    with ServerProcess(project) as running:
        yield running


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Yields a provider whose responses a test chooses, with its project as the directory."""
    with FunctionProvider() as running:
        (tmp_path / "cuecard.yaml").write_text(json.dumps(running.settings))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("CUECARD_CACHE", str(tmp_path / "cache"))
        yield running


@pytest.fixture
def scripted():
    with ScriptedProvider() as running:
        yield running


@pytest.fixture
def start_gateway(tmp_path, scripted):
    """Returns a function that starts a server for the scripted provider, with more settings."""
    with ExitStack() as stack:

        def start(env=None, **settings):
            (tmp_path / "cuecard.yaml").write_text(json.dumps(scripted.settings | settings))
            return stack.enter_context(ServerProcess(tmp_path, env=scripted.env | (env or {})))

        yield start


@pytest.fixture
def gateway(start_gateway):
    return start_gateway()


@pytest.fixture
def cuecard(tmp_path):
    """Returns a function that writes `files`, as text or JSON, and then runs the command."""

    def run(*arguments, files=None):
        for name, content in (files or {}).items():
            text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
            (tmp_path / name).write_text(text, encoding="utf-8")
        env = os.environ | {"CUECARD_CACHE": str(tmp_path / "cache")}
        command = [BINARY, *map(str, arguments), "--json"]
        stdout = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).stdout
        return json.loads(stdout.splitlines()[-1] if "--stream" in arguments else stdout)

    return run


@pytest.fixture
def mock_endpoint():
    """Returns a function that starts a server and returns its URL.

    The server calls `respond(path, body)` to get the media type and text of each response.
    """
    with ExitStack() as stack:

        def start(respond):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                    media_type, text = respond(self.path, body)
                    self.send_response(200)
                    self.send_header("content-type", media_type)
                    self.end_headers()
                    self.wfile.write(text.encode())

                def log_message(self, *_):
                    pass

            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start
