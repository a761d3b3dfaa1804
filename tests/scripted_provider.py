"""A scripted provider on loopback that speaks Chat Completions, Responses and Messages.

It writes each protocol itself, so that a test does not check cuecard's encoders against themselves.
Streams arrive five characters at a time, which splits every placeholder between events.
"""

import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIGNATURE = "c2lnbmVkIHJlYXNvbmluZw=="


@dataclass
class Received:
    path: str
    headers: Message
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def tool_names(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools", [])]

    @property
    def tool_results(self):
        """The text of each tool result, in any protocol."""
        results = []
        items = self.body.get("messages") or self.body["input"]
        for item in items if isinstance(items, list) else []:
            if item.get("role") == "tool":
                results.append(item["content"])
            elif item.get("type", "").endswith("_output"):
                results.append(item["output"])
            elif isinstance(item.get("content"), list):
                blocks = [block for block in item["content"] if block["type"] == "tool_result"]
                results += [block["content"] for block in blocks]
        return [
            result if isinstance(result, str) else "".join(part["text"] for part in result)
            for result in results
        ]


@dataclass
class Reply:
    """What the model says. `call` is a tool's name and its arguments, or text for a custom tool."""

    text: str = ""
    call: tuple[str, dict | str] | None = None
    reasoning: str = ""


@dataclass
class Raw:
    """An exact response. `body` is JSON, or an iterator of the chunks of a stream."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def chat_completion(reply, number, request):
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    message = {"role": "assistant", "content": reply.text or None}
    deltas = [{"role": "assistant", "content": ""}]
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
        deltas += [{"reasoning_content": piece} for piece in pieces(reply.reasoning)]
    deltas += [{"content": piece} for piece in pieces(reply.text)]
    if reply.call:
        name, arguments = reply.call[0], json.dumps(reply.call[1])
        call = {"id": f"call_{number}", "type": "function"}
        message["tool_calls"] = [call | {"function": {"name": name, "arguments": arguments}}]
        parts = [call | {"function": {"name": name, "arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in pieces(arguments)]
        deltas += [{"tool_calls": [{"index": 0, **part}]} for part in parts]
    finish = {"index": 0, "finish_reason": "tool_calls" if reply.call else "stop"}
    if not request.get("stream"):
        choices = [finish | {"message": message}]
        return head | {"object": "chat.completion", "choices": choices, "usage": usage}
    head["object"] = "chat.completion.chunk"
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    chunks = [head | {"choices": [choice]} for choice in [*choices, finish | {"delta": {}}]]
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return iter([*map(event, chunks), "data: [DONE]\n\n"])


def response_items(reply, number):
    """Yields each output item as it starts, the events inside it, and the finished item."""
    if reply.reasoning:
        item = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        yield item, [], item | {"summary": summary, "encrypted_content": SIGNATURE}
    if reply.text:
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        at = {"content_index": 0, "logprobs": []}
        inner = [("content_part.added", at | {"part": part | {"text": ""}})]
        inner += [("output_text.delta", at | {"delta": piece}) for piece in pieces(reply.text)]
        inner += [("output_text.done", at | {"text": reply.text})]
        yield item, [*inner, ("content_part.done", at | {"part": part})], item | {"content": [part]}
    if reply.call:
        name, text = reply.call
        kind, key = "custom_tool_call", "input"
        if not isinstance(text, str):
            kind, key, text = "function_call", "arguments", json.dumps(text)
        item = {"type": kind, "id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
        inner = [(f"{kind}_{key}.delta", {"delta": piece}) for piece in pieces(text)]
        inner.append((f"{kind}_{key}.done", {key: text, "name": name}))
        yield item | {key: ""}, inner, item | {key: text}


def response(reply, number, request):
    started = {"id": f"resp_{number}", "object": "response", "created_at": 1, "output": []}
    started |= {"model": request["model"], "status": "in_progress", "tools": []}
    started |= {"tool_choice": "auto", "parallel_tool_calls": True}
    events = [("created", {"response": started}), ("in_progress", {"response": started})]
    output = []
    for index, (item, inner, done) in enumerate(response_items(reply, number)):
        at = {"output_index": index}
        output.append(done | {"status": "completed"})
        events.append(("output_item.added", at | {"item": item | {"status": "in_progress"}}))
        events += [(name, at | {"item_id": item["id"]} | fields) for name, fields in inner]
        events.append(("output_item.done", at | {"item": output[-1]}))
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    finished = started | {"status": "completed", "output": output, "usage": usage}
    if not request.get("stream"):
        return finished
    events.append(("completed", {"response": finished}))
    return (
        event({"type": f"response.{name}", "sequence_number": n, **fields}, f"response.{name}")
        for n, (name, fields) in enumerate(events)
    )


def message_blocks(reply, number):
    """Yields each content block as it starts, its deltas, and the finished block."""
    if reply.reasoning:
        block = {"type": "thinking", "thinking": "", "signature": ""}
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(reply.reasoning)]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        yield block, deltas, block | {"thinking": reply.reasoning, "signature": SIGNATURE}
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
        yield {"type": "text", "text": ""}, deltas, {"type": "text", "text": reply.text}
    if reply.call:
        name, arguments = reply.call
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        parts = pieces(json.dumps(arguments))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in parts]
        yield block, deltas, block | {"input": arguments}


def message(reply, number, request):
    started = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    started |= {"model": request["model"], "stop_reason": None, "stop_sequence": None}
    started["usage"] = {"input_tokens": 1000, "output_tokens": 1}
    stop = {"stop_reason": "tool_use" if reply.call else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 1000, "output_tokens": 100}
    blocks = list(message_blocks(reply, number))
    if not request.get("stream"):
        return started | stop | {"content": [done for *_, done in blocks], "usage": usage}
    events = [("message_start", {"message": started}), ("ping", {})]
    for index, (block, deltas, _) in enumerate(blocks):
        events.append(("content_block_start", {"index": index, "content_block": block}))
        events += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
        events.append(("content_block_stop", {"index": index}))
    events += [("message_delta", {"delta": stop, "usage": usage}), ("message_stop", {})]
    return (event({"type": name, **fields}, name) for name, fields in events)


def embeddings(_reply, _number, request):
    data = [{"object": "embedding", "index": 0, "embedding": [0.25, -0.5]}]
    usage = {"prompt_tokens": 1000, "total_tokens": 1000}
    return {"object": "list", "data": data, "model": request["model"], "usage": usage}


WRITERS = {
    "completions": chat_completion,
    "responses": response,
    "messages": message,
    "embeddings": embeddings,
    "count_tokens": lambda *_: {"input_tokens": 1000},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        received = Received(self.path, self.headers, raw)
        self.server.requests.append(received)
        answer = self.server.script(received)
        if isinstance(answer, Reply):
            write = WRITERS[self.path.split("?")[0].rsplit("/", 1)[1]]
            answer = Raw(write(answer, len(self.server.requests), received.body))
        is_whole = isinstance(answer.body, dict)
        self.send_response(answer.status)
        media_type = "application/json" if is_whole else "text/event-stream"
        for name, value in ({"content-type": media_type} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [json.dumps(answer.body)] if is_whole else answer.body:
            self.wfile.write(chunk if isinstance(chunk, bytes) else chunk.encode())

    def log_message(self, *_):
        pass


class ScriptedProvider(ThreadingHTTPServer):
    """Answers each request with `script(request)`, which returns a `Reply` or a `Raw`."""

    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.script = lambda _: Reply("Hello.")
        self.url = f"http://127.0.0.1:{self.server_port}"
        # These settings and variables make it OpenAI, Anthropic and a compatible server.
        self.settings = {"providers": {"local": {"base_url": f"{self.url}/v1"}}}
        self.env = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "the-openai-key-of-the-server",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "the-anthropic-key-of-the-server",
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
