"""Tests the REST API: authentication, limits, the registry and the OpenAPI document."""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from server_process import ServerProcess, wait_until

FILES = {"inputs": {"rows": "files"}, "sections": [{"from": "rows"}]}


def test_the_first_start_prints_a_key_that_is_stored_hashed_and_can_be_revoked(project):
    with ServerProcess(project) as first, ServerProcess(project) as second:
        assert first.url.startswith("http://127.0.0.1:") and second.first_key is None
        assert second.error("GET /v1/models", key="wrong") == (401, "unauthorized")
        assert second.request("GET /metrics", key="wrong")[0] == 401
        assert second.ok("GET /healthz", key="wrong") == {"status": "ok", "store": "ok"}
        second.ok("GET /v1/log", key=first.key)
        assert not any(
            first.key.encode() in path.read_bytes() for path in project.rglob("*") if path.is_file()
        )

        first.command("keys", "revoke", "admin")
        wait_until(1, lambda: second.request("GET /v1/log", key=first.key)[0] == 401)


def test_a_client_key_cannot_use_admin_routes_or_grant_itself_scopes(server):
    server.publish("p", sections=[{"text": "Hello"}, {"text": "Payroll", "requires": ["hr"]}])
    unscoped, scoped = (
        server.command("keys", "create", *arguments)["key"]
        for arguments in [["web"], ["staff", "--scope=hr"]]
    )
    wait_until(1, lambda: server.request("GET /v1/models", key=scoped)[0] == 200)
    sent = [
        server.request("POST /v1/compile", {"prompt": "p"}, key)[1] for key in (unscoped, scoped)
    ]
    assert ["Payroll" in text for text in sent] == [False, True]
    assert server.error("POST /v1/compile", {"prompt": "p", "grants": ["hr"]}, unscoped) == (
        400,
        "invalid-request",
    )
    suite = {"prompt": "p", "grants": ["hr"], "cases": [{"expected": "x"}]}
    assert server.error("POST /v1/evals", {"suite": suite}) == (400, "invalid-request")

    inline_prompt = {"prompt": {"main": "p.yaml", "files": {"p.yaml": "system_prompt: Hi"}}}
    for route, body in [
        ("POST /v1/prompts", {}),
        ("GET /v1/calls", None),
        ("DELETE /v1/prompts/p/labels/production", None),
        ("POST /v1/run", inline_prompt),
    ]:
        assert server.error(route, body, unscoped) == (403, "forbidden")


def test_no_request_reads_a_path_or_runs_a_program(server, project):
    (project / "own.yaml").write_text("sections: [{text: private}]")
    (project / "own.csv").write_text("input,expected\nprivate,1\n")
    server.publish("p", **FILES)
    case = {"inputs": {"rows": []}, "expected": "x"}
    program = [{"type": "program", "value": "touch ran"}]
    for route, body in [
        ("POST /v1/compile", {"prompt": "own.yaml"}),
        ("POST /v1/compile", {"prompt": "p", "inputs": {"rows": ["own.csv"]}}),
        ("POST /v1/run", {"prompt": "p", "inputs": {"rows": {"path": "."}}}),
        (
            "POST /v1/chat/completions",
            {"model": "own.yaml", "messages": [{"role": "user", "content": "Hi"}]},
        ),
        ("POST /v1/inspect", {"file": {"path": "own.csv"}}),
        ("POST /v1/scan", {"file": {"path": "own.csv"}}),
        ("POST /v1/prompts", {"path": "own.yaml"}),
        ("GET /v1/diff?old=p&new=own.yaml", None),
        ("POST /v1/experiments", {"id": "t", "arms": {"a": "p", "b": "own.yaml"}}),
        ("POST /v1/evals", {"suite": "own.csv", "prompts": ["p"]}),
        ("POST /v1/evals", {"suite": {"prompt": "p", "cases": "own.csv"}}),
        ("POST /v1/evals", {"suite": {"prompt": "own.yaml", "cases": [case]}}),
        ("POST /v1/evals", {"suite": {"prompt": "p", "cases": [case], "checks": program}}),
    ]:
        assert server.error(route, body) == (400, "path-refused"), body
    fragment = {"files": {"q.yaml": "sections: [{use: own.yaml}]"}}
    assert server.error("POST /v1/prompts", fragment) == (400, "fragment-missing")
    cases = [
        {"inputs": {"rows": "own.csv"}, "expected": "x"},
        {"inputs": {"rows": {"name": "a.txt", "text": "x"}}, "checks": program},
    ]
    run = server.ok("POST /v1/evals", {"suite": {"prompt": "p", "cases": cases}})
    assert [case["outcomes"][0]["error"]["code"] for case in run["cases"]] == ["path-refused"] * 2
    assert not (project / "ran").exists()


