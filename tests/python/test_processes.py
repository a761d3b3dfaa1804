"""Tests the Python package with threads, signals, pickling and forking."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cuecard
from server_process import wait_until


def run_prompt(prompt, text):
    return prompt.run({"input": text}, unit=text)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_prompt_works_in_worker_processes_and_every_call_is_recorded(project, method):
    engine = cuecard.Engine(near=project)
    engine.publish(engine.build("p", system_prompt="Repeat it."), label="production")
    prompt = engine.load("p")
    texts = [f"text {number}" for number in range(20)]
    run_prompt(prompt, "first")
    pool = multiprocessing.get_context(method).Pool(3)
    responses = pool.starmap(run_prompt, [(prompt, text) for text in texts])
    pool.close()
    pool.join()
    assert [response.text for response in responses] == texts
    assert len(list(engine.calls())) == 21


def test_a_pickled_prompt_does_not_need_its_source_files(project):
    for name, text in {
        "p.yaml": "inputs: {rows: files}\nsections: [{use: part.txt}, {from: rows}]",
        "part.txt": "Hello",
        "r.csv": "a\n1\n",
    }.items():
        (project / name).write_text(text)
    with (project / "r.csv").open("rb") as rows:
        prompt = cuecard.load(project / "p.yaml").bind({"rows": rows})
    pickled = pickle.dumps(prompt)
    expected = prompt.compile().to_dict()
    for path in list(project.iterdir()):
        path.unlink()
    assert pickle.loads(pickled).compile().to_dict() == expected
    with pytest.raises(cuecard.RefusedError) as raised:
        prompt.compile(window=1)
    assert pickle.loads(pickle.dumps(raised.value)).code == raised.value.code


def test_compiling_releases_the_gil(project):
    prompt = cuecard.Engine(near=project).build("p", system_prompt="Hi", model="gpt-4.1")
    inputs = {"input": " ".join(f"word {number}" for number in range(200_000))}
    with ThreadPoolExecutor() as pool:
        compiling = pool.submit(prompt.compile, inputs)
        ticks = 0
        while not compiling.done():
            time.sleep(0.001)
            ticks += 1
    assert compiling.result().manifest["tokens"]["used"] > 200_000 and ticks > 10


@pytest.mark.parametrize(
    "work",
    [
        "prompt.run(slow)",
        "list(prompt.stream(slow))",
        "cuecard.Engine().evaluate({'cases': [{'inputs': slow, 'expected': 'x'}]}, prompt)",
        "import sys, cuecard.__main__ as m\n"
        "sys.argv[1:] = ['run', 'p.yaml', '--set=input=sleep 60']; m.main()",
    ],
)
def test_ctrl_c_interrupts_a_call(project, provider, work):
    (project / "p.yaml").write_text("system_prompt: Repeat it.")
    script = (
        f"import cuecard\nprompt, slow = cuecard.load('p.yaml'), {{'input': 'sleep 60'}}\n{work}"
    )
    install_handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen(
        [sys.executable, "-c", install_handler + script], cwd=project, stderr=subprocess.PIPE
    ) as child:
        wait_until(20, lambda: provider.bodies)
        child.send_signal(signal.SIGINT)
        assert child.wait(5) == (130 if "main()" in work else -signal.SIGINT)
    if work.startswith(("prompt.run(", "import")):
        assert next(cuecard.Engine(near=project).calls())["error"] == "cancelled"


def test_the_package_installs_the_command():
    command = Path(sys.executable).parent / "cuecard"
    completed = subprocess.run(
        [command, "count", "--model=gpt-4o"], input="Hello", capture_output=True, text=True
    )
    assert (completed.returncode, completed.stdout) == (0, "1\n")
    assert subprocess.run([command, "nonsense"], capture_output=True).returncode == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works_while_another_thread_uses_the_store(project):
    engine = cuecard.Engine(near=project)
    stop = threading.Event()
    engine.publish(engine.build("p", system_prompt="Help."), label="production")
    prompt = engine.load("p")

    def work():
        engine.feedback(prompt.run({"input": "Hi"}).id, 1)
        engine.flush()

    def keep_working():
        while not stop.is_set():
            work()

    background = threading.Thread(target=keep_working)
    background.start()
    try:
        for _ in range(15):
            child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
            child.start()
            child.join(10)
            assert child.exitcode == 0 and background.is_alive()
    finally:
        stop.set()
        background.join()
