"""Times tool loops against the mock provider: agent_loops.py LIBRARY URL ROWS_IN_A_RESULT.

It prints the median seconds for each request of a loop.
"""

import asyncio
import http.client
import itertools
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable
from statistics import median

from suites.harness.mock_provider import mock_settings

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "PYDANTIC_AI_NO_BANNER": "1"}

RULES = "You are a support agent. Look an order up before you answer."
REQUESTS = 11
Loop = Callable[[str], Awaitable[object]]
numbers = itertools.count()


async def find_order(order_id: str) -> str:
    """Looks up an order by its ID."""
    # No two results are alike, so no cache can help.
    rows = range(int(sys.argv[3]))
    return "\n".join(
        f"{order_id}, item {next(numbers)}: a kettle, shipped from Leeds" for _ in rows
    )


def with_cuecard(url: str) -> Loop:
    import cuecard

    prompt = cuecard.Engine(mock_settings(url)).build("agent", system_prompt=RULES)

    async def run(question: str) -> object:
        return (await prompt.arun({"input": question}, tools=[find_order])).text

    return run


def with_pydantic_ai(url: str) -> Loop:
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none"))
    agent = Agent(model, instructions=RULES, tools=[find_order])

    async def run(question: str) -> object:
        return (await agent.run(question)).output

    return run


def with_openai_agents(url: str) -> Loop:
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
    from openai import AsyncOpenAI

    model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, api_key="none"))
    agent = Agent("agent", instructions=RULES, model=model, tools=[function_tool(find_order)])

    async def run(question: str) -> object:
        return (await Runner.run(agent, question, max_turns=REQUESTS)).final_output

    return run


def with_bare_http(url: str) -> Loop:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))

    async def run(question: str) -> object:
        messages = [{"role": "system", "content": RULES}, {"role": "user", "content": question}]
        while True:
            body = json.dumps({"messages": messages, "tools": []}).encode()
            connection.request("POST", "/chat/completions", body)
            message = json.load(connection.getresponse())["choices"][0]["message"]
            if "tool_calls" not in message:
                return message["content"]
            call = message["tool_calls"][0]
            result = await find_order(**json.loads(call["function"]["arguments"]))
            messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]

    return run


LIBRARIES = {
    "cuecard": with_cuecard,
    "Pydantic AI": with_pydantic_ai,
    "OpenAI Agents SDK": with_openai_agents,
    "bare": with_bare_http,
}


async def main(library: str, url: str) -> None:
    run = LIBRARIES[library](url)
    seconds = []
    for number in range(40):
        started = time.perf_counter()
        assert await run(f"Where is my order number {number}?") == "Done."
        seconds.append((time.perf_counter() - started) / REQUESTS)
    print(median(seconds[5:]))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2]))