def test_the_registry_ab_tests_and_evals_work_end_to_end(server):
    for text in ["One.", "Two.", "Three."]:
        server.publish("p", labels=[], system_prompt=text)
    server.ok("PUT /v1/prompts/p/labels/production", {"version": "1"})
    stale = {"version": "2", "expect": "3"}
    assert server.error("PUT /v1/prompts/p/labels/production", stale)[0] == 409
    server.ok("PUT /v1/prompts/p/labels/production", {"version": "2", "message": "Better"})
    rollback = "POST /v1/prompts/p/labels/production/rollback"
    assert server.ok(rollback, {"expect": "2"})["version"] == "1"
    assert server.error(rollback, {"expect": "2"}) == (409, "unexpected-version")
    assert server.error("POST /v1/versions/p@1/archive") == (409, "version-in-use")
    assert server.ok("GET /v1/diff?old=p&new=p@3")["length_difference"] == 2
    assert (
        server.ok("GET /v1/log?limit=2")["events"][1] | {"author": "admin", "message": "Better"}
        == server.ok("GET /v1/log")["events"][1]
    )

    server.ok("POST /v1/experiments", {"id": "t1", "arms": {"a": "p", "b": "p@3"}})
    responses = [server.chat("p", unit="s2") for _ in range(5)]
    assert server.ok("POST /v1/experiments/t1/assign", {"unit": "s2"}) == {
        "arm": "b",
        "prompt": "p@3",
    }
    assert server.ok("POST /v1/feedback", {"call": responses[0]["id"], "value": 1})[
        "experiments"
    ] == ["t1"]
    assert server.ok("GET /v1/experiments/t1")["arms"][1]["mean"] == 1
    mistyped = (
        responses[0]["id"][:20]
        + ("0" if responses[0]["id"][20] != "0" else "1")
        + responses[0]["id"][21:36]
    )
    assert server.error("POST /v1/feedback", {"call": mistyped, "value": 1}) == (
        404,
        "unknown-call",
    )

    def all_pages(route, key):
        page = server.ok(f"GET {route}?limit=2")
        items = page[key]
        while page["next"]:
            page = server.ok(f"GET {route}?limit=2&after={page['next']}")
            items += page[key]
        return items

    assert [call["id"] for call in all_pages("/v1/calls", "calls")] == [
        response["id"] for response in reversed(responses)
    ]
    assert [entry["version"] for entry in all_pages("/v1/prompts/p/versions", "versions")] == [
        "3",
        "2",
        "1",
    ]
    cases = [{"id": text, "inputs": {"input": text}, "expected": text} for text in "abc"]
    run = server.ok(
        "POST /v1/evals", {"suite": {"cases": cases}, "prompts": ["p@2"], "baseline": "p"}
    )
    assert (run["passed"], all_pages(f"/v1/evals/{run['id']}", "cases")) == (3, run["cases"])


def test_uploaded_files_are_decoded_and_large_integers_keep_their_digits(server):
    file = {
        "name": "r.csv",
        "base64": base64.b64encode("名,分\n林,8\n".encode("gbk")).decode(),
        "encoding": "gbk",
    }
    assert server.ok("POST /v1/inspect", {"file": file})["chunks"][0]["fields"] == {
        "名": "林",
        "分": "8",
    }
    server.publish("p", sections=[{"text": "{{ id }}"}])
    compiled = server.ok(
        "POST /v1/compile", b'{"prompt": "p", "inputs": {"id": 94001112025558428742}}'
    )
    assert compiled["request"]["messages"][0]["content"] == "94001112025558428742"


