"""Codex CLI and Claude Code read and edit a file through the gateway, and change only one word."""

import re
import subprocess
from pathlib import Path

import pytest
from notes import MODELS, NOTE, assert_nothing_leaked

from scripted_provider import Reply

PROGRAMS = Path(__file__).parent / "node_modules/.bin"
TASK = "Rename API_KEY to TOKEN in settings.py."
ORIGINAL = f"# start\n{NOTE}\n# end\n"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "repository/settings.py"
    path.parent.mkdir()
    path.write_text(ORIGINAL, encoding="utf-8")
    return path


def run_and_check(command, env, file, provider):
    completed = subprocess.run(
        command, cwd=file.parent, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=90
    )
    assert b"Renamed." in completed.stdout, completed.stderr.decode()
    assert file.read_bytes() == ORIGINAL.replace("API_KEY", "TOKEN").encode()
    assert_nothing_leaked(provider)


def seen_text(result):
    """Returns the file's text as the model saw it, without any line numbers."""
    unnumbered = re.sub(r"(?m)^ *\d+[\t→]", "", result)
    return re.search(r"(?s)# start\n.*# end", unnumbered)[0]


@pytest.mark.parametrize("model", MODELS)
def test_codex_rewrites_a_file_exactly(gateway, scripted, offline_env, file, model):
    def script(request):
        results = request.tool_results
        if not results:
            return Reply(call=("exec_command", {"cmd": "cat settings.py"}), reasoning="Read it.")
        if len(results) > 1:
            return Reply("Renamed.")
        edited = seen_text(results[0]).replace("API_KEY", "TOKEN")
        lines = "".join(f"+{line}\n" for line in edited.split("\n"))
        patch = f"*** Begin Patch\n*** Add File: settings.py\n{lines}*** End Patch\n"
        if "apply_patch" not in request.tool_names:
            return Reply(call=("exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}EOF"}))
        # The gateway presents this custom tool as a function to providers of other protocols.
        is_custom = request.path.endswith("/responses")
        return Reply(call=("apply_patch", patch if is_custom else {"input": patch}))

    scripted.script = script
    provider = f'{{name="cuecard", base_url="{gateway.url}/v1", env_key="CUECARD_KEY"}}'
    settings = [
        f"model_providers.cuecard={provider}",
        "model_provider=cuecard",
        "analytics.enabled=false",
        "feedback.enabled=false",
        "check_for_update_on_startup=false",
        "features.plugins=false",
    ]
    command = [PROGRAMS / "codex", "exec", "--skip-git-repo-check", f"--model={model}"]
    # Codex's sandbox needs kernel features that containers often lack.
    # It runs only the commands of the script above.
    command += ["--sandbox=danger-full-access", *(f"--config={each}" for each in settings), TASK]
    run_and_check(command, offline_env | {"CUECARD_KEY": gateway.key}, file, scripted)


@pytest.mark.parametrize("model", MODELS)
def test_claude_code_edits_a_file_exactly(gateway, scripted, offline_env, file, model):
    def script(request):
        results = request.tool_results
        if "Edit" not in request.tool_names or len(results) > 1:
            return Reply("Renamed.")
        if not results:
            return Reply(call=("Read", {"file_path": str(file)}), reasoning="Read it.")
        seen = seen_text(results[0])
        edit = {"old_string": seen, "new_string": seen.replace("API_KEY", "TOKEN")}
        return Reply(call=("Edit", {"file_path": str(file), **edit}))

    scripted.script = script
    env = offline_env | {
        "ANTHROPIC_BASE_URL": gateway.url,
        "ANTHROPIC_API_KEY": gateway.key,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    command = [PROGRAMS / "claude", "--print", TASK, f"--model={model}", "--allowedTools=Read,Edit"]
    run_and_check(command, env, file, scripted)
