"""Two replicas on one PostgreSQL."""

import contextlib
import http.client
import itertools
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from server_process import Replica, within

POSTGRES = os.environ.get("CUECARD_TEST_POSTGRES")
pytestmark = pytest.mark.skipif(not POSTGRES, reason="run under scripts/with-postgres")


@contextlib.contextmanager
def database_away():
    control = os.environ["CUECARD_TEST_POSTGRES_CONTROL"]
    subprocess.run([control, "stop"], check=True)
    try:
        yield
    finally:
        subprocess.run([control, "start"], check=True)


@pytest.fixture
def replicas(project):
    schema = f"test_{time.monotonic_ns()}"
    subprocess.run(
        ["psql", "-q", f"{POSTGRES}/postgres", "-c", f"CREATE SCHEMA {schema}"], check=True
    )
    env = {
        "CUECARD_STORE": f"{POSTGRES}/postgres?options=-csearch_path%3D{schema}",
        "CUECARD_ADMIN_KEY": "one-for-both",
    }
    with Replica(project, env=env) as first, Replica(project, env=env) as second:
        first.publish("p", system_prompt="One.")
        first.publish("p", labels=[], system_prompt="Two.")
        yield first, second


def version(replica, **extra):
    return replica.chat("p", **extra)["cuecard"]["prompt"]["version"]


def test_a_promotion_reaches_both_within_a_second_and_a_unit_has_one_arm(replicas):
    assert [version(one) for one in replicas] == ["1", "1"]
    replicas[0].ok("PUT /v1/prompts/p/labels/production", {"version": "2"})
    within(1, lambda: [version(one) for one in replicas] == ["2", "2"])

    replicas[1].ok(
        "POST /v1/experiments", {"id": "t", "arms": {"a": "p@1", "b": "p@2"}, "policy": "thompson"}
    )
    with ThreadPoolExecutor(8) as pool:
        asked = itertools.product(range(40), replicas)
        arms = list(
            pool.map(lambda one: one[1].chat("p", unit=f"u{one[0]}")["cuecard"]["arm"], asked)
        )
    assert arms[::2] == arms[1::2] and set(arms) == {"a", "b"}


def test_while_the_database_is_away_they_serve_refuse_writes_and_then_recover(replicas):
    first, _ = replicas
    first.ok("POST /v1/experiments", {"id": "t1", "arms": {"a": "p@1", "b": "p@2"}})
    assert (version(first), version(first, unit="s1")) == ("1", "1")
    with database_away():
        within(3, lambda: first.ok("GET /healthz")["store"] == "away")
        start = time.monotonic()
        reply = first.chat("p")
        assert [version(first, unit=unit) for unit in ["s1", "s2"]] == ["1", "2"]
        assert time.monotonic() - start < 1
        assert first.refusal("POST /v1/feedback", {"call": reply["id"], "value": 1}) == (
            503,
            "store-failed",
        )
    within(15, lambda: first.ok("GET /healthz")["store"] == "ok")
    within(15, lambda: replicas[1].raw(f"GET /v1/calls/{reply['id']}")[0] == 200)


def test_no_acknowledged_feedback_is_lost_with_a_replica_and_the_database(replicas):
    replicas[0].ok("POST /v1/experiments", {"id": "t", "arms": {"a": "p@1", "b": "p@2"}})
    acknowledged, units, is_over = [], itertools.count(), threading.Event()

    def work():
        while not is_over.is_set():
            unit = next(units)
            with contextlib.suppress(OSError, AssertionError, http.client.HTTPException):
                reply = replicas[unit % 2].chat("p", unit=f"u{unit}")
                # At once, so that it often arrives before the call's record.
                receipt = replicas[unit // 2 % 2].ok(
                    "POST /v1/feedback", {"call": reply["id"], "value": 1}
                )
                acknowledged.append((reply["id"], receipt["experiments"], reply["cuecard"]["arm"]))

    def more(count):
        before = len(acknowledged)
        within(40, lambda: len(acknowledged) > before + count)

    with ThreadPoolExecutor(6) as pool:
        workers = [pool.submit(work) for _ in range(6)]
        try:
            more(100)
            replicas[0].process.kill()
            more(30)
            with database_away():
                time.sleep(0.5)
            more(50)
        finally:
            is_over.set()
    assert [worker.result() for worker in workers] == [None] * 6
    for id, experiments, arm in acknowledged:
        assert len(replicas[1].ok(f"GET /v1/feedback?call={id}")["feedback"]) == 1
        assert experiments == (["t"] if arm else [])
    counted = sum(arm["units"] for arm in replicas[1].ok("GET /v1/experiments/t")["arms"])
    assert counted >= sum(bool(experiments) for _, experiments, _ in acknowledged) > 150


def test_feedback_on_a_unit_is_taken_before_the_other_replica_has_written_its_call(replicas):
    for unit in ["n1", "n2", "n3"]:
        replicas[0].chat("p", unit=unit)
        replicas[1].ok("POST /v1/feedback", {"unit": unit, "value": 1})
    stranger = {"unit": "n4", "value": 1}
    assert replicas[1].refusal("POST /v1/feedback", stranger) == (404, "unknown-unit")
