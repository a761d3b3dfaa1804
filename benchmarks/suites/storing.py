"""Times the prompt registry and A/B tests on both databases, compared with MLflow and Langfuse."""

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
from data.jobs import WORK_DIR
from peers.by_feature import REPORT_SQL
from report.tables import format_duration, print_header, print_row
from suites.harness.timing import RELEASE_DIR, report_process, run_rust_job

VERSIONS = 200
OBSERVATIONS = 1_000_000

PeerTimes = dict[str, tuple[str, float]]


def median_seconds(count: int, work: Callable[[int], object]) -> float:
    seconds = []
    for index in range(count):
        start = time.perf_counter()
        work(index)
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def time_mlflow(texts: list[str], directory: str) -> PeerTimes:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    from mlflow import MlflowClient

    client = MlflowClient(*[f"sqlite:///{directory}/mlflow.db"] * 2)
    work: dict[str, Callable[[int], object]] = {
        "publish": lambda index: client.register_prompt("p", texts[index]),
        "promote": lambda index: client.set_prompt_alias("p", "production", index + 1),
        "unseen": lambda index: client.load_prompt("p", index + 1),
    }
    return {
        job: ("MLflow on SQLite", median_seconds(VERSIONS, operation))
        for job, operation in work.items()
    }


def time_langfuse(text: str) -> PeerTimes:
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
        return {
            "cached": (
                "Langfuse's client",
                median_seconds(100_000, lambda _: client.get_prompt("p")),
            )
        }


def time_group_by(store: str) -> PeerTimes:
    """Times computing an A/B test report from the raw observations."""
    connection = sqlite3.connect(store)
    seconds = median_seconds(3, lambda _: connection.execute(REPORT_SQL, ["large"]).fetchall())
    connection.close()
    return {"report": ("`GROUP BY` on SQLite", seconds)}


def main() -> None:
    texts = [
        f"{n}. {text.replace('{', '(')}"
        for n, text in enumerate(islice(jobs.prose_passages(), VERSIONS))
    ]
    sections = ([{"role": "system", "text": text}, {"text": "{{ q }}"}] for text in texts)
    job = {
        "prompts": [
            json.dumps({"sections": prompt_sections}, ensure_ascii=False)
            for prompt_sections in sections
        ],
        "observations": OBSERVATIONS,
    }
    with tempfile.TemporaryDirectory(dir=WORK_DIR) as directory:
        times = []
        for store in [f"{os.environ['CUECARD_TEST_POSTGRES']}/postgres", f"{directory}/store.db"]:
            os.environ["CUECARD_STORE"] = store
            times.append(dict(run_rust_job(job)))
        postgres, sqlite = times
        peers = time_mlflow(texts, directory) | time_langfuse(texts[0]) | time_group_by(store)
        print_header("Job", "SQLite", "PostgreSQL", "Peer", "Peer's time", "Ratio")
        for key, label in {
            "publish": "Publish a version",
            "promote": "Move a label",
            "unseen": "Load a version for the first time",
            "cached": "Resolve a cached label",
            "compile": "Compile two short messages, for comparison",
            "assign": "Assign a new user",
            "assigned": "Look up a user's variant",
            "record": "Record one observation",
            "assign all": "Assign a million users at once",
            "record all": "Record a million observations at once",
            "report": "A/B report on a million observations",
        }.items():
            peer, seconds = peers.get(key, ("", 0.0))
            peer_cells = (
                (format_duration(seconds), f"{seconds / sqlite[key]:,.1f}×") if peer else ("", "")
            )
            print_row(
                label,
                format_duration(sqlite[key]),
                format_duration(postgres[key]),
                peer,
                *peer_cells,
            )
        print_header("Whole process", "Time", "Peak memory")
        report = [RELEASE_DIR / "cuecard", "experiment", "report"]
        report_process(f"`experiment report` on {VERSIONS} observations", *report, "small")
        report_process("The same on a million", *report, "large")
    del os.environ["CUECARD_STORE"]
