"""Times the console: keystrokes in the playground, and page loads with a large database."""

import html
import http.client
import json
import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from data.jobs import WORK_DIR
from report.tables import print_header, print_row
from suites.harness.mock_provider import mock_provider, mock_settings
from suites.harness.timing import RELEASE_DIR
from suites.serving import KEY

VERSIONS = 10_000
CALLS = 1_000_000

# Copies the first rows to create many prompts, and many versions and calls of the prompt `p`.
FILL_SQL = """
INSERT INTO cuecard_versions {versions} SELECT 'q' || n, version, 0, checksum, status, detail, files
  FROM cuecard_versions, numbers;
INSERT INTO cuecard_labels SELECT name, 'production', version
  FROM cuecard_versions WHERE name <> 'p';
INSERT INTO cuecard_versions {versions} SELECT name, '1.' || n, n, checksum, 'draft', detail, files
  FROM cuecard_versions, numbers WHERE name = 'p';
INSERT INTO cuecard_events {versions} SELECT n + 2, name, detail
  FROM cuecard_events, numbers WHERE position = 1;
INSERT INTO cuecard_calls {calls} SELECT '00' || (10000000 + n), prompt, 'u' || (n % 1000), detail
  FROM cuecard_calls, numbers;
"""
PAGES = {
    "Prompts": "/prompts",
    "Prompts, search for one prompt by name": "/prompts?search=q9999",
    "Prompts, search for a field name": "/prompts?search=author",
    "One prompt's versions and log": "/prompts/p",
    "Calls": "/calls",
    "Calls of one prompt, page starting at call 500,000": "/calls?prompt=p&after=0010500000",
    "Calls of one user": "/calls?unit=u7",
    "The playground's page": "/?prompt=p",
}


class ConsoleClient:
    """An HTTP client that is signed in to the console."""

    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"))
        self.headers = {"authorization": f"Bearer {KEY}"}
        self.connection.request("POST", "/console/session", headers=self.headers)
        with self.connection.getresponse() as response:
            cookie = response.headers["set-cookie"].split(";")[0]
            response.read()
        self.headers = {"cookie": cookie, "x-cuecard-console": "1"}

    def fetch(self, path: str, body: object = None) -> tuple[float, str]:
        method, data = ("POST", json.dumps(body)) if body else ("GET", None)
        start = time.perf_counter()
        self.connection.request(method, path, data, self.headers)
        response = self.connection.getresponse()
        text = response.read().decode()
        assert response.status == 200, text
        return time.perf_counter() - start, text


@contextmanager
def console_server(directory: str, *flags: str, store: str = "") -> Iterator[ConsoleClient]:
    command = [f"{RELEASE_DIR}/cuecard", "serve", "--listen=127.0.0.1:0", "--json", *flags]
    env = os.environ | {"CUECARD_ADMIN_KEY": KEY, "CUECARD_STORE": store}
    with subprocess.Popen(
        command, cwd=directory, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            assert server.stdout
            yield ConsoleClient(json.loads(server.stdout.readline())["url"])
        finally:
            server.terminate()


def format_times(seconds: list[float]) -> str:
    return f"{median(seconds) * 1e3:.1f} ms; {max(seconds) * 1e3:.0f} at most"


def time_keystrokes(client: ConsoleClient) -> None:
    opening = re.findall(r'data-initial-state="([^"]*)"', client.fetch("/")[1])[0]
    draft = json.loads(html.unescape(opening)) | {"side": "a"}
    del draft["keys"]
    client.fetch("/console/preview", draft)
    print_header("A keystroke on the support example", "Time")
    for label, texts, name in [
        ("In the question", draft["inputs"]["values"], "question"),
        ("In the prompt", draft["prompt"]["files"], "prompt.yaml"),
    ]:
        seconds = []
        for letter in "and then the handle came off as well " * 3:
            texts[name] = re.sub("(?= refund)", letter, texts[name], count=1)
            elapsed, text = client.fetch("/console/preview", draft)
            assert "parts" in json.loads(text)
            seconds.append(elapsed)
        print_row(label, format_times(seconds))


def fill_store(client: ConsoleClient, store: str) -> None:
    client.fetch(
        "/v1/prompts", {"files": {"p.yaml": "system_prompt: Help."}, "labels": ["production"]}
    )
    client.fetch("/v1/run", {"prompt": "p", "inputs": {"input": "Hello"}})
    client.fetch("/v1/calls")
    numbers = (
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {})"
    )
    sql = FILL_SQL.format(versions=numbers.format(VERSIONS), calls=numbers.format(CALLS))
    if "://" in store:
        subprocess.run(
            ["psql", "-q", "-vON_ERROR_STOP=1", store], input=f"{sql} ANALYZE;".encode(), check=True
        )
    else:
        with closing(sqlite3.connect(store)) as database:
            database.executescript(sql)


def main() -> None:
    postgres = os.environ["CUECARD_TEST_POSTGRES"]
    subprocess.run(["psql", "-qc", "CREATE DATABASE console", f"{postgres}/postgres"], check=True)
    with tempfile.TemporaryDirectory(dir=WORK_DIR) as directory, mock_provider(50) as url:
        with console_server(directory, "--demo") as client:
            time_keystrokes(client)
        Path(directory, "cuecard.yaml").write_text(json.dumps(mock_settings(url)), encoding="utf-8")
        columns = []
        for store in [f"{directory}/store.db", f"{postgres}/console"]:
            with console_server(directory, store=store) as client:
                fill_store(client, store)
                columns.append(
                    [
                        format_times([client.fetch(path)[0] for _ in range(20)])
                        for path in PAGES.values()
                    ]
                )
    print_header("Page", "SQLite", "PostgreSQL")
    for cells in zip(PAGES, *columns, strict=True):
        print_row(*cells)
