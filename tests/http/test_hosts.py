"""Tests the cloud platforms, OpenAI's Responses API and the catalogue of models."""

import base64
import json
import struct
import zlib

import pytest

from scripted_provider import SIGNATURE, Raw, Reply, message

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "a-key-for-the-platform"


def ask_claude(gateway, model, **fields):
    body = {"model": model, "max_tokens": 9, "messages": HELLO, **fields}
    with gateway.open("POST /v1/messages", body, {"anthropic-beta": "b1, b2"}) as reply:
        assert reply.status == 200, reply.read()
        return reply.read().decode()


def aws_event(data):
    """Wraps an event in the binary framing of AWS's event streams."""
    headers = b""
    for name, value in [(b":message-type", b"event"), (b":event-type", b"chunk")]:
        headers += bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
    payload = json.dumps({"bytes": base64.b64encode(data.encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("", "/openai/v1/chat/completions"),
        ("2025-04-01", "/openai/deployments/support/chat/completions?api-version=2025-04-01"),
    ],
)
def test_azure_takes_a_deployment_and_its_own_key_header(start_gateway, scripted, version, path):
    env = {"AZURE_OPENAI_ENDPOINT": scripted.url, "AZURE_OPENAI_API_KEY": KEY}
    gateway = start_gateway(env | {"OPENAI_API_VERSION": version})
    gateway.chat("azure/support")
    gateway.chat("gpt-5.4-mini")
    to_azure, to_openai = scripted.requests
    assert (to_azure.path, to_azure.headers["api-key"]) == (path, KEY)
    assert to_openai.path == "/v1/chat/completions"


def test_vertex_takes_claudes_model_in_the_url(start_gateway, scripted):
    vertex = {"base_url": scripted.url, "project": "p", "region": "eu", "api_key_env": "TOKEN"}
    gateway = start_gateway({"TOKEN": KEY}, providers={"vertex": vertex})
    scripted.script = lambda _: Raw(message(Reply("Hi."), 1, {"model": "m"}))
    assert "Hi." in ask_claude(gateway, "vertex/claude-haiku-4-5")
    [sent] = scripted.requests
    model = "publishers/anthropic/models/claude-haiku-4-5"
    assert sent.path == f"/v1/projects/p/locations/eu/{model}:rawPredict"
    assert sent.headers["authorization"] == f"Bearer {KEY}"
    assert sent.body == {
        "max_tokens": 9,
        "messages": HELLO,
        "anthropic_version": "vertex-2023-10-16",
    }


def test_gemini_on_vertex_serves_a_messages_client(start_gateway, scripted):
    vertex = {"base_url": scripted.url, "project": "p", "api_key_env": "TOKEN"}
    gateway = start_gateway({"TOKEN": KEY}, providers={"vertex": vertex})
    content = {"role": "model", "parts": [{"text": "Hi."}]}
    scripted.script = lambda _: Raw({"candidates": [{"content": content, "finishReason": "STOP"}]})
    assert json.loads(ask_claude(gateway, "vertex/gemini-3.8-flash"))["content"][0]["text"] == "Hi."
    [sent] = scripted.requests
    assert sent.path.endswith("/global/publishers/google/models/gemini-3.8-flash:generateContent")
    assert sent.body["generationConfig"] == {"maxOutputTokens": 9}


@pytest.mark.parametrize(
    ("credentials", "authorization"),
    [
        ({"AWS_BEARER_TOKEN_BEDROCK": KEY}, f"Bearer {KEY}"),
        (
            {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": KEY},
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/",
        ),
    ],
)
def test_a_bedrock_stream_becomes_server_sent_events(
    start_gateway, scripted, credentials, authorization
):
    events = list(message(Reply("Hello there."), 1, {"model": "m", "stream": True}))
    frames = [aws_event(event.split("data: ")[1].strip()) for event in events]
    binary = {"content-type": "application/vnd.amazon.eventstream"}
    scripted.script = lambda _: Raw(iter(frames), headers=binary)
    env = {"ANTHROPIC_BEDROCK_BASE_URL": scripted.url, "AWS_REGION": "eu-west-1"}
    gateway = start_gateway(env | credentials | {"AWS_EC2_METADATA_DISABLED": "true"})
    assert ask_claude(gateway, "bedrock/eu.anthropic.claude-opus-5-5", stream=True) == "".join(
        events
    )
    [sent] = scripted.requests
    assert sent.path == "/model/eu.anthropic.claude-opus-5-5/invoke-with-response-stream"
    assert sent.headers["authorization"].startswith(authorization)
    host_fields = {"anthropic_version": "bedrock-2023-05-31", "anthropic_beta": ["b1", "b2"]}
    assert sent.body == {"max_tokens": 9, "messages": HELLO, **host_fields}


def test_run_uses_responses_when_the_model_needs_it_and_compile_does_not(
    cuecard, scripted, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{scripted.url}/v1")
    tool = {"type": "function", "function": {"name": "track", "parameters": {"type": "object"}}}
    prompt = {"model": "gpt-6.3-astra", "inputs": {"history": "messages"}, "tools": [tool]}
    files = {"p.yaml": prompt | {"sections": [{"from": "history"}]}, "in.json": {"history": HELLO}}
    arguments = ["p.yaml", "--inputs=in.json"]
    assert "messages" in cuecard("compile", *arguments, files=files)["request"]
    assert "input" in cuecard("compile", *arguments, "--api=responses")["request"]

    scripted.script = lambda _: Reply(call=("track", {}), reasoning="Look it up.")
    reply = cuecard("run", *arguments)["message"]
    result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "Sent"}
    cuecard("run", *arguments, "--stream", files={"in.json": {"history": [*HELLO, reply, result]}})
    sent = scripted.requests[1]
    items = [item for item in sent.body["input"] if item["type"] != "message"]
    assert (sent.path, sent.body["store"]) == ("/v1/responses", False)
    assert [item["type"] for item in items] == [
        "reasoning",
        "function_call",
        "function_call_output",
    ]
    assert items[0]["encrypted_content"] == SIGNATURE


def test_the_catalogue_is_updated_from_a_table(cuecard):
    entry = {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 5000}
    entry |= {"max_output_tokens": 500, "input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}
    table = {"gpt-99": entry | {"deprecation_date": "2099-01-01"}, "broken": {"mode": 5}}
    assert cuecard("models", "update", "t.json", files={"t.json": table})["added"] == [
        "openai/gpt-99"
    ]
    [model] = cuecard("models", "gpt-99")["models"]
    assert (model["window"], model["price"]["output"], model["retires"]) == (5000, 8, "2099-01-01")
    assert cuecard("models", "openai/gpt-5.4-mini")["models"]
    failed = cuecard("models", "update", "t.json", files={"t.json": "<html>"})
    assert failed["error"]["code"] == "invalid-catalog" and cuecard("models", "gpt-99")["models"]


def test_a_declared_model_with_open_weights_is_not_sent_to_its_vendor(start_gateway, scripted):
    names = ["gemma-3-27b-it", "deepseek-v4-pro"]
    gateway = start_gateway(models={f"local/{name}": {"window": 9000} for name in names})
    models = [gateway.chat(name)["cuecard"]["model"] for name in names]
    assert (models, len(scripted.requests)) == ([f"local/{name}" for name in names], 2)


@pytest.mark.parametrize(("model", "effort"), [("gpt-5.5", None), ("gpt-5.6", "none")])
def test_reasoning_is_turned_off_for_tools_only_where_chat_needs_it(cuecard, model, effort):
    tool = {"type": "function", "function": {"name": "track"}}
    prompt = {"model": model, "tools": [tool], "sections": [{"text": "Hi"}]}
    request = cuecard("compile", "p.yaml", files={"p.yaml": prompt})["request"]
    assert request.get("reasoning_effort") == effort
