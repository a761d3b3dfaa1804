"""An OpenAI-compatible provider on loopback, whose responses come from a function."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calls(*name_and_arguments):
    """Returns a message that calls tools. Arguments that are not a string become JSON."""

    def call(number, name, arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return {
            "id": f"c{number}",
            "type": "function",
            "function": {"name": name, "arguments": text},
        }

    return {"tool_calls": [call(number, *pair) for number, pair in enumerate(name_and_arguments)]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.bodies.append(body)
        result = self.server.respond(body)
        status = result if isinstance(result, int) else 200
        message = result if isinstance(result, dict) else {"content": str(result)}
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"message": {"role": "assistant", **message}, "finish_reason": reason}
        usage = self.server.usage
        payload = (
            {"choices": [choice], "usage": usage}
            if status == 200
            else {"error": {"message": "No."}}
        )
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after-ms", "10")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class FunctionProvider(ThreadingHTTPServer):
    """`respond(body)` returns a text, a message or an HTTP status. Each response costs $0.001."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies = []
        self.usage = {"prompt_tokens": 1000, "completion_tokens": 0}
        self.respond = lambda _: "OK"
        self.url = f"http://127.0.0.1:{self.server_port}"
        provider = {"api": "openai", "base_url": self.url, "detect_cuts": False}
        model = {"like": "gpt-5.4-mini", "price": {"input": 1, "output": 1}}
        self.settings = {
            "model": "own/m",
            "api": "chat",
            "providers": {"own": provider, "openai": provider},
            "models": {"own/m": model, "own/free": {"window": 9000}},
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def script(self, *responses):
        """Gives these responses in turn, and then repeats the last."""
        start = len(self.bodies)
        self.respond = lambda _: responses[min(len(self.bodies) - start, len(responses)) - 1]

    def handle_error(self, *_):
        """Ignores errors, because some tests disconnect on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
