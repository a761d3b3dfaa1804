"""Sends oversized and ordinary requests concurrently to a release build limited to 2 GB."""

import base64
import collections
import contextlib
import io
import itertools
import json
import os
import random
import re
import struct
import subprocess
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from server_process import BINARY, ROOT, ServerProcess

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
MB = 1 << 20
CHAT = "POST /v1/chat/completions"
ORDINARY_CLIENTS = 2
OVERSIZED_CLIENTS = 6
RELATIONSHIPS = (
    '<Relationships><Relationship Id="a" Target="word/document.xml" Type="http://schemas.'
    'openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>'
)


def user_message(text):
    return {"role": "user", "content": text}


def png(side, colour):
    """Returns a single-color square PNG, which compresses to a few KB at any size."""
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 3, 0, 0, 0)),
        (b"PLTE", bytes([colour % 256, colour // 256 % 256, 0])),
        (b"tRNS", b"\x80"),
        (b"IDAT", zlib.compress(bytes(side * (1 + (side + 7) // 8)))),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    )


def docx(paragraphs):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = "<w:p><w:r><w:t>Some words in a paragraph.</w:t></w:r></w:p>" * paragraphs
    document = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", document)
        archive.writestr("_rels/.rels", RELATIONSHIPS)
    return packed.getvalue()


def file(name, content):
    if isinstance(content, bytes):
        return {"name": name, "base64": base64.b64encode(content).decode()}
    return {"name": name, "text": content}


def compile_request(*files):
    inputs = {"files": list(files), "question": "Where is order 7?"}
    return "POST /v1/compile", {"prompt": "read", "inputs": inputs}


def chat_request(messages, **fields):
    return CHAT, {"model": "mock/m", "messages": messages, **fields}


def oversized_requests():
    """Returns requests by name. `@@@@` in a body is replaced on each call, to bypass caches."""
    table = "id,@@@@,note\n" + "".join(f"{n},c{n % 997},order {n}\n" for n in range(1_500_000))
    schema = {"type": "object", "title": "@@@@", "properties": {"a": {"enum": [*range(300_000)]}}}
    output_format = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    wide = "a" * 100_000 + ",@@@@" + "b" * 100_000 + "\n" + "1,2\n" * 30_000
    records = json.dumps([{"id": n, "a": [1, 2]} for n in range(1_000_000)] + ["@@@@"])
    return {
        "a body past the limit": chat_request([user_message("x" * 100 * MB)]),
        "an 80 MB message": chat_request([user_message("@@@@ " + "word " * 16 * MB)]),
        "500,000 turns": chat_request([user_message("Hello")] * 500_000 + [user_message("@@@@")]),
        "four million JSON values": chat_request([user_message("@@@@")], extra=[0] * 4_000_000),
        "a large schema": chat_request([user_message("Hello")], response_format=output_format),
        "a 10 MB table": compile_request(file("orders.csv", table[: 10 * MB])),
        "a 40 MB table": compile_request(file("orders.csv", table)),
        "a 40 MB table, inspected": ("POST /v1/inspect", {"file": file("orders.csv", table)}),
        "long column names": ("POST /v1/inspect", {"file": file("wide.csv", wide)}),
        "a million JSON records": compile_request(file("records.json", records)),
        "a 5 MB Markdown file": compile_request(file("a.md", "@@@@\n" + "# a\n" * MB)),
        "a million HTML elements": compile_request(
            file("a.html", "@@@@" + "<p><b>a</b></p>" * 500_000)
        ),
        "a DOCX that unpacks to 300 MB": compile_request(file("@@@@.docx", docx(5_000_000))),
        "20,000 files": compile_request(*(file(f"{n}.txt", "@@@@ note") for n in range(20_000))),
        "a long file name": compile_request(file("a/" * 10_000 + "note.txt", "Hello")),
        "a 50 MB scan": ("POST /v1/scan", {"text": "@@@@ " + "4111111111111111 and " * 2_500_000}),
        "a 60 MB count": ("POST /v1/count", {"text": "字" * 10 * MB + "@@@@", "model": "mock/m"}),
    }


def send(server, route, body):
    """Returns the status, or `closed` if the server rejects the body while it is being sent."""
    try:
        return server.request(route, body)[0]
    except (BrokenPipeError, ConnectionResetError):
        return "closed"


@pytest.mark.long
def test_oversized_requests_neither_abort_the_server_nor_starve_ordinary_ones(project, provider):
    subprocess.run(
        ["cargo", "build", "--release", "--locked", "-p", "cuecard-cli"], cwd=ROOT, check=True
    )
    program = ["prlimit", f"--data={2 << 30}", BINARY.parent.parent / "release/cuecard"]
    provider.bodies = collections.deque(maxlen=1)
    oversized = {
        name: (route, json.dumps(body).encode())
        for name, (route, body) in oversized_requests().items()
    }
    statuses = collections.defaultdict(collections.Counter)
    latencies = []
    serial = itertools.count()

    def send_oversized(seed):
        rng = random.Random(seed)
        while time.monotonic() < deadline:
            name = rng.choice([*oversized, "an 80-megapixel image"])
            number = next(serial)
            if name in oversized:
                route, body = oversized[name]
                body = body.replace(b"@@@@", b"n%d" % number)
            else:
                route, body = compile_request(file("scan.png", png(8900, number)))
            statuses[name][send(server, route, body)] += 1

    def send_ordinary():
        orders = "id,note\n" + "".join(f"{n},order {n}\n" for n in range(200))
        while time.monotonic() < deadline:
            number = next(serial)
            for route, body in (
                chat_request([user_message(f"Hi {number}")]),
                compile_request(file(f"{number}.csv", orders)),
            ):
                started = time.monotonic()
                statuses["ordinary"][send(server, route, body)] += 1
                latencies.append(time.monotonic() - started)
            time.sleep(0.02)

    with ServerProcess(project, program=program) as server, ThreadPoolExecutor(16) as pool:
        sections = [
            {"from": "files", "rank_by": ["question"], "priority": 1},
            {"text": "{{ question }}"},
        ]
        server.publish("read", inputs={"files": "files", "question": "text"}, sections=sections)
        deadline = time.monotonic() + SECONDS
        clients = [pool.submit(send_oversized, seed) for seed in range(OVERSIZED_CLIENTS)]
        clients += [pool.submit(send_ordinary) for _ in range(ORDINARY_CLIENTS)]
        for client in clients:
            with contextlib.suppress(ConnectionError):
                client.result()
        assert server.process.poll() is None, server.log.read_text()[-2000:]
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())

    latencies.sort()
    print(f"peak memory {int(peak[1]) // 1024} MB; ordinary requests took", end=" ")
    print(
        {share: round(latencies[int(share * (len(latencies) - 1))], 3) for share in (0.5, 0.99, 1)}
    )
    print(*(f"{name}: {dict(counts)}" for name, counts in statuses.items()), sep="\n")
    assert set(statuses.pop("ordinary")) == {200}
    assert set().union(*statuses.values()) <= {200, 400, 413, 422, 429, "closed"}
