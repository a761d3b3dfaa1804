"""Tests what the server forwards to providers, and what it records about failed calls."""

import contextlib
import json
import resource
import signal
import sqlite3

import pytest

from server_process import ServerProcess, wait_until

CARD = "4111111111111111"
EMAIL = "test.person@example.com"
ASK = {"inputs": {"question": "text"}, "sections": [{"text": "{{ question }}"}]}
READ = {"inputs": {"files": "files"}, "sections": [{"from": "files"}]}


def user_message(text):
    return {"role": "user", "content": text}


def test_unknown_fields_are_masked_and_counted(server, provider):
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    messages = [
        user_message("Hi"),
        {"role": "assistant", "tool_calls": [call | {"note": f"{CARD} " + "word " * 100}]},
        {"role": "tool", "tool_call_id": "a", "content": "Done", "provider_data": {"memo": CARD}},
    ]
    documents = [{"text": f"Card {CARD}. " + "word " * 200}]
    body = {"model": "mock/m", "messages": messages, "documents": documents, "seed": int(CARD)}
    response = server.ok("POST /v1/chat/completions", body)
    assert provider.bodies[0].pop("seed") == int(CARD)
    assert CARD not in json.dumps(provider.bodies)
    assert sum(section["tokens"] for section in response["cuecard"]["sections"]) > 300


def test_invalid_requests_are_rejected_and_recorded(server, provider):
    server.publish("ask", **ASK)
    body = {"model": "ask", "messages": [user_message("Hi")], "input": {"card": CARD}}
    assert server.error("POST /v1/chat/completions", body) == (400, "invalid-request")
    run = {"prompt": "ask", "inputs": {"question": "Hi"}, "model": "mock/none"}
    assert server.error("POST /v1/run", run) == (404, "unknown-model")
    assert provider.bodies == []
    errors = [call["error"] for call in server.ok("GET /v1/calls")["calls"]]
    assert errors == ["unknown-model", "invalid-request"]


def test_the_gateway_trims_only_a_conversation_that_would_overflow(project, provider):
    provider.settings["models"]["mock/m"]["window"] = 8192
    (project / "cuecard.yaml").write_text(json.dumps(provider.settings))
    text = " The weather was mild and dry." * 28
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": f"Day {n}.{text}"} for n in range(61)
    ]
    with ServerProcess(project) as server:
        fitting, overflowing = (
            server.ok("POST /v1/chat/completions", {"model": "mock/m", "messages": turns[:count]})
            for count in (35, 61)
        )
    assert provider.bodies[0]["messages"] == turns[:35]
    assert "history-trimmed" not in str(fitting["cuecard"]["warnings"])
    assert "history-trimmed" in str(overflowing["cuecard"]["warnings"])


def test_a_timed_out_call_records_its_prompt_tokens_and_cost(project):
    with ServerProcess(project, "--timeout=1") as server:
        body = {
            "model": "mock/m",
            "messages": [user_message("word " * 500), user_message("sleep 3")],
        }
        assert server.request("POST /v1/chat/completions", body)[0] == 504
        wait_until(5, lambda: server.ok("GET /v1/calls")["calls"])
        (call,) = server.ok("GET /v1/calls")["calls"]
    assert (call["error"], call["model"]) == ("cancelled", "mock/m")
    assert call["usage"]["prompt_tokens"] > 500 and call["cost"] > 0


def test_a_providers_failure_is_recorded_with_its_model_and_reason(server):
    server.request(
        "POST /v1/chat/completions", {"model": "mock/m", "messages": [user_message("status 400")]}
    )
    (summary,) = server.ok("GET /v1/calls")["calls"]
    assert summary["model"] == "mock/m" and "400" in summary["reason"]
    assert server.ok(f"GET /v1/calls/{summary['id']}")["manifest"]["tokens"]["used"] > 0


