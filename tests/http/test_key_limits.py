"""Tests the expiry, rate limit, budget and allow-lists of API keys."""

import time

import pytest

from server_process import wait_until

CHAT = "POST /v1/chat/completions"
# The scripted provider reports 1,000 input and 100 output tokens.
CALL_COST = (1000 * 0.75 + 100 * 4.5) / 1e6


def chat(model="gpt-5.4-mini"):
    return {"model": model, "messages": [{"role": "user", "content": "Hi"}]}


def create(server, *flags):
    key = server.command("keys", "create", "web", *flags)["key"]
    wait_until(2, lambda: server.request("GET /metrics", key=key)[0] == 200)
    return key


def test_a_key_stops_working_when_it_expires_and_frees_its_name(gateway):
    key = gateway.ok("POST /v1/keys", {"name": "web", "expires": "1s"})["key"]
    gateway.ok("GET /v1/models", key=key)
    time.sleep(1.1)
    assert gateway.error("GET /v1/models", key=key) == (401, "unauthorized")
    gateway.ok("POST /v1/keys", {"name": "web"})
    assert gateway.ok("DELETE /v1/keys/web")["revoked_at"]


@pytest.mark.parametrize(
    "limits",
    [{"rpm": 0}, {"budget": -1}, {"expires": "2020-01-01"}, {"role": "editor", "prompts": ["p"]}],
)
def test_a_limit_that_cannot_work_is_rejected(gateway, limits):
    assert gateway.request("POST /v1/keys", {"name": "web"} | limits)[0] == 400


def test_a_rate_limit_says_how_long_to_wait(gateway):
    key = create(gateway, "--rpm", "3")
    assert [gateway.request(CHAT, chat(), key)[0] for _ in range(4)] == [200, 200, 200, 429]
    with gateway.open(CHAT, chat(), {"authorization": f"Bearer {key}"}) as reply:
        assert 50 <= int(reply.headers["retry-after"]) <= 60
    gateway.ok(CHAT, chat())


@pytest.mark.parametrize("model", ["gpt-5.4-mini", "p"])
def test_a_budget_holds_across_a_restart(start_gateway, scripted, model):
    server = start_gateway()
    server.publish("p", model="gpt-5.4-mini", system_prompt="One.")
    key = create(server, "--budget", str(2.5 * CALL_COST))
    assert server.error(CHAT, chat("local/unpriced"), key) == (403, "forbidden")
    assert [server.request(CHAT, chat(model), key)[0] for _ in range(4)] == [200, 200, 200, 429]
    server.process.terminate()
    server.process.wait()
    with start_gateway().open(CHAT, chat(model), {"authorization": f"Bearer {key}"}) as reply:
        assert (reply.status, reply.headers["x-should-retry"]) == (429, "false")
    assert len(scripted.requests) == 3


def test_allow_lists_limit_prompts_and_models(gateway, scripted):
    for name in ("p", "q"):
        gateway.publish(name, model="gpt-5.4-mini", system_prompt="One.")
    by_prompt = gateway.ok("POST /v1/keys", {"name": "a", "prompts": ["p"]})["key"]
    limits = {"name": "b", "models": ["anthropic/*", "gpt-5.4"]}
    by_model = gateway.ok("POST /v1/keys", limits)["key"]
    models = ["p", "p@1", "q", "gpt-5.4-mini", "gpt-5.4", "claude-haiku-4-5"]
    statuses = [
        [gateway.request(CHAT, chat(model), key)[0] for model in models]
        for key in (by_prompt, by_model)
    ]
    assert statuses == [[200, 200, 403, 403, 403, 403], [403, 403, 403, 403, 200, 200]]
    assert gateway.error("POST /v1/compile", {"prompt": "q"}, by_prompt) == (403, "forbidden")
    assert len(scripted.requests) == 4
