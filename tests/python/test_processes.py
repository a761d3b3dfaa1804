"""Threads, signals, pickling and forking."""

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
from server_process import within


def answer(prompt, text):
    return prompt.run({"input": text}, unit=text)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_prompt_that_has_run_serves_other_processes_and_no_record_is_lost(project, method):
    engine = cuecard.Engine(near=project)
    engine.publish(engine.build("p", system_prompt="Repeat it."), label="production")
    prompt, texts = engine.load("p"), [f"text {number}" for number in range(20)]
    answer(prompt, "first")
    pool = multiprocessing.get_context(method).Pool(3)
    replies = pool.starmap(answer, [(prompt, text) for text in texts])
    pool.close()
    pool.join()
    assert [reply.text for reply in replies] == texts
    assert len(list(engine.calls())) == 21


def test_a_pickle_needs_none_of_the_files(project):
    for name, text in {
        "p.yaml": "inputs: {rows: files}\nsections: [{use: part.txt}, {from: rows}]",
        "part.txt": "Hello",
        "r.csv": "a\n1\n",
    }.items():
        (project / name).write_text(text)
    with (project / "r.csv").open("rb") as rows:
        prompt = cuecard.load(project / "p.yaml").bind({"rows": rows})
    pickled, expected = pickle.dumps(prompt), prompt.compile().to_dict()
    for path in list(project.iterdir()):
        path.unlink()
    assert pickle.loads(pickled).compile().to_dict() == expected
    with pytest.raises(cuecard.RefusedError) as refused:
        prompt.compile(window=1)
    assert pickle.loads(pickle.dumps(refused.value)).code == refused.value.code


def test_other_threads_go_on_while_it_compiles(project):
    prompt = cuecard.Engine(near=project).build("p", system_prompt="Hi", model="gpt-4.1")
    inputs = {"input": " ".join(f"word {number}" for number in range(200_000))}
    with ThreadPoolExecutor() as pool:
        compiling, turns = pool.submit(prompt.compile, inputs), 0
        while not compiling.done():
            time.sleep(0.001)
            turns += 1
    assert compiling.result().manifest["tokens"]["used"] > 200_000 and turns > 10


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
def test_ctrl_c_is_honoured(project, provider, work):
    (project / "p.yaml").write_text("system_prompt: Repeat it.")
    script = (
        f"import cuecard\nprompt, slow = cuecard.load('p.yaml'), {{'input': 'sleep 60'}}\n{work}"
    )
    handled = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen(
        [sys.executable, "-c", handled + script], cwd=project, stderr=subprocess.PIPE
    ) as child:
        within(20, lambda: provider.bodies)
        child.send_signal(signal.SIGINT)
        assert child.wait(5) == (130 if "main()" in work else -signal.SIGINT)
    if work.startswith(("prompt.run(", "import")):
        assert next(cuecard.Engine(near=project).calls())["error"] == "cancelled"


def test_the_package_installs_the_command():
    command = Path(sys.executable).parent / "cuecard"
    ran = subprocess.run(
        [command, "count", "--model=gpt-4o"], input="Hello", capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout) == (0, "1\n")
    assert subprocess.run([command, "nonsense"], capture_output=True).returncode == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_works_though_another_thread_was_using_the_store(project):
    engine, stop = cuecard.Engine(near=project), threading.Event()
    engine.publish(engine.build("p", system_prompt="Help."), label="production")
    prompt = engine.load("p")

    def work():
        engine.feedback(prompt.run({"input": "Hi"}).id, 1)
        engine.flush()

    def keep_working():
        while not stop.is_set():
            work()

    beside = threading.Thread(target=keep_working)
    beside.start()
    try:
        for _ in range(15):
            child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
            child.start()
            child.join(10)
            assert child.exitcode == 0 and beside.is_alive()
    finally:
        stop.set()
        beside.join()
