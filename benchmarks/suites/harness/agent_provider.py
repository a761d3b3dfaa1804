"""A provider for the gateway's benchmark. It runs as a process of its own, and prints its URL.

It answers the three chat protocols at once. A streamed chat completion gets a word a second.
"""

import asyncio
import json
import re
from contextlib import suppress

STREAM_SECONDS = 20
MODEL = {"id": "r1", "model": "m", "created": 1, "created_at": 1}
USAGE = {"input_tokens": 100_000, "output_tokens": 2, "total_tokens": 100_002}
MESSAGE = {"id": "m1", "type": "message", "role": "assistant", "status": "completed"}
CHOICE = {"index": 0, "finish_reason": "stop"}
RESPONSES = {
    b"completions": {
        "object": "chat.completion",
        "choices": [CHOICE | {"message": {"role": "assistant", "content": "Done."}}],
        "usage": {"prompt_tokens": 100_000, "completion_tokens": 2, "total_tokens": 100_002},
    },
    b"responses": {
        "object": "response",
        "status": "completed",
        "output": [
            MESSAGE | {"content": [{"type": "output_text", "text": "Done.", "annotations": []}]}
        ],
        "usage": USAGE,
    },
    b"messages": MESSAGE
    | {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn", "usage": USAGE},
}


async def stream(writer: asyncio.StreamWriter) -> None:
    writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
    words = [{"index": 0, "delta": {"content": "word "}}] * STREAM_SECONDS
    for choice in [*words, CHOICE | {"delta": {}}]:
        chunk = MODEL | {"object": "chat.completion.chunk", "choices": [choice]}
        writer.write(f"data: {json.dumps(chunk)}\n\n".encode())
        await asyncio.sleep(1)
    writer.write(b"data: [DONE]\n\n")
    writer.close()


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)
            if not length:
                # LiteLLM probes its providers when it starts.
                writer.close()
                return
            body = await reader.readexactly(int(length[1]))
            if re.search(rb'"stream": ?true', body[-200:]):
                await stream(writer)
                return
            route = head.split()[1].split(b"?")[0].rsplit(b"/")[-1]
            answer = json.dumps(MODEL | RESPONSES[route])
            headers = f"content-type: application/json\r\ncontent-length: {len(answer)}"
            writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{answer}".encode())


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=2048, limit=1 << 20)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
