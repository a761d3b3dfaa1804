"""A mock OpenAI-compatible provider on loopback, which echoes the last message.

Some messages trigger other behavior: "status N", "sleep SECONDS", "use a tool", "say nothing",
"decline", "run on" (the output token limit), and any that ends in "break off" (a truncated stream).
"""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOOL_CALL = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": '{"id":7}'}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.bodies.append(body)
        last = body["messages"][-1]
        text = re.sub(r"</?data[^>]*>", "", str(last["content"])).strip()
        if text.startswith("status "):
            self.send_response(int(text.split()[1]))
            self.send_header("retry-after", "7")
            self.end_headers()
            return
        time.sleep(float(text.split()[1]) if re.fullmatch(r"sleep [\d.]+", text) else 0)
        message = {"role": "assistant", "content": text or "Nothing."}
        finish_reason = "stop"
        if "response_format" in body:
            message["content"] = f"```json\n{json.dumps({'said': text})}\n```"
        elif text == "use a tool":
            message = {"role": "assistant", "tool_calls": [TOOL_CALL]}
            finish_reason = "tool_calls"
        elif text == "say nothing":
            message["content"] = ""
        elif text == "decline":
            message = {"role": "assistant", "refusal": "No.", "reasoning_content": "Unsafe."}
        elif text == "run on":
            finish_reason = "length"
        self.send_response(200)
        self.send_header(
            "content-type", "text/event-stream" if body.get("stream") else "application/json"
        )
        self.end_headers()
        usage = {"prompt_tokens": 30, "completion_tokens": 3}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())
            return
        deltas = [{"content": word} for word in re.findall(r"\S+\s*", message.get("content", ""))]
        for delta in deltas or [{"tool_calls": [{"index": 0, **TOOL_CALL}]}]:
            self.send_event({"choices": [{"index": 0, "delta": delta}]})
        if not text.endswith("break off"):
            self.send_event(
                {
                    "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}],
                    "usage": usage,
                }
            )
            self.wfile.write(b"data: [DONE]\n\n")

    def send_event(self, data):
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

    def log_message(self, *_):
        pass


class MockProvider(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        provider_settings = {
            "api": "openai",
            "base_url": self.url,
            "retries": 0,
            "detect_cuts": False,
        }
        self.settings = {
            "model": "mock/m",
            "providers": {"mock": provider_settings},
            "models": {"mock/m": {"like": "gpt-4o", "price": {"input": 2.5, "output": 10}}},
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """Ignores errors, because some tests disconnect on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