def test_no_personal_data_reaches_the_store_through_a_manifest(server):
    server.publish("read", **READ)
    files = [
        {"name": "a.json", "text": json.dumps({EMAIL: "word " * 400, "other": "word"})},
        {"name": f"{EMAIL}.csv", "text": "+1 202 555 0107,+1 202 555 0107\nx,y\n"},
        {"name": "tax-078-05-1120.txt", "text": "Received."},
    ]
    response = server.ok("POST /v1/run", {"prompt": "read", "inputs": {"files": files}})
    record = json.dumps(server.ok(f"GET /v1/calls/{response['id']}"))
    assert [value for value in (EMAIL, "555 0107", "078-05") if value in record] == []
    assert "[EMAIL_" in record and "[PHONE_" in record


@pytest.mark.parametrize(
    ("table", "route", "key"),
    [
        ("versions", "GET /v1/prompts/first/versions", "versions"),
        ("events", "GET /v1/log", "events"),
        ("experiments", "GET /v1/experiments", "experiments"),
        ("evals", "GET /v1/evals", "evals"),
    ],
)
def test_a_damaged_record_is_left_out_of_its_list_with_a_warning(
    server, project, table, route, key
):
    for name in ("second", "first"):
        server.publish(name, **ASK)
        server.publish(name, **ASK, parameters={"temperature": 0})
        arms = {f"v{n}": f"{name}@{n}" for n in (1, 2)}
        server.ok("POST /v1/experiments", {"id": name, "arms": arms})
        cases = [{"inputs": {"question": "Hi"}, "expected": "Hi"}]
        server.ok("POST /v1/evals", {"suite": {"cases": cases}, "prompts": [name]})
    before = server.ok(route)[key]
    with contextlib.closing(sqlite3.connect(project / ".cuecard/store.db")) as store, store:
        newest = f"SELECT max(rowid) FROM cuecard_{table}"
        store.execute(f"UPDATE cuecard_{table} SET detail = '{{' WHERE rowid = ({newest})")
    assert len(server.ok("GET /v1/prompts")["prompts"]) == 2
    page = server.ok(route)
    assert len(page[key]) == len(before) - 1 > 0
    assert [warning["code"] for warning in page["warnings"]] == ["record-damaged"]


def test_a_damaged_api_key_record_does_not_affect_other_keys(server, project):
    damaged = server.command("keys", "create", "web")["key"]
    with contextlib.closing(sqlite3.connect(project / ".cuecard/store.db")) as store, store:
        store.execute("UPDATE cuecard_keys SET detail = '{' WHERE detail LIKE '%web%'")
    working = server.command("keys", "create", "app")["key"]
    wait_until(5, lambda: server.request("GET /v1/prompts", key=working)[0] == 200)
    assert server.request("GET /v1/prompts", key=damaged)[0] == 401


def test_a_damaged_call_record_is_listed_with_an_error_code(server, project):
    ids = [server.chat("mock/m")["cuecard"]["call_id"] for _ in range(3)]
    server.ok("GET /v1/calls")
    with contextlib.closing(sqlite3.connect(project / ".cuecard/store.db")) as store, store:
        store.execute("UPDATE cuecard_calls SET detail = '{' WHERE id = ?", [ids[1]])
    calls = server.ok("GET /v1/calls")["calls"]
    assert [call["error"] for call in calls] == [None, "record-damaged", None]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_store_that_cannot_be_written_shows_in_the_health_check(project):
    # With this signal blocked, a write past the limit fails as it does on a full disk.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    with ServerProcess(project) as server:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for limit, state in ((0, "unwritable"), (resource.RLIM_INFINITY, "ok")):
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (limit, -1))
            wait_until(10, lambda state=state: server.ok("GET /healthz")["store"] == state)


def test_replicas_share_a_masking_key_through_their_store(project, provider):
    for name in ("first", "second"):
        home = str(project / name)
        env = {"CUECARD_MASK_KEY": "", "HOME": home, "XDG_DATA_HOME": home}
        with ServerProcess(project, env=env | {"CUECARD_ADMIN_KEY": "one-for-both"}) as server:
            server.chat("mock/m", CARD)
    with ServerProcess(project, env={"CUECARD_ADMIN_KEY": "one-for-both"}) as server:
        server.chat("mock/m", CARD)
    first, second, with_other_key = (body["messages"][-1]["content"] for body in provider.bodies)
    assert first == second != with_other_key and first.startswith("[CARD_")
