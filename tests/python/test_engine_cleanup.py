"""Checks that an engine is freed with its last reference, without losing call records."""

import subprocess
import sys
import weakref
from pathlib import Path

import cuecard
from server_process import wait_until


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


def test_dropped_engines_close_their_stores(project):
    before = open_files()
    for tenant in range(20):
        engine = cuecard.Engine(near=project, store=project / f"{tenant}.db")
        engine.publish(engine.build("p", system_prompt="Hi"), author="tests")
    del engine
    # The async runtime opens one pair of sockets for the whole process.
    wait_until(5, lambda: open_files() <= before + 2)


def test_a_prompt_keeps_its_engine_and_equal_engines_are_shared(project):
    prompt = cuecard.Engine(near=project).build("p", system_prompt="Hi")
    shared = weakref.ref(cuecard.Engine(near=project)._shared)
    assert shared() is prompt._engine._shared
    del prompt
    assert shared() is None


def test_load_keeps_its_engine_for_the_next_call(project):
    path = project / "p.yaml"
    path.write_text("system_prompt: Hi")
    shared = weakref.ref(cuecard.load(path)._engine._shared)
    assert shared() is cuecard.load(path)._engine._shared


def test_an_engine_dropped_just_before_exit_writes_its_call_records(project):
    script = "import cuecard\ncuecard.Engine().build('p', system_prompt='Hi').run({'input': 'Hi'})"
    subprocess.run([sys.executable, "-c", script], cwd=project, check=True)
    assert len(list(cuecard.Engine(near=project).calls())) == 1
