"""Checks that each installation method can compile the support example outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from server_process import ROOT

pytestmark = pytest.mark.long

# The three builds share a target directory. They skip optimization, which takes half an hour.
BUILD_ENV = os.environ | {
    "CARGO_TARGET_DIR": str(ROOT / ".slow/target"),
    "MATURIN_PEP517_ARGS": "--profile dev",
}
COMPILE_ARGUMENTS = ["compile", "support/prompt.yaml", "--inputs=support/inputs.yaml", "--json"]
COMPILE_SCRIPT = """import cuecard, json
print(json.dumps(cuecard.load('support/prompt.yaml').compile('support/inputs.yaml').to_dict()))"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def install_in_venv(directory, *packages):
    run(sys.executable, "-m", "venv", directory / "venv")
    run(directory / "venv/bin/pip", "install", "--quiet", *packages, env=BUILD_ENV)
    return directory / "venv/bin"


def assert_compiles_the_example(directory, *command):
    shutil.copytree(ROOT / "examples/support", directory / "support", dirs_exist_ok=True)
    assert 7400 <= json.loads(run(*command, cwd=directory))["manifest"]["tokens"]["used"] <= 7500


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--wheel-dir",
        directory,
        ROOT,
        env=BUILD_ENV,
    )
    (built,) = directory.glob("cuecard-*-cp310-abi3-*.whl")
    return built


def test_the_wheel_installs_the_command_and_the_package(wheel, tmp_path):
    bin_dir = install_in_venv(tmp_path, wheel)
    assert_compiles_the_example(tmp_path, bin_dir / "cuecard", *COMPILE_ARGUMENTS)
    assert_compiles_the_example(tmp_path, bin_dir / "python", "-c", COMPILE_SCRIPT)


def test_pip_installs_from_git(tmp_path):
    bin_dir = install_in_venv(tmp_path, f"git+{ROOT.as_uri()}")
    assert_compiles_the_example(tmp_path, bin_dir / "python", "-c", COMPILE_SCRIPT)


def test_cargo_installs_from_git(tmp_path):
    flags = ["--git", ROOT.as_uri(), "--root", tmp_path, "--debug", "--locked", "cuecard-cli"]
    run("cargo", "install", "--quiet", *flags, cwd=tmp_path, env=BUILD_ENV)
    assert_compiles_the_example(tmp_path, tmp_path / "bin/cuecard", *COMPILE_ARGUMENTS)


def test_the_ray_example_processes_every_ticket(wheel, tmp_path, provider):
    tickets = [f"Ticket {number}" for number in range(120)]
    (tmp_path / "tickets.csv").write_text("\n".join(["ticket", *tickets]))
    env = os.environ | {
        "OPENAI_BASE_URL": provider.url,
        "CUECARD_STORE": str(tmp_path / "store.db"),
        # Ray runs as a single node on loopback, without usage reporting.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    (tmp_path / "cuecard.yaml").write_text("providers: {openai: {detect_cuts: false}}")
    python = install_in_venv(tmp_path, wheel, "ray==2.61.0") / "python"
    stdout = run(python, ROOT / "examples/ray/classify.py", "tickets.csv", cwd=tmp_path, env=env)
    assert stdout.splitlines() == tickets
