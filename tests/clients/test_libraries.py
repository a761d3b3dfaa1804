"""Popular client libraries stream and call tools, with only their base URL and key changed."""

import asyncio
import json
import subprocess
from pathlib import Path

import agents
import anthropic
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from notes import MODELS, NOTE, TASK, assert_nothing_leaked, copy_note
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIResponsesModel

SCHEMAS = {
    name: {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
    for name, key in [("read_note", "name"), ("save_note", "text")]
}


def openai_chat(model, tools):
    client = openai.OpenAI()
    functions = [{"name": name, "parameters": schema} for name, schema in SCHEMAS.items()]
    definitions = [{"type": "function", "function": function} for function in functions]
    messages = [{"role": "user", "content": TASK}]
    while True:
        with client.chat.completions.stream(
            model=model, messages=messages, tools=definitions
        ) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = tools[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def openai_responses(model, tools):
    client = openai.OpenAI()
    definitions = [
        {"type": "function", "name": name, "parameters": schema} for name, schema in SCHEMAS.items()
    ]
    items = [{"role": "user", "content": TASK}]
    while True:
        with client.responses.stream(model=model, input=items, tools=definitions) as stream:
            text = "".join(e.delta for e in stream if e.type == "response.output_text.delta")
            output = stream.get_final_response().output
        calls = [item for item in output if item.type == "function_call"]
        if not calls:
            return text
        items += output
        for call in calls:
            result = tools[call.name](**json.loads(call.arguments))
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": result}
            )


def anthropic_messages(model, tools):
    client = anthropic.Anthropic()
    definitions = [{"name": name, "input_schema": schema} for name, schema in SCHEMAS.items()]
    messages = [{"role": "user", "content": TASK}]
    while True:
        with client.messages.stream(
            model=model, max_tokens=1000, messages=messages, tools=definitions
        ) as stream:
            text = "".join(stream.text_stream)
            content = stream.get_final_message().content
        results = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": tools[call.name](**call.input),
            }
            for call in content
            if call.type == "tool_use"
        ]
        if not results:
            return text
        messages += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": results},
        ]


def agents_sdk(model, tools):
    async def run():
        async with openai.AsyncOpenAI() as client:
            agent = agents.Agent(
                name="clerk",
                instructions="You copy notes.",
                model=agents.OpenAIResponsesModel(model, client),
                tools=[agents.function_tool(tool) for tool in tools.values()],
            )
            result = agents.Runner.run_streamed(agent, TASK)
            async for _ in result.stream_events():
                pass
            return result.final_output

    return asyncio.run(run())


def run_pydantic_ai(model, tools):
    async def run():
        agent = pydantic_ai.Agent(model, instructions="You copy notes.", tools=tools.values())
        async with agent.run_stream(TASK) as result:
            return await result.get_output()

    return asyncio.run(run())


def pydantic_ai_openai(model, tools):
    return run_pydantic_ai(OpenAIResponsesModel(model), tools)


def pydantic_ai_anthropic(model, tools):
    return run_pydantic_ai(AnthropicModel(model), tools)


def run_langchain(model, tools):
    agent = create_agent(model, list(tools.values()), system_prompt="You copy notes.")
    chunks = agent.stream({"messages": [("user", TASK)]}, stream_mode="messages")
    return "".join(chunk.text for chunk, _ in chunks if chunk.type == "AIMessageChunk")


def langchain_openai(model, tools):
    return run_langchain(ChatOpenAI(model=model), tools)


def langchain_anthropic(model, tools):
    return run_langchain(ChatAnthropic(model=model), tools)


@pytest.fixture
def client_env(gateway, scripted, monkeypatch):
    """Points the clients at the gateway, and returns the variables that do so."""
    scripted.script = copy_note
    variables = {
        "OPENAI_BASE_URL": f"{gateway.url}/v1",
        "OPENAI_API_KEY": gateway.key,
        "ANTHROPIC_BASE_URL": gateway.url,
        "ANTHROPIC_API_KEY": gateway.key,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


def assert_copied(provider, saved, answer):
    assert (saved, answer) == ([NOTE], f"Saved {NOTE}")
    assert [request.body["stream"] for request in provider.requests] == [True] * 3
    assert_nothing_leaked(provider)


@pytest.mark.usefixtures("client_env")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "client",
    [
        openai_chat,
        openai_responses,
        anthropic_messages,
        agents_sdk,
        pydantic_ai_openai,
        pydantic_ai_anthropic,
        langchain_openai,
        langchain_anthropic,
    ],
)
def test_a_python_library_copies_a_note(scripted, client, model):
    saved = []

    def read_note(name: str) -> str:
        """Returns the note with this name."""
        return {"a": NOTE}[name]

    def save_note(text: str) -> str:
        """Saves a note."""
        saved.append(text)
        return "ok"

    answer = client(model, {"read_note": read_note, "save_note": save_note})
    assert_copied(scripted, saved, answer)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_the_vercel_ai_sdk_copies_a_note(scripted, client_env, offline_env, vendor, model):
    # This SDK's base URL for Anthropic includes the version.
    env = offline_env | client_env | {"ANTHROPIC_BASE_URL": client_env["OPENAI_BASE_URL"]}
    command = ["node", Path(__file__).parent / "vercel-ai.mjs", vendor, model, TASK, NOTE]
    result = json.loads(subprocess.check_output(command, env=env, timeout=60))
    if (vendor, model) == ("openai", "gpt-5.4-mini"):
        assert scripted.requests[0].path == "/v1/responses"
    assert_copied(scripted, result["saved"], result["answer"])
