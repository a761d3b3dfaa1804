"""Tests the expiry, rate limit, budget and allow-lists of API keys."""

import time

import openai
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


def test_a_stream_is_charged_what_the_provider_reports(gateway, scripted):
    key = create(gateway, "--budget", str(CALL_COST / 2))
    client = openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=key, max_retries=0)
    chunks = list(client.chat.completions.create(**chat(), stream=True))
    assert all(chunk.choices for chunk in chunks) and chunks[-1].choices[0].finish_reason
    assert gateway.ok("GET /v1/usage")["rows"][0]["cost"] == pytest.approx(CALL_COST)
    assert gateway.error(CHAT, chat(), key) == (429, "key-budget")


def test_a_key_cannot_change_the_experiment_of_a_prompt_that_it_may_not_use(gateway):
    gateway.publish("p", model="gpt-5.4-mini", system_prompt="One.")
    gateway.ok("POST /v1/experiments", {"id": "t", "arms": {"a": "p", "b": "p"}})
    key = create(gateway, "--prompt", "q")
    for route, body in [("assign", {"unit": "u"}), ("record", {"unit": "u", "value": 1})]:
        assert gateway.error(f"POST /v1/experiments/t/{route}", body, key) == (403, "forbidden")
        gateway.ok(f"POST /v1/experiments/t/{route}", body)


def test_a_judge_obeys_the_allow_list(gateway, scripted):
    gateway.publish("p", model="gpt-5.4-mini", system_prompt="One.")
    key = create(gateway, "--role", "editor", "--model", "gpt-5.4-mini")
    case = {"inputs": {"input": "Hi"}, "checks": [{"type": "llm-rubric", "value": "It is kind."}]}
    body = {"suite": {"prompt": "p", "cases": [case]}, "judge": "claude-haiku-4-5"}
    assert "may not use" in str(gateway.request("POST /v1/evals", body, key)[1])
    assert len(scripted.requests) == 1


def test_embeddings_for_ranking_count_towards_a_budget(start_gateway, tmp_path):
    embeddings = {"model": "openai/text-embedding-3-small", "batch": 1}
    server = start_gateway({"CUECARD_CACHE": str(tmp_path / "cache")}, embeddings=embeddings)
    sections = [{"from": "notes", "rank_by": "question", "priority": 50}]
    inputs = {"question": "text", "notes": "chunks"}
    server.publish("p", model="gpt-5.4-mini", inputs=inputs, sections=sections)
    # The question and the two notes cost $0.00002 each.
    key = create(server, "--budget", "0.00005")
    notes = [{"text": text, "source": text} for text in ("one", "two")]
    body = {"prompt": "p", "inputs": {"question": "Which?", "notes": notes}}
    server.ok("POST /v1/compile", body, key)
    assert server.error(CHAT, chat(), key) == (429, "key-budget")