def test_body_size_concurrency_and_timeout_limits_are_enforced(project):
    with (
        ServerProcess(project, "--max-body=1", "--concurrency=2", "--timeout=1.5") as server,
        ThreadPoolExecutor() as pool,
    ):
        assert server.error("POST /v1/scan", {"text": "a" * (1 << 20)}) == (413, "body-too-large")
        slow = {"model": "mock/m", "messages": [{"role": "user", "content": "sleep 20"}]}
        waiting = [pool.submit(server.error, "POST /v1/chat/completions", slow) for _ in range(2)]
        wait_until(1, lambda: "cuecard_requests_under_way 2" in server.request("GET /metrics")[1])
        assert server.error("GET /v1/models") == (429, "too-busy")
        assert [future.result() for future in waiting] == [(504, "cancelled")] * 2
        wait_until(1, lambda: server.request("GET /v1/models")[0] == 200)
        assert (
            'cuecard_requests_total{route="/v1/scan",status="413"} 1'
            in server.request("GET /metrics")[1]
        )


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads through /proc")
def test_requests_that_wait_for_the_model_hold_no_threads(server, provider):
    server.publish("slow", sections=[{"text": "sleep 3"}])
    count = 40
    with ThreadPoolExecutor(2 * count) as pool:
        pending = []
        for sent in range(1, count + 1):
            pending.append(pool.submit(server.chat, "mock/m", "sleep 3"))
            pending.append(pool.submit(server.ok, "POST /v1/run", {"prompt": "slow"}))
            wait_until(5, lambda sent=sent: len(provider.bodies) == 2 * sent)
        threads = len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))
        assert all("sleep 3" in str(future.result()) for future in pending)
    assert threads < count / 2


def test_graceful_shutdown_finishes_and_records_a_request_in_flight(server, provider):
    with ThreadPoolExecutor() as pool:
        response = pool.submit(server.chat, "mock/m", "sleep 0.5")
        wait_until(5, lambda: provider.bodies)
        server.process.send_signal(signal.SIGTERM)
        id = response.result()["cuecard"]["call_id"]
    assert server.process.wait(5) == 0
    assert server.command("calls", id)["name"] == "gateway"
    log = server.log.read_text()
    request = next(line for line in map(json.loads, log.splitlines()) if line["event"] == "request")
    assert (request["key"], request["call"], request["status"]) == ("admin", id, 200)
    assert "sleep" not in log and server.key not in log


def test_schemathesis_finds_no_5xx(server, project):
    server.publish("p", system_prompt="Help.")
    server.ok("POST /v1/experiments", {"id": "t1", "arms": {"a": "p", "b": "p"}})
    (project / "schemathesis.toml").write_text(
        '[parameters]\n"path.name" = "p"\n"path.id" = "t1"\n'
    )
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    flags = f"--checks {checks} --max-examples 15 --seed 1 --phases coverage,fuzzing"
    command = [
        Path(sys.executable).parent / "schemathesis",
        "run",
        f"{server.url}/openapi.json",
        *flags.split(),
        "--suppress-health-check=all",
    ]
    completed = subprocess.run(
        [*command, "-H", f"Authorization: Bearer {server.key}"],
        cwd=project,
        capture_output=True,
        text=True,
    )
    assert completed.returncode == 0 and "Tested: 41" in completed.stdout, completed.stdout[-6000:]
    time.sleep(0.1)
    assert '"status":5' not in server.log.read_text()


def test_a_run_cannot_choose_a_provider_that_is_not_configured(server):
    server.publish("p", system_prompt="Help.")
    body = {"prompt": "p", "inputs": {"input": "Hi"}, "model": "mock/m"}
    assert server.ok("POST /v1/run", body)["text"] == "Hi"
    assert server.error("POST /v1/run", body | {"model": "gpt-4o"}) == (404, "unknown-model")


def test_the_openapi_document_matches_its_snapshot(server):
    """Set CUECARD_BLESS=1 to accept a change. Descriptions may be reworded freely."""

    def without_descriptions(value):
        if isinstance(value, dict):
            kept = {
                key: item for key, item in value.items() if key not in ("description", "summary")
            }
            return {key: without_descriptions(item) for key, item in kept.items()}
        return [without_descriptions(item) for item in value] if isinstance(value, list) else value

    paths = without_descriptions(server.ok("GET /openapi.json"))["paths"]
    lines = "".join(f"{path} {json.dumps(routes)}\n" for path, routes in paths.items())
    snapshot = Path(__file__).with_name("openapi.txt")
    if os.environ.get("CUECARD_BLESS"):
        snapshot.write_text(lines)
    assert lines == snapshot.read_text()
