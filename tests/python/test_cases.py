"""Checks that each file in `cases/` gives the same bytes through the CLI, Python and HTTP.

The CLI's Rust tests compare that output with the Rust API's, and with what each case expects.
"""

import base64
import json
import re
import subprocess

import pytest
from ruamel.yaml import YAML, nodes

import cuecard
from server_process import BINARY, ROOT, ServerProcess

CASES = sorted((ROOT / "cases").glob("*/*.yaml"))


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_json(node, is_text=False):
    """Converts a YAML node to the Python value that a caller would pass, following YAML 1.2."""
    if isinstance(node, nodes.MappingNode):
        return {key.value: as_json(value) for key, value in node.value}
    if isinstance(node, nodes.SequenceNode):
        return [as_json(item) for item in node.value]
    if not node.style and node.value in ("", "~", "null"):
        return None
    is_scalar = re.fullmatch(
        r"[Tt]rue|[Ff]alse|-?(0|[1-9]\d{0,17})|-?(0|[1-9]\d{0,9})\.\d{1,6}", node.value
    )
    if is_scalar and not node.style and not is_text:
        return json.loads(node.value.lower())
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Returns a function that gets a server and an API key for given settings and a grant."""
    running = {}

    def get(settings, grant):
        if (settings, grant) not in running:
            directory = tmp_path_factory.mktemp("server")
            (directory / "cuecard.yaml").write_text(settings, encoding="utf-8")
            scope = [f"--scope={grant}"] if grant else []
            command = [BINARY, "keys", "create", "cases", "--role=admin", *scope]
            key = subprocess.run(
                command, cwd=directory, capture_output=True, text=True
            ).stdout.strip()
            running[settings, grant] = ServerProcess(directory), key
        return running[settings, grant]

    yield get
    for server, _ in running.values():
        server.__exit__()


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_case_compiles_identically_through_every_interface(path, tmp_path, monkeypatch, servers):
    case = YAML(typ="base").load(path.read_text("utf-8"))
    files = {
        **case.get("files", {}),
        "prompt.yaml": case.get("prompt", ""),
        "inputs.yaml": case.get("inputs", ""),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path)
    model = case.get("model", "openai/gpt-4o")
    grant = case.get("grant")
    flags = [f"--model={model}", *([f"--grant={grant}"] if grant else [])]
    command = [BINARY, "compile", "prompt.yaml", "--inputs=inputs.yaml", "--json", *flags]
    expected = json.loads(subprocess.run(command, capture_output=True).stdout)
    if "error" in expected:
        expected = {"error": expected["error"]["code"]}

    def through_python(inputs):
        try:
            return (
                cuecard.load("prompt.yaml")
                .compile(inputs, model=model, grants=[grant] if grant else [])
                .to_dict()
            )
        except cuecard.CuecardError as error:
            return {"error": error.code}

    assert compact(through_python("inputs.yaml")) == compact(expected)
    try:
        engine = cuecard.Engine()
    except cuecard.CuecardError:
        return
    try:
        input_types = {
            name: declaration["type"]
            for name, declaration in engine.load("prompt.yaml").inputs.items()
        }
    except cuecard.CuecardError:
        input_types = {}
    inputs_node = YAML(typ="base").compose(files["inputs.yaml"])
    inputs = {
        key.value: as_json(value, input_types.get(key.value) in ("string", "text"))
        for key, value in (inputs_node.value if inputs_node else [])
    }
    assert compact(through_python(inputs)) == compact(expected)

    def as_upload(entry):
        keys = dict(entry) if isinstance(entry, dict) else {"path": entry}
        name = keys.pop("path")
        return {
            **keys,
            "name": name,
            "base64": base64.b64encode((tmp_path / name).read_bytes()).decode(),
        }

    try:
        for name, value in inputs.items():
            if input_types.get(name) == "files" and value:
                entries = value if isinstance(value, list) else [value]
                inputs[name] = [as_upload(entry) for entry in entries]
    except OSError:
        return  # A directory or a missing file cannot be uploaded.
    server, key = servers(files.get("cuecard.yaml", ""), grant)
    body = {"prompt": {"main": "prompt.yaml", "files": files}, "inputs": inputs, "model": model}
    status, text = server.request("POST /v1/compile", body, key)
    actual = json.loads(text) if status == 200 else {"error": json.loads(text)["error"]["code"]}
    assert compact(actual) == compact(expected)
