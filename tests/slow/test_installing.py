"""Each way of installing runs the main job, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from server_process import ROOT

pytestmark = pytest.mark.long

# The three builds share what they can, and are not optimised, which would take half an hour.
BUILDING = os.environ | {
    "CARGO_TARGET_DIR": str(ROOT / ".slow/target"),
    "MATURIN_PEP517_ARGS": "--profile dev",
}
JOB = ["compile", "support/prompt.yaml", "--inputs=support/inputs.yaml", "--json"]
IN_PYTHON = """import cuecard, json
print(json.dumps(cuecard.load('support/prompt.yaml').compile('support/inputs.yaml').to_dict()))"""


def run(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **more).stdout


def environment(folder, *packages):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", *packages, env=BUILDING)
    return folder / "venv/bin"


def assert_runs_the_main_job(folder, *command):
    shutil.copytree(ROOT / "examples/support", folder / "support", dirs_exist_ok=True)
    assert 7400 <= json.loads(run(*command, cwd=folder))["manifest"]["tokens"]["used"] <= 7500


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", folder, ROOT, env=BUILDING)
    (built,) = folder.glob("cuecard-*-cp310-abi3-*.whl")
    return built


def test_the_wheel(wheel, tmp_path):
    programs = environment(tmp_path, wheel)
    assert_runs_the_main_job(tmp_path, programs / "cuecard", *JOB)
    assert_runs_the_main_job(tmp_path, programs / "python", "-c", IN_PYTHON)


def test_pip_from_git(tmp_path):
    programs = environment(tmp_path, f"git+{ROOT.as_uri()}")
    assert_runs_the_main_job(tmp_path, programs / "python", "-c", IN_PYTHON)


def test_cargo_from_git(tmp_path):
    flags = ["--git", ROOT.as_uri(), "--root", tmp_path, "--debug", "--locked", "cuecard-cli"]
    run("cargo", "install", "--quiet", *flags, cwd=tmp_path, env=BUILDING)
    assert_runs_the_main_job(tmp_path, tmp_path / "bin/cuecard", *JOB)


def test_the_example_on_ray(wheel, tmp_path, provider):
    tickets = [f"Ticket {number}" for number in range(120)]
    (tmp_path / "tickets.csv").write_text("\n".join(["ticket", *tickets]))
    env = os.environ | {
        "OPENAI_BASE_URL": provider.url,
        "CUECARD_STORE": str(tmp_path / "store.db"),
        # One node that keeps to loopback, and reports to no one.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    (tmp_path / "cuecard.yaml").write_text("providers: {openai: {detect_cuts: false}}")
    python = environment(tmp_path, wheel, "ray==2.61.0") / "python"
    printed = run(python, ROOT / "examples/ray/classify.py", "tickets.csv", cwd=tmp_path, env=env)
    assert printed.splitlines() == tickets
