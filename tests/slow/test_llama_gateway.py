"""Calls a real llama.cpp server through each of the gateway's chat endpoints."""

import json

import anthropic
import openai
import pytest

from server_process import ServerProcess

MODEL = "llamacpp/smollm2"
QUESTION = {"role": "user", "content": "What is the capital of France?"}


def chat(server, messages):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.key)
    request = {"model": MODEL, "messages": messages, "temperature": 0, "max_tokens": 20}
    whole = client.chat.completions.create(**request)
    chunks = client.chat.completions.create(**request, stream=True)
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
    return whole.choices[0].message.content, streamed, whole.usage.prompt_tokens


def responses(server, messages):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.key)
    request = {"model": MODEL, "input": messages, "temperature": 0, "max_output_tokens": 20}
    whole = client.responses.create(**request)
    events = client.responses.create(**request, stream=True)
    streamed = "".join(
        event.delta for event in events if event.type == "response.output_text.delta"
    )
    return whole.output_text, streamed, whole.usage.input_tokens


def messages(server, turns):
    client = anthropic.Anthropic(base_url=server.url, api_key=server.key)
    request = {
        "model": MODEL,
        "messages": turns,
        "max_tokens": 20,
        "extra_body": {"temperature": 0},
    }
    whole = client.messages.create(**request)
    with client.messages.stream(**request) as stream:
        streamed = "".join(stream.text_stream)
    tokens = whole.usage.input_tokens + whole.usage.cache_read_input_tokens
    return whole.content[0].text, streamed, tokens


every_endpoint = pytest.mark.parametrize("ask", [chat, responses, messages])


@every_endpoint
def test_the_model_answers_and_the_count_matches(tmp_path, settings, ask):
    (tmp_path / "cuecard.yaml").write_text(json.dumps(settings))
    with ServerProcess(tmp_path) as server:
        whole, streamed, tokens = ask(server, [QUESTION])
    assert "Paris" in whole and "Paris" in streamed
    assert 20 < tokens < 60


@every_endpoint
@pytest.mark.parametrize("is_described", [True, False])
def test_a_conversation_that_overflows_is_trimmed_to_fit(tmp_path, settings, ask, is_described):
    (tmp_path / "cuecard.yaml").write_text(
        json.dumps(settings if is_described else settings | {"models": {}})
    )
    small_talk = []
    for number in range(120):
        small_talk.append({"role": "user", "content": f"What number comes after {number}?"})
        small_talk.append({"role": "assistant", "content": f"It is {number + 1}."})
    with ServerProcess(tmp_path) as server:
        whole, streamed, tokens = ask(server, [*small_talk, QUESTION])
    assert "Paris" in whole and "Paris" in streamed
    assert 500 < tokens <= 1024 - 20
