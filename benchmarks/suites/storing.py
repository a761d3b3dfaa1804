"""Times the registry and experiments on both databases, beside MLflow's and Langfuse's clients."""

import json
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice
from statistics import median

from data import jobs
from data.jobs import WORK
from peers.by_feature import REPORT
from report.tables import heading, row, shown
from suites.harness.timing import RELEASE, cuecard, process

VERSIONS = 200
OBSERVATIONS = 1_000_000

Peers = dict[str, tuple[str, float]]


def timed(count: int, work: Callable[[int], object]) -> float:
    seconds = []
    for index in range(count):
        start = time.perf_counter()
        work(index)
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def by_mlflow(texts: list[str], folder: str) -> Peers:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    from mlflow import MlflowClient

    client = MlflowClient(*[f"sqlite:///{folder}/mlflow.db"] * 2)
    work: dict[str, Callable[[int], object]] = {
        "publish": lambda index: client.register_prompt("p", texts[index]),
        "promote": lambda index: client.set_prompt_alias("p", "production", index + 1),
        "unseen": lambda index: client.load_prompt("p", index + 1),
    }
    return {job: ("MLflow on SQLite", timed(VERSIONS, one)) for job, one in work.items()}


def by_langfuse(text: str) -> Peers:
    from langfuse import Langfuse

    prompt = {"name": "p", "version": 1, "type": "text", "prompt": text}
    body = json.dumps({**prompt, "config": {}, "labels": [], "tags": []}).encode()

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n" + body)

    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        client = Langfuse(public_key="none", secret_key="none", base_url=url, tracing_enabled=False)
        return {"cached": ("Langfuse's client", timed(100_000, lambda _: client.get_prompt("p")))}


def by_query(store: str) -> Peers:
    """What a report costs when it is computed from the observations."""
    connection = sqlite3.connect(store)
    seconds = timed(3, lambda _: connection.execute(REPORT, ["large"]).fetchall())
    connection.close()
    return {"report": ("`GROUP BY` on SQLite", seconds)}


def main() -> None:
    texts = [
        f"{n}. {text.replace('{', '(')}" for n, text in enumerate(islice(jobs.prose(), VERSIONS))
    ]
    sections = ([{"role": "system", "text": text}, {"text": "{{ q }}"}] for text in texts)
    job = {
        "prompts": [json.dumps({"sections": own}, ensure_ascii=False) for own in sections],
        "observations": OBSERVATIONS,
    }
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        times = []
        for store in [f"{os.environ['CUECARD_TEST_POSTGRES']}/postgres", f"{folder}/store.db"]:
            os.environ["CUECARD_STORE"] = store
            times.append(dict(cuecard(job)))
        postgres, sqlite = times
        peers = by_mlflow(texts, folder) | by_langfuse(texts[0]) | by_query(store)
        heading("Job", "SQLite", "PostgreSQL", "Peer", "Peer's time", "Ratio")
        for key, label in {
            "publish": "Publish a version",
            "promote": "Move a label",
            "unseen": "Load a version for the first time",
            "cached": "Resolve a cached label",
            "compile": "Compile two short messages, to set beside that",
            "assign": "Assign a new unit",
            "assigned": "Look up a unit's arm",
            "record": "Record one observation",
            "assign all": "Assign a million units at once",
            "record all": "Record a million observations at once",
            "report": "Report on those",
        }.items():
            peer, seconds = peers.get(key, ("", 0.0))
            against = (shown(seconds), f"{seconds / sqlite[key]:,.1f}×") if peer else ("", "")
            row(label, shown(sqlite[key]), shown(postgres[key]), peer, *against)
        heading("Whole process", "Time", "Peak memory")
        report = [RELEASE / "cuecard", "experiment", "report"]
        process(f"`experiment report` on {VERSIONS} observations", *report, "small")
        process("The same on a million", *report, "large")
    del os.environ["CUECARD_STORE"]
