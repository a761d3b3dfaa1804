"""Tests batches, from the command line and from Python."""

import csv
import json
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest

import cuecard
from server_process import BINARY, wait_until

PROMPT = {"inputs": {"ticket": "text"}, "sections": [{"text": "{{ ticket }}"}]}


def ticket_of(body):
    return re.search(r">\n(.*)\n</data", body["messages"][-1]["content"], re.DOTALL)[1]


@pytest.fixture
def prompt(model):
    model.respond = ticket_of
    Path("p.yaml").write_text(json.dumps(PROMPT))
    return cuecard.load("p.yaml")


def write_tickets(count):
    Path("in.csv").write_text("id,Ticket\n" + "".join(f"T{n},t{n}\n" for n in range(count)))


def batch(*flags, rows="in.csv"):
    done = subprocess.run([BINARY, "batch", "p.yaml", rows, "--json", *flags], capture_output=True)
    return done.returncode, json.loads(done.stdout)


def entries(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file) if name.endswith(".csv") else map(json.loads, file))


def sent(model):
    """Returns the tickets that were sent since the last call."""
    tickets = sorted(map(ticket_of, model.bodies))
    model.bodies.clear()
    return tickets


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_failed_row_does_not_stop_the_others_and_is_all_that_is_sent_again(prompt, model, output):
    write_tickets(40)
    model.respond = lambda body: {"t3": 400, "t30": ""}.get(ticket_of(body), ticket_of(body))
    code, summary = batch("-o", output)
    assert (code, summary["succeeded"], summary["failed"], len(sent(model))) == (1, 38, 2, 40)
    assert [int(entry["row"]) for entry in entries(output) if entry.get("error")] == [4, 31]

    model.respond = ticket_of
    code, summary = batch("-o", output)
    assert (code, summary["skipped"], sent(model)) == (0, 38, ["t3", "t30"])
    assert [entry["text"] for entry in entries(output)] == [f"t{n}" for n in range(40)]

    assert not Path(f"{output}.earlier-1").exists()

    # An edited row is sent, one that has only moved is not, and the other results are not lost.
    Path("in.csv").write_text("id,Ticket\nT1,t1\nT0,new\n")
    assert batch("-o", output, "--no-cache")[1]["cost"] == pytest.approx(0.001) and sent(model) == [
        "new"
    ]
    assert [entry["text"] for entry in entries(output)] == ["t1", "new"]
    assert [int(entry["row"]) for entry in entries(output)] == [1, 2]
    write_tickets(40)
    assert batch("-o", output, "--no-cache")[1]["skipped"] == 40


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_killed_batch_sends_no_finished_row_again(prompt, model, output):
    write_tickets(300)
    released = threading.Event()
    stuck = {"t100", "t200"}
    model.respond = lambda body: (ticket_of(body) in stuck and released.wait(30), ticket_of(body))[
        1
    ]
    with subprocess.Popen([BINARY, "batch", "p.yaml", "in.csv", "-o", output]) as process:
        wait_until(60, lambda: len(model.bodies) == 300)
        time.sleep(1)
        assert "another batch" in batch("-o", output)[1]["error"]["message"]
        process.kill()
    released.set()
    assert len(entries(output)) == 100 and len(sent(model)) == 300
    # The process may also die in the middle of a line.
    Path(output).write_bytes(Path(output).read_bytes()[:-9])
    assert batch("-o", output)[0] == 0 and sent(model) == sorted(stuck)
    assert [entry["text"] for entry in entries(output)] == [f"t{n}" for n in range(300)]


def test_max_cost_stops_in_time_and_a_dry_run_sends_nothing(prompt, model):
    write_tickets(50)
    code, summary = batch("-o", "out.jsonl", "--max-cost=0.0205")
    assert (code, summary["stopped"]["code"], len(sent(model))) == (1, "max-cost", 20)
    code, summary = batch("-o", "out.jsonl", "--dry-run", "--reserve=100")
    assert (code, summary["estimate"]["max_completion_tokens"]) == (0, 5000)
    estimate = batch("-o", "out.jsonl", "--dry-run")[1]["estimate"]
    assert estimate["requests"] == 30 and 0 < estimate["min_cost"] < estimate["max_cost"]
    assert (
        batch("-o", "o.csv", "--max-cost=1", "--model=own/free")[1]["error"]["code"] == "no-price"
    )
    assert sent(model) == [] and len(entries("out.jsonl")) == 20


