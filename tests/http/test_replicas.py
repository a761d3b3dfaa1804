"""Tests two server replicas that share one PostgreSQL database."""

import contextlib
import http.client
import itertools
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from server_process import ServerProcess, wait_until

POSTGRES = os.environ.get("CUECARD_TEST_POSTGRES")
pytestmark = pytest.mark.skipif(not POSTGRES, reason="run under scripts/with-postgres")


@contextlib.contextmanager
def database_stopped():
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
    with ServerProcess(project, env=env) as first, ServerProcess(project, env=env) as second:
        first.publish("p", system_prompt="One.")
        first.publish("p", labels=[], system_prompt="Two.")
        yield first, second


def served_version(replica, **extra):
    return replica.chat("p", **extra)["cuecard"]["prompt"]["version"]


def test_replicas_agree_on_promotions_within_a_second_and_on_variant_assignments(replicas):
    assert [served_version(replica) for replica in replicas] == ["1", "1"]
    replicas[0].ok("PUT /v1/prompts/p/labels/production", {"version": "2"})
    wait_until(1, lambda: [served_version(replica) for replica in replicas] == ["2", "2"])

    replicas[1].ok(
        "POST /v1/experiments", {"id": "t", "arms": {"a": "p@1", "b": "p@2"}, "policy": "thompson"}
    )

    def assigned_variant(request):
        number, replica = request
        return replica.chat("p", unit=f"u{number}")["cuecard"]["arm"]

    with ThreadPoolExecutor(8) as pool:
        requests = itertools.product(range(40), replicas)
        arms = list(pool.map(assigned_variant, requests))
    assert arms[::2] == arms[1::2] and set(arms) == {"a", "b"}


def call_until(deadline, replica, key=None):
    """Calls `replica` until `deadline` or until it is gone. Returns the time of each success."""
    body = {"model": "p", "messages": [{"role": "user", "content": "Hi"}]}
    successes = []
    with contextlib.suppress(OSError, http.client.HTTPException):
        while time.monotonic() < deadline:
            if replica.request("POST /v1/chat/completions", body, key)[0] == 200:
                successes.append(time.monotonic())
    return successes


def test_usage_equals_the_call_records_after_a_replica_is_killed_under_load(replicas):
    first, second = replicas
    deadline = time.monotonic() + 4
    threading.Timer(2, second.process.kill).start()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda replica: call_until(deadline, replica), replicas * 3))
    (usage,) = first.ok("GET /v1/usage")["rows"]
    calls = first.command("calls", "--limit", "1000000")["calls"]
    assert usage["calls"] == len(calls) > 50
    assert usage["prompt_tokens"] == sum(call["usage"]["prompt_tokens"] for call in calls)


def test_replicas_overshoot_a_rate_limit_only_by_their_latest_requests(replicas):
    limit = 100
    key = replicas[0].ok("POST /v1/keys", {"name": "web", "rpm": limit})["key"]
    wait_until(2, lambda: replicas[1].request("GET /metrics", key=key)[0] == 200)
    deadline = time.monotonic() + 4
    with ThreadPoolExecutor(2) as pool:
        each = list(pool.map(lambda replica: call_until(deadline, replica, key), replicas))
    successes = sorted(itertools.chain(*each))
    assert len(successes) >= limit and all(len(own) <= limit for own in each)
    # The documented half second, and as much again for a busy machine.
    assert successes[-1] - successes[limit - 1] < 1


def test_a_replica_serves_prompts_and_rejects_writes_during_a_database_outage(replicas):
    first, _ = replicas
    first.ok("POST /v1/experiments", {"id": "t1", "arms": {"a": "p@1", "b": "p@2"}})
    assert (served_version(first), served_version(first, unit="s1")) == ("1", "1")
    with database_stopped():
        wait_until(3, lambda: first.ok("GET /healthz")["store"] == "away")
        start = time.monotonic()
        response = first.chat("p")
        assert [served_version(first, unit=unit) for unit in ["s1", "s2"]] == ["1", "2"]
        assert time.monotonic() - start < 1
        assert first.error("POST /v1/feedback", {"call": response["id"], "value": 1}) == (
            503,
            "store-failed",
        )
    wait_until(15, lambda: first.ok("GET /healthz")["store"] == "ok")
    wait_until(15, lambda: replicas[1].request(f"GET /v1/calls/{response['id']}")[0] == 200)


def test_acknowledged_feedback_survives_a_replica_crash_and_a_database_outage(replicas):
    replicas[0].ok("POST /v1/experiments", {"id": "t", "arms": {"a": "p@1", "b": "p@2"}})
    acknowledged = []
    units = itertools.count()
    stop = threading.Event()

    def send_feedback():
        while not stop.is_set():
            unit = next(units)
            with contextlib.suppress(OSError, AssertionError, http.client.HTTPException):
                response = replicas[unit % 2].chat("p", unit=f"u{unit}")
                # Feedback is sent immediately, so it often arrives before the call is recorded.
                receipt = replicas[unit // 2 % 2].ok(
                    "POST /v1/feedback", {"call": response["id"], "value": 1}
                )
                acknowledged.append(
                    (response["id"], receipt["experiments"], response["cuecard"]["arm"])
                )

    def counted_feedback():
        return sum(bool(experiments) for _, experiments, _ in acknowledged)

    def wait_for_more_feedback(count):
        before = counted_feedback()
        wait_until(40, lambda: counted_feedback() > before + count)

    with ThreadPoolExecutor(6) as pool:
        workers = [pool.submit(send_feedback) for _ in range(6)]
        try:
            wait_for_more_feedback(100)
            replicas[0].process.kill()
            wait_for_more_feedback(30)
            with database_stopped():
                time.sleep(0.5)
            wait_for_more_feedback(50)
        finally:
            stop.set()
    assert [worker.result() for worker in workers] == [None] * 6
    for id, experiments, arm in acknowledged:
        assert len(replicas[1].ok(f"GET /v1/feedback?call={id}")["feedback"]) == 1
        assert experiments == (["t"] if arm else [])
    counted = sum(arm["units"] for arm in replicas[1].ok("GET /v1/experiments/t")["arms"])
    assert counted >= counted_feedback() > 150


def test_feedback_is_accepted_before_the_other_replica_has_recorded_the_call(replicas):
    for unit in ["n1", "n2", "n3"]:
        replicas[0].chat("p", unit=unit)
        replicas[1].ok("POST /v1/feedback", {"unit": unit, "value": 1})
    unknown_unit = {"unit": "n4", "value": 1}
    assert replicas[1].error("POST /v1/feedback", unknown_unit) == (404, "unknown-unit")
