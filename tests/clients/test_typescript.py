"""Tests the TypeScript client as it is installed from a packed tarball, against a real server."""

import json
import os
import shutil
import subprocess

import pytest

from server_process import ROOT, ServerProcess

PACKAGE = ROOT / "clients/typescript"


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """Returns a Node project that has installed the package."""
    directory = tmp_path_factory.mktemp("app")
    (directory / "package.json").write_text('{"type": "module"}')
    tarball = run("npm", "pack", "--silent", "--pack-destination", directory, cwd=PACKAGE).strip()
    run("npm", "install", "--offline", "--no-audit", f"./{tarball}", cwd=directory)
    return directory


def env_for(server):
    return os.environ | {"CUECARD_URL": server.url, "CUECARD_KEY": server.key}


def test_the_client_passes_its_tests_with_strict_types(app, server):
    shutil.copy(PACKAGE / "test/client.test.ts", app)
    modules = PACKAGE / "node_modules"
    flags = "--strict --module nodenext --target es2022 --types node --typeRoots"
    run(modules / ".bin/tsc", *flags.split(), modules / "@types", "client.test.ts", cwd=app)
    run("node", "--test", "client.test.js", cwd=app, env=env_for(server))


def test_the_node_example_streams_a_response(app, tmp_path, provider):
    shutil.copy(ROOT / "examples/node/ask.mjs", app)
    settings = {"providers": {"openai": provider.settings["providers"]["mock"]}}
    (tmp_path / "cuecard.yaml").write_text(json.dumps(settings))
    with ServerProcess(tmp_path) as server:
        assert (
            run("node", "ask.mjs", "Hi there", cwd=app, env=env_for(server))
            == "Hi there\n3 tokens\n"
        )
