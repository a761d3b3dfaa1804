"""Validates cuecard's requests against the official SDKs' types, which also build the responses."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

import anthropic.types
import openai.types
import pytest
from anthropic.types.message_create_params import MessageCreateParams
from google.genai import types as gemini
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParams
from pydantic import TypeAdapter, ValidationError

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
MODELS = {
    "openai": "gpt-5",
    "compatible": "deepseek-chat",
    "anthropic": "claude-opus-5",
    "gemini": "gemini-3.5-flash",
}
TRACK = {
    "name": "track",
    "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
}
PROMPT = {
    "budget": {"reserve": 2000},
    "parameters": {
        "stop": "END",
        "tool_choice": {"type": "function", "function": {"name": "track"}},
        "parallel_tool_calls": False,
        "reasoning_effort": "low",
        "openai": {"seed": 1},
        "anthropic": {"thinking": {"type": "adaptive"}, "user": "u1"},
        "gemini": {"top_k": 3, "safety_settings": [{"category": "HARM_CATEGORY_HARASSMENT"}]},
    },
    "inputs": {"history": "messages", "photo": "files"},
    "tools": [{"type": "function", "function": TRACK}],
    "safety": ["Be kind."],
    "sections": [
        {"role": "system", "text": "You find parcels.", "cache": "1h"},
        {"from": "photo"},
        {"from": "history"},
    ],
    "output_format": {"schema": {"city": "string?", "state": "lost|found"}},
}


def materialize(value):
    """Converts Pydantic's lazy iterators to lists, which forces them to be validated."""
    if isinstance(value, dict):
        return {key: materialize(item) for key, item in value.items()}
    return [materialize(item) for item in value] if isinstance(value, list | Iterator) else value


def check_typed(sdk_type, body):
    # Validation drops unknown fields, so equality shows that the body has none.
    adapter = TypeAdapter(sdk_type)
    assert materialize(adapter.validate_python(body)) == body


def check_gemini(body):
    """Checks each field separately, because the SDK has no type for a whole request body."""
    sdk_types = {
        "contents": list[gemini.Content],
        "systemInstruction": gemini.Content,
        "tools": list[gemini.Tool],
        "toolConfig": gemini.ToolConfig,
        "safetySettings": list[gemini.SafetySetting],
        "generationConfig": gemini.GenerationConfig,
    }
    for field, value in body.items():
        adapter = TypeAdapter(sdk_types[field])
        parsed = adapter.validate_json(json.dumps(value))
        round_tripped = adapter.dump_python(parsed, mode="json", by_alias=True, exclude_none=True)
        assert key_structure(round_tripped) == key_structure(value)


def key_structure(value):
    if isinstance(value, dict):
        return {key: key_structure(item) for key, item in value.items()}
    return [key_structure(item) for item in value] if isinstance(value, list) else None


def check_request(api, body):
    if api == "gemini":
        check_gemini(body)
    else:
        check_typed(MessageCreateParams if api == "anthropic" else CompletionCreateParams, body)


def openai_response(is_streamed):
    call = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": '{"id":7}'}}
    message = {"role": "assistant", "content": "找到了", "tool_calls": [{**call, "index": 0}]}
    usage = {"prompt_tokens": 9000, "completion_tokens": 5, "total_tokens": 9005}
    head = {"id": "1", "created": 1, "model": "m", "usage": usage}
    choice = {"index": 0, "finish_reason": "tool_calls"}
    if not is_streamed:
        body = {**head, "object": "chat.completion", "choices": [{**choice, "message": message}]}
        return [ChatCompletion.model_validate(body).model_dump_json()]
    body = {**head, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
    return [ChatCompletionChunk.model_validate(body).model_dump_json(), "[DONE]"]


def anthropic_response(is_streamed):
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
        {"type": "text", "text": "找到了"},
        {"type": "tool_use", "id": "c1", "name": "track", "input": {"id": 7}},
    ]
    usage = {"input_tokens": 9000, "output_tokens": 5}
    head = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not is_streamed:
        body = {**head, "content": blocks, "stop_reason": "tool_use"}
        return [anthropic.types.Message.model_validate(body).model_dump_json()]
    events = [
        {"type": "message_start", "message": {**head, "content": []}},
        *(
            {"type": "content_block_start", "index": index, "content_block": block}
            for index, block in enumerate(blocks)
        ),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 5},
        },
        {"type": "message_stop"},
    ]
    adapter = TypeAdapter(anthropic.types.RawMessageStreamEvent)
    return [adapter.validate_python(event).model_dump_json() for event in events]