def test_a_rejected_key_stops_the_batch_and_keeps_the_earlier_results(prompt, model):
    write_tickets(200)
    batch("-o", "out.jsonl")
    model.respond = lambda _: 401
    summary = batch("-o", "out.jsonl", "--window=5000", "--no-cache")[1]
    assert summary["stopped"]["code"] == "provider-key" and summary["unsent"] > 100
    assert entries("out.jsonl.earlier-1")[199]["text"] == "t199"


def test_a_batch_backs_off_until_the_provider_accepts_its_requests(prompt, model):
    slots = threading.Semaphore(2)

    def respond(body):
        if not slots.acquire(blocking=False):
            return 429
        time.sleep(0.01)
        slots.release()
        return ticket_of(body)

    model.respond = respond
    result = prompt.batch({"ticket": f"t{n}"} for n in range(150))
    assert result.failed == 0 and len(model.bodies) < 300


def test_mistakes_are_found_before_the_first_call(prompt, model):
    write_tickets(3)
    Path("wrong.csv").write_text("id,message\n1,Hello\n")
    Path("broken.jsonl").write_text('{"ticket": "a"}\n{"ticket": \n')
    Path("notes.csv").write_text("my,notes\n")
    Path("notes.jsonl").write_text('{"mine": 1}\n')
    for rows, output, cause in [
        ("wrong.csv", "o.csv", "no column for the input `ticket`"),
        ("broken.jsonl", "o.csv", "line 2"),
        ("in.csv", "o.xlsx", ".jsonl or .csv"),
        ("in.csv", "in.csv", "must not be the file of rows"),
        ("in.csv", "notes.csv", "not the output of a batch"),
        ("in.csv", "notes.jsonl", "not the output of a batch"),
    ]:
        assert cause in batch("-o", output, rows=rows)[1]["error"]["message"]
    assert sent(model) == [] and Path("notes.csv").read_text() == "my,notes\n"


def test_a_csv_output_keeps_text_as_text_and_has_a_column_for_each_field(model):
    prompt = cuecard.build(
        "p",
        inputs={"text": "text"},
        sections=[{"text": "{{ text }}"}],
        output_format={"schema": {"team": "string"}},
    )
    model.respond = lambda body: json.dumps({"team": ticket_of(body)})
    result = prompt.batch([{"text": "=1+1"}, {"text": "账单\n第二行"}], "out.csv")
    cells = [(entry["inputs.text"], entry["output.team"]) for entry in entries("out.csv")]
    assert cells == [("'=1+1", "'=1+1"), ("账单\n第二行", "账单\n第二行")]
    assert (result[1].output, result[0].error, result[-1].row) == (
        {"team": "账单\n第二行"},
        None,
        2,
    )


def test_python_gets_the_entries_of_a_bound_prompt_in_order(model):
    sections = [{"text": "{{ tone }} {{ n }}"}]
    prompt = cuecard.build("p", inputs={"tone": "string", "n": "number"}, sections=sections)
    model.respond = lambda body: body["messages"][-1]["content"]
    result = prompt.bind({"tone": "Hi"}).batch([{"n": 1}, {"n": "x"}, {"n": 3, "tone": "Yo"}])
    assert [entry.text for entry in result] == ["Hi 1", None, "Yo 3"]
    assert (len(result), result.failed, result[1].error["code"]) == (3, 1, "input-type")
    assert result[0]["inputs"] == {"n": 1} and result.cost == pytest.approx(0.002)
    assert list(prompt.batch([])) == []


def test_max_cost_counts_a_large_row_before_it_is_sent(prompt, model):
    result = prompt.batch([{"ticket": "word " * 20_000}], max_cost=0.005)
    assert (result.stopped["code"], sent(model)) == ("max-cost", [])


def test_repairing_one_row_or_changing_a_file_sends_only_that_row(model):
    inputs = {"id": "string", "notes": "files"}
    prompt = cuecard.build("p", inputs=inputs, sections=[{"text": "{{ id }}"}, {"from": "notes"}])
    for name in "abc":
        Path(name).mkdir()
        Path(name, "note.txt").write_text("Late.")
    Path("in.csv").write_text("id,notes\n1,a\n2,b\n3,4,c\n")
    assert prompt.batch("in.csv", "out.csv").failed == 1
    Path("in.csv").write_text('id,notes\n1,a\n2,b\n"3,4",c\n')
    Path("b/note.txt").write_text("Very late.")
    result = prompt.batch("in.csv", "out.csv", fresh=True)
    assert (result.skipped, result.succeeded) == (1, 2)
