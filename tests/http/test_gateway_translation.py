"""Tests the gateway when the client's protocol is not the provider's, or the model is a prompt."""

import anthropic
import openai
import pytest

from scripted_provider import SIGNATURE, Raw, Reply

HELLO = [{"role": "user", "content": "Hello"}]
SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNgZGIGAAAOAAfXb+R4AAAAAElFTkSuQmCC"
)


@pytest.fixture
def openai_client(gateway):
    return openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=gateway.key, max_retries=0)


@pytest.fixture
def anthropic_client(gateway):
    return anthropic.Anthropic(base_url=gateway.url, api_key=gateway.key, max_retries=0)


def track_once(request):
    if request.tool_results:
        return Reply(request.tool_results[0])
    return Reply("Checking.", ("track", {"id": 7}), "Look it up.")


def test_signed_thinking_returns_to_anthropic_through_a_responses_client(openai_client, scripted):
    scripted.script = track_once
    tools = [{"type": "function", "name": "track", "parameters": SCHEMA}]
    first = openai_client.responses.create(model="claude-haiku-4-5", input=HELLO, tools=tools)
    result = {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": "Sent"}
    items = [*HELLO, *first.output, result]
    second = openai_client.responses.create(model="claude-haiku-4-5", input=items, tools=tools)
    assert (second.output_text, second.usage.total_tokens) == ("Sent", 1100)
    assert scripted.requests[1].body["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Look it up.", "signature": SIGNATURE},
        {"type": "text", "text": "Checking."},
        {"type": "tool_use", "id": "toolu_1", "name": "track", "input": {"id": 7}},
    ]


@pytest.mark.parametrize(
    ("model", "path", "replayed"),
    [
        ("gpt-6-luna", "/v1/responses", f'"encrypted_content":"{SIGNATURE}"'),
        ("local/reasoner", "/v1/chat/completions", '"reasoning_content":"Look it up."'),
    ],
)
def test_reasoning_returns_through_a_messages_client(
    anthropic_client, scripted, model, path, replayed
):
    def ask(messages, model=model):
        tools = [{"name": "track", "input_schema": SCHEMA}]
        return anthropic_client.messages.create(
            model=model, max_tokens=99, messages=messages, tools=tools
        )

    scripted.script = track_once
    first = ask(HELLO)
    result = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": "Sent"}
    history = [
        *HELLO,
        {"role": "assistant", "content": first.content},
        {"role": "user", "content": [result]},
    ]
    assert (first.stop_reason, ask(history).content[0].text) == ("tool_use", "Sent")
    assert scripted.requests[1].path == path and replayed.encode() in scripted.requests[1].raw

    # Anthropic would reject the other provider's reasoning.
    ask(history, "claude-haiku-4-5")
    blocks = scripted.requests[2].body["messages"][1]["content"]
    assert [block["type"] for block in blocks] == ["text", "tool_use"]


def test_what_cannot_be_translated_is_reported(gateway, scripted):
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    body = {"model": "local/m", "max_tokens": 9, "messages": HELLO, "top_k": 5, "tools": tools}
    with gateway.open("POST /v1/messages", body | {"tool_choice": {"type": "auto"}}) as reply:
        dropped = reply.headers["x-cuecard-dropped"]
    assert dropped == "`top_k`; a tool of the type `web_search_20250305`"
    assert scripted.requests[0].body == {"model": "m", "messages": HELLO, "max_tokens": 9}
    warnings = gateway.chat("claude-haiku-4-5", seed=1)["cuecard"]["warnings"]
    assert "`seed`" in warnings[0]["message"]


