"""The peers that call a model. `model_clients.py NAME JOB.json` times one on a job."""

import http.client
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

WORK_DIR = Path(__file__).parents[1] / ".work"

# A client sends the messages, starting with the system message, and returns the response text.
Client = Callable[[list[Any]], str]


def bare_http_client(url: str, is_streamed: bool) -> Client:
    """Returns a minimal client, with no retries, validation or detection of truncated streams."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def send(messages: list[Any]) -> str:
        body = {"model": "m", "messages": messages, "stream": is_streamed}
        connection.request("POST", "/chat/completions", json.dumps(body).encode())
        raw_body = connection.getresponse().read()
        if not is_streamed:
            return str(json.loads(raw_body)["choices"][0]["message"]["content"])
        chunks = (json.loads(line[6:]) for line in raw_body.split(b"\n\n") if line[6:7] == b"{")
        return "".join(
            choice["delta"].get("content", "") for chunk in chunks for choice in chunk["choices"]
        )

    return send


def openai_client(url: str, is_streamed: bool) -> Client:
    import openai

    completions = openai.OpenAI(base_url=url, api_key="none").chat.completions

    def send(messages: list[Any]) -> str:
        if not is_streamed:
            return completions.create(model="m", messages=messages).choices[0].message.content or ""
        chunks = completions.create(model="m", messages=messages, stream=True)
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)

    return send


def tensorzero_client(url: str, is_streamed: bool) -> Client:
    os.environ["TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS"] = "1"
    os.environ["RUST_LOG"] = "error"
    import tensorzero

    config = WORK_DIR / "tensorzero.toml"
    config.write_text(
        f"""gateway.observability.enabled = false
models.m.routing = ["mock"]
[models.m.providers.mock]
type = "openai"
model_name = "m"
api_base = "{url}"
api_key_location = "none"
""",
        encoding="utf-8",
    )
    client = tensorzero.TensorZeroGateway.build_embedded(config_file=str(config))

    def send(messages: list[Any]) -> str:
        request = {"system": messages[0]["content"], "messages": messages[1:]}
        response = client.inference(model_name="m", input=request, stream=is_streamed)
        return "".join(
            block.text
            for part in (response if is_streamed else [response])
            for block in part.content
        )

    return send


def main(name: str, path: str) -> None:
    job = json.loads(Path(path).read_text(encoding="utf-8"))
    clients = {"bare": bare_http_client, "openai": openai_client, "tensorzero": tensorzero_client}
    send = clients[name](job["url"], job["is_streamed"])
    timings = []
    for call in job["calls"]:
        system = {"role": "system", "content": job["rules"]}
        question = call["question"]
        messages = [system, *call["history"], {"role": "user", "content": question}]
        start = time.perf_counter()
        text = send(messages)
        timings.append({"seconds": time.perf_counter() - start, "tokens": len(text)})
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
