"""Times the next turn of a long agent conversation in cuecard and LiteLLM, and many streams."""

import asyncio
import http.client
import json
import resource
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tiktoken

from report.tables import print_header, print_row
from suites.serving import KEY, memory_megabytes, start_server

TOKENS = 100_000
TURNS = 100
WARM_UP_TURNS = 10
STREAMS = 1000
HEADERS = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
ROUTES = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
VENDORS = {"gpt-5.4-mini": "openai", "claude-sonnet-5-5": "anthropic"}
SECRET_FILE = (
    'OPENAI_API_KEY="sk-live-Qx7Lm2Vb9Tn4Rc8Zk5Hd"\nDB=postgres://app:localpass42@db/app\n'
)

Json = dict[str, Any]


def source_excerpts(characters: int) -> Iterator[str]:
    """Yields the files of Python's standard library in parts, as a coding agent would read them."""
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        text = path.read_text(encoding="utf-8")
        yield from (text[start : start + characters] for start in range(0, len(text), characters))


def step(api: str, number: int, result: str) -> list[Json]:
    """Returns a tool call and its result in the format of `api`."""
    call_id = f"call_{number}"
    arguments = {"path": f"lib/module_{number}.py"}
    function = {"name": "read_file", "arguments": json.dumps(arguments)}
    if api == "chat":
        call = {"id": call_id, "type": "function", "function": function}
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ]
    if api == "responses":
        return [
            {"type": "function_call", "call_id": call_id, **function},
            {"type": "function_call_output", "call_id": call_id, "output": result},
        ]
    use = {"type": "tool_use", "id": call_id, "name": "read_file", "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]


def request_bodies(api: str, model: str, first_result: str) -> Iterator[Json]:
    """Yields the turns of a conversation from `TOKENS` on. Each adds a call and its result."""
    encoding = tiktoken.get_encoding("o200k_base")
    items = [{"role": "user", "content": "Review the library."}, *step(api, 0, first_result)]
    tokens = 0
    for number, result in enumerate(source_excerpts(4000), 1):
        tokens += len(encoding.encode_ordinary(result))
        # Later results are shorter, so that the conversation stays near its size.
        items += step(api, number, result if tokens < TOKENS else result[:1000])
        if tokens >= TOKENS:
            limit = {"max_tokens": 1000} if api == "messages" else {}
            yield {"model": model, "input" if api == "responses" else "messages": items, **limit}


def post(connection: http.client.HTTPConnection, route: str, body: bytes) -> float:
    started = time.perf_counter()
    connection.request("POST", route, body, HEADERS)
    response = connection.getresponse()
    text = response.read()
    seconds = time.perf_counter() - started
    if response.status != 200:
        sys.exit(f"{route} failed: {text!r}")
    return seconds


def added_milliseconds(urls: list[str], api: str, model: str, first_result: str) -> float:
    """Returns the median time through the second URL, minus that through the first."""
    connections = [http.client.HTTPConnection(url.removeprefix("http://")) for url in urls]
    rows = []
    for _, body in zip(
        range(WARM_UP_TURNS + TURNS), request_bodies(api, model, first_result), strict=False
    ):
        encoded = json.dumps(body).encode()
        rows.append([post(connection, ROUTES[api], encoded) for connection in connections])
    direct, through = map(statistics.median, zip(*rows[WARM_UP_TURNS:], strict=True))
    return 1e3 * float(through - direct)


async def hold_streams(url: str, body: Json) -> None:
    """Opens `STREAMS` streams, 200 a second, and reads them all to their end."""
    encoded = json.dumps(body | {"stream": True}).encode()
    headers = HEADERS | {
        "content-length": str(len(encoded)),
        "host": "local",
        "connection": "close",
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    async def read(number: int) -> bool:
        await asyncio.sleep(number / 200)
        reader, writer = await asyncio.open_connection("127.0.0.1", url.rsplit(":", 1)[1])
        writer.write(f"POST {ROUTES['chat']} HTTP/1.1\r\n{lines}\r\n".encode() + encoded)
        return b"[DONE]" in await reader.read()

    if not all(await asyncio.gather(*map(read, range(STREAMS)))):
        sys.exit("a stream did not finish")


@contextmanager
def provider() -> Iterator[str]:
    command = [sys.executable, "-m", "suites.harness.agent_provider"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def settings(name: str, url: str) -> Json:
    urls = {"openai": f"{url}/v1", "anthropic": url}
    if name == "cuecard":
        return {"providers": {vendor: {"base_url": base} for vendor, base in urls.items()}}
    routes = {
        model: {"model": f"{vendor}/{model}", "api_base": urls[vendor], "api_key": "none"}
        for model, vendor in VENDORS.items()
    }
    return {
        "model_list": [
            {"model_name": name, "litellm_params": route} for name, route in routes.items()
        ]
    }


def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gpt, claude = VENDORS
    jobs = {
        "Chat Completions": ("chat", gpt, "No settings."),
        "Responses": ("responses", gpt, "No settings."),
        "Messages": ("messages", claude, "No settings."),
        "Messages, with two secrets to mask": ("messages", claude, SECRET_FILE),
        "Chat Completions translated to Messages": ("chat", claude, "No settings."),
    }
    with provider() as url:
        added = []
        for name in ["cuecard", "LiteLLM"]:
            with start_server(name, settings(name, url)) as (server_url, _):
                added.append([added_milliseconds([url, server_url], *job) for job in jobs.values()])
        print_header("Next turn", "cuecard adds", "LiteLLM adds")
        for label, ours, theirs in zip(jobs, *added, strict=True):
            print_row(label, f"{ours:.2f} ms", f"{theirs:.1f} ms, {theirs / ours:.0f}×")

        print_header("1,000 slow streams", "Peak memory")
        question = {"model": gpt, "messages": [{"role": "user", "content": "Tell me a story."}]}
        conversation = next(request_bodies("chat", gpt, "No settings."))
        for label, body in [("A question each", question), ("100,000 tokens each", conversation)]:
            with start_server("cuecard", settings("cuecard", url)) as (server_url, pid):
                asyncio.run(hold_streams(server_url, body))
                print_row(label, f"{memory_megabytes(pid, 'VmHWM'):.0f} MB")