def gemini_response(_):
    call = gemini.FunctionCall(name="track", args={"id": 7})
    parts = [gemini.Part(text="找到了"), gemini.Part(function_call=call, thought_signature=b"sig")]
    response = gemini.GenerateContentResponse(
        candidates=[gemini.Candidate(content=gemini.Content(parts=parts), finish_reason="STOP")],
        usage_metadata={"prompt_token_count": 9000, "candidates_token_count": 5},
    )
    return [response.model_dump_json(by_alias=True)]


@pytest.mark.parametrize("flags", [[], ["--stream"]])
@pytest.mark.parametrize("api", MODELS)
def test_agent_loop_requests_match_the_sdk_types(cuecard, mock_endpoint, api, flags):
    bodies = []

    def respond(_, body):
        bodies.append(body)
        events = {"anthropic": anthropic_response, "gemini": gemini_response}.get(
            api, openai_response
        )(flags)
        if flags:
            return "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        return "application/json", events[0]

    settings = {
        "model": "own/m",
        "providers": {"own": {"api": api, "base_url": mock_endpoint(respond)}},
        "models": {"own/m": {"like": MODELS[api], "modalities": ["text", "image"]}},
    }
    linked = {"type": "image_url", "image_url": {"url": "https://example.com/label.png"}}
    history = [{"role": "user", "content": [{"type": "text", "text": "Where is it?"}, linked]}]
    for _ in range(2):
        inputs = {"history": history, "photo": [str(EXAMPLES / "music-release/cover.png")]}
        files = {"cuecard.yaml": settings, "p.yaml": PROMPT, "in.json": inputs}
        response = cuecard("run", "p.yaml", "--inputs", "in.json", *flags, files=files)
        [call] = response["message"]["tool_calls"]
        assert (response["text"], json.loads(call["function"]["arguments"])) == (
            "找到了",
            {"id": 7},
        )
        assert (response["usage"]["prompt_tokens"], response["usage"]["completion_tokens"]) == (
            9000,
            5,
        )
        history += [
            response["message"],
            {"role": "tool", "tool_call_id": call["id"], "content": "Leeds"},
        ]

    for body in bodies:
        check_request(api, body)
    is_signed = base64.b64encode(b"sig").decode() in json.dumps(bodies[1])
    assert is_signed == (api in ["anthropic", "gemini"])


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
@pytest.mark.parametrize(
    "example", sorted(path.parent.name for path in EXAMPLES.glob("*/prompt.yaml"))
)
def test_example_requests_match_the_sdk_types(cuecard, example, api):
    directory = EXAMPLES / example
    arguments = [
        directory / "prompt.yaml",
        "--inputs",
        directory / "inputs.yaml",
        "--model",
        MODELS[api],
    ]
    compiled = cuecard("compile", *arguments)
    for body in (result["request"] for result in compiled.get("requests", [compiled])):
        if api == "anthropic":
            # The SDK is for a later version of the API than the one that cuecard asks for.
            body.pop("temperature", None)
        check_request(api, body)


def test_embedding_requests_match_the_sdk_types(cuecard, mock_endpoint):
    bodies = []

    def respond(_, body):
        bodies.append(body)
        data = [{"object": "embedding", "index": 0, "embedding": [1.0, 2.0]}]
        response = {
            "object": "list",
            "model": "e",
            "data": data,
            "usage": {"prompt_tokens": 1, "total_tokens": 1},
        }
        return "application/json", openai.types.CreateEmbeddingResponse.model_validate(
            response
        ).model_dump_json()

    files = {
        "cuecard.yaml": {
            "providers": {"own": {"base_url": mock_endpoint(respond)}},
            "embeddings": {"model": "own/e"},
        },
        "p.yaml": {
            "inputs": {"q": "text", "notes": "files"},
            "sections": [{"from": "notes", "rank_by": "q"}],
        },
        "n.txt": "One note.",
    }
    cuecard("compile", "p.yaml", "--model=gpt-4o", "--set=q=Hi", "--file=notes=n.txt", files=files)
    assert len(bodies) == 2
    for body in bodies:
        check_typed(openai.types.EmbeddingCreateParams, body)


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
def test_the_type_check_rejects_an_unknown_field(api):
    turn = {"role": "user", "content": [{"type": "text", "text": "Hi", "txet": 1}]}
    body = {"model": "m", "max_tokens": 1, "messages": [turn]}
    with pytest.raises((AssertionError, ValidationError)):
        check_request(api, {"contents": [{"parts": [{"txet": "Hi"}]}]} if api == "gemini" else body)
