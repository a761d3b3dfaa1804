"""Tests usage reports, call search and erasure through a server."""

import json

import pytest

from scripted_provider import Raw

CHAT = "POST /v1/chat/completions"
USER = "ann@shop.example"


def chat(model="gpt-5.4-mini", **fields):
    return {"model": model, "messages": [{"role": "user", "content": "Hi"}]} | fields


def test_usage_and_search_agree_with_what_was_called(gateway, scripted):
    gateway.publish("p", model="gpt-5.4-mini", system_prompt="One.")
    for model in ("p", "p", "local/unpriced"):
        gateway.ok(CHAT, chat(model))
    scripted.script = lambda _: Raw({"error": {"message": "No."}}, 400)
    gateway.request(CHAT, chat())

    rows = gateway.ok("GET /v1/usage?group_by=version,model,key&from=1h&to=")["rows"]
    fields = ["prompt", "version", "model", "key", "calls", "errors", "unpriced_calls", "cost"]
    assert [[row[field] for field in fields] for row in rows] == [
        ["gateway", None, "local/unpriced", "admin", 1, 0, 1, None],
        ["gateway", None, "openai/gpt-5.4-mini", "admin", 1, 1, 0, 0],
        ["p", "1", "openai/gpt-5.4-mini", "admin", 2, 0, 0, pytest.approx(0.0024)],
    ]
    assert gateway.command("usage", "--group-by", "version,model,key")["rows"] == rows
    for query, count in [
        ("status=error", 1),
        ("status=ok&model=gpt-5.4-mini", 2),
        ("prompt=p&version=2", 0),
        ("id=chatcmpl-3", 1),
        ("to=2020-01-01", 0),
    ]:
        assert len(gateway.ok(f"GET /v1/calls?{query}")["calls"]) == count, query
    for query in ("group_by=unit", "from=soon"):
        assert gateway.error(f"GET /v1/usage?{query}") == (400, "invalid-request")


def test_erasing_a_user_leaves_no_trace_and_changes_no_total(start_gateway, tmp_path):
    server = start_gateway(calls={"text": True})
    server.publish("p", model="gpt-5.4-mini", system_prompt="One.")
    server.publish("p", labels=[], model="gpt-5.4-mini", system_prompt="Two.")
    server.ok("POST /v1/experiments", {"id": "t", "arms": {"a": "p@1", "b": "p@2"}})
    call_id = server.ok(CHAT, chat("p", user=USER))["id"]
    server.ok(CHAT, chat(safety_identifier=USER))
    body = chat("claude-haiku-4-5", max_tokens=9, metadata={"user_id": USER})
    server.ok("POST /v1/messages", body)
    server.ok(CHAT, chat("p", unit="another"))
    server.ok("POST /v1/feedback", {"call": call_id, "value": 1})
    assert server.ok("POST /v1/feedback", {"unit": USER, "value": 1})["experiments"] == ["t"]

    def stored_bytes():
        return b"".join(path.read_bytes() for path in (tmp_path / ".cuecard").glob("store.db*"))

    def totals():
        return server.ok("GET /v1/usage?group_by=prompt"), server.ok("GET /v1/experiments/t")[
            "arms"
        ]

    calls = server.ok(f"GET /v1/calls?unit={USER}")["calls"]
    (unit,) = {call["unit"] for call in calls}
    assert len(calls) == 3 and USER.encode() not in stored_bytes()
    before = totals()
    assert server.command("erase", "--unit", USER) == {"calls": 3, "feedback": 1, "assignments": 1}
    assert totals() == before
    assert unit.encode() not in stored_bytes() and call_id.encode() not in stored_bytes()
    assert "another" in json.dumps(server.ok("GET /v1/calls"))
    assert server.ok("POST /v1/erase", {"unit": "another"})["calls"] == 1


def test_experiments_and_feedback_find_a_hashed_user_by_the_original_id(gateway):
    gateway.publish("p", model="gpt-5.4-mini", system_prompt="One.")
    gateway.ok("POST /v1/experiments", {"id": "t", "arms": {"a": "p", "b": "p"}})
    arm = gateway.ok(CHAT, chat("p", user=USER))["cuecard"]["arm"]
    assert gateway.ok("POST /v1/experiments/t/assign", {"unit": USER})["arm"] == arm
    assert gateway.ok("POST /v1/experiments/t/record", {"unit": USER, "value": 1})["recorded"] == 1
    assert sum(arm["assigned"] for arm in gateway.ok("GET /v1/experiments/t")["arms"]) == 1

    gateway.ok("POST /v1/feedback", {"unit": USER, "value": 1})
    gateway.ok(CHAT, chat(unit=USER))
    assert len(gateway.ok(f"GET /v1/feedback?unit={USER}")["feedback"]) == 1