def test_an_image_in_a_tool_result_reaches_a_chat_server(gateway, scripted):
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": PIXEL},
    }
    use = {"type": "tool_use", "id": "t", "name": "screenshot", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": [image]}
    turns = [*HELLO, {"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    system = [{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}]
    gateway.ok("POST /v1/messages", {"model": "local/m", "system": system, "messages": turns})
    sent = scripted.requests[0].body["messages"]
    assert [turn["role"] for turn in sent] == ["system", "user", "assistant", "tool", "user"]
    assert sent[0]["content"] == "One.\n\nTwo."
    assert sent[-1]["content"][1]["image_url"]["url"].endswith(PIXEL)


def test_namespaced_and_custom_tools_become_functions(gateway, scripted):
    scripted.script = lambda _: Reply(call=("files__patch", {"input": "+ a line"}))
    tool = {"type": "namespace", "name": "files", "tools": [{"type": "custom", "name": "patch"}]}
    items = [{"type": "additional_tools", "role": "developer", "tools": [tool]}, *HELLO]
    [call] = gateway.ok("POST /v1/responses", {"model": "local/m", "input": items})["output"]
    assert scripted.requests[0].tool_names == ["files__patch"]
    expected = {
        "type": "custom_tool_call",
        "name": "patch",
        "namespace": "files",
        "input": "+ a line",
    }
    assert {key: call[key] for key in expected} == expected

    result = {"type": "custom_tool_call_output", "call_id": call["call_id"], "output": "ok"}
    gateway.ok("POST /v1/responses", {"model": "local/m", "input": [*items, call, result]})
    [replayed] = scripted.requests[1].body["messages"][1]["tool_calls"]
    assert replayed["function"] == {"name": "files__patch", "arguments": '{"input":"+ a line"}'}


@pytest.mark.parametrize(
    "item",
    [{"type": "item_reference", "id": "msg_1"}, {"type": "compaction", "encrypted_content": "x"}],
)
def test_history_that_only_openai_can_read_is_never_lost_silently(gateway, scripted, item):
    body = {"model": "claude-haiku-4-5", "input": [*HELLO, item, *HELLO]}
    assert gateway.error("POST /v1/responses", body) == (400, "invalid-request")
    gateway.ok("POST /v1/responses", body | {"model": "gpt-5.4-mini"})
    assert [request.body["input"][1] for request in scripted.requests] == [item]


def test_an_error_keeps_its_status_in_the_clients_format(anthropic_client, scripted):
    error = {"error": {"message": "Slow down.", "code": "rate_limit_exceeded"}}
    scripted.script = lambda _: Raw(error, 429, {"retry-after": "7"})
    with pytest.raises(anthropic.RateLimitError) as raised:
        anthropic_client.messages.create(model="local/m", max_tokens=9, messages=HELLO)
    assert raised.value.body["error"]["type"] == "rate_limit_error"
    assert "Slow down." in raised.value.message
    assert raised.value.response.headers["retry-after"] == "7"


def test_a_published_prompt_is_served_through_every_chat_endpoint(
    gateway, openai_client, anthropic_client, scripted
):
    sections = [
        {"role": "system", "text": "You answer for {{ shop }}."},
        {"text": "{{ question }}"},
    ]
    gateway.publish("gpt-5.4-mini", model="claude-haiku-4-5", sections=sections)
    request = {"model": "gpt-5.4-mini", "extra_body": {"inputs": {"shop": "Lotus"}, "unit": "u1"}}
    with openai_client.responses.stream(input="Hello", **request) as stream:
        streamed_response = stream.get_final_response()
    with anthropic_client.messages.stream(messages=HELLO, max_tokens=99, **request) as stream:
        streamed_message = stream.get_final_message()
    response = openai_client.responses.create(input="Hello", **request)
    message = anthropic_client.messages.create(messages=HELLO, max_tokens=99, **request)
    texts = [streamed_response.output_text, response.output_text]
    assert texts + [streamed_message.content[0].text, message.content[0].text] == ["Hello."] * 4
    assert all(b"Lotus" in sent.raw for sent in scripted.requests)
    for call_id in [response.id, streamed_message.id]:
        assert gateway.ok(f"GET /v1/calls/{call_id}")["unit"] == "u1"


def test_parameters_and_documents_are_given_the_providers_form(gateway, scripted):
    document = {
        "type": "document",
        "title": "Terms",
        "source": {"type": "text", "data": "No refunds."},
    }
    body = {"model": "gpt-5.4-mini", "max_tokens": 200_000, "metadata": {"user_id": "u" * 150}}
    body |= {"messages": [{"role": "user", "content": [document]}]}
    body |= {"thinking": {"type": "enabled", "budget_tokens": 20_000}}
    gateway.ok("POST /v1/messages", body)
    gateway.publish("helper", system_prompt="Help.", model="gpt-5.4-mini")
    gateway.ok("POST /v1/messages", body | {"model": "helper"})
    for sent in [request.body for request in scripted.requests]:
        assert "Terms\nNo refunds." in sent["messages"][-1]["content"]
        assert sent["max_completion_tokens"] == 128_000 and len(sent["user"]) <= 64
    assert scripted.requests[0].body["reasoning_effort"] == "high"


def test_allowed_tools_become_a_shorter_list(gateway, scripted):
    tools = [{"type": "function", "function": {"name": name}} for name in "ab"]
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": tools[1:]}}
    gateway.chat("claude-haiku-4-5", tools=tools, tool_choice=choice)
    [sent] = scripted.requests
    assert (sent.tool_names, sent.body["tool_choice"]) == (["b"], {"type": "any"})


@pytest.mark.parametrize(
    "fields",
    [
        {"functions": [{"name": "f"}]},
        {"messages": [*HELLO, {"role": "function", "name": "f", "content": "7"}]},
        {"messages": [{"role": "user", "content": [{"type": "file", "file": {"file_id": "f"}}]}]},
        {"n": 2},
    ],
)
def test_a_request_that_would_lose_its_meaning_is_rejected(gateway, fields):
    body = {"model": "claude-haiku-4-5", "messages": HELLO} | fields
    assert gateway.error("POST /v1/chat/completions", body) == (400, "invalid-request")


def test_an_abnormal_stop_is_not_shown_as_a_complete_response(gateway, scripted):
    choice = {"message": {"content": ""}, "finish_reason": "insufficient_system_resource"}
    scripted.script = lambda _: Raw({"choices": [choice]})
    body = {"model": "local/m", "input": "Hello"}
    assert gateway.error("POST /v1/responses", body) == (502, "reply-stopped")
