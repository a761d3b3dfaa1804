"""Times every feature through every interface, on inputs that were not used for tuning."""

import contextlib
import csv
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from data import jobs
from data.jobs import SYSTEM_PROMPT, WORK_DIR
from peers.by_feature import PEERS, load_input
from report.tables import format_duration, print_header, print_row
from suites import evaluating, reading
from suites.harness.interfaces import Work, cli_interface, http_interface, python_interface
from suites.harness.mock_provider import mock_provider, mock_settings
from suites.harness.timing import RELEASE_DIR, ROOT, run_rust_job

# The first call is a warm-up, and is not counted.
CALLS = 8
PROCESSES = 3


class FeatureJob(NamedTuple):
    label: str
    feature: str
    peer: str | None
    file_name: str
    content: Callable[[], bytes | str | Path]
    """Makes the input file for one call. Its content must not come from a cache."""


def untuned_passages() -> Iterator[str]:
    """Yields passages of Debian Reference in English and the handbook in traditional Chinese."""
    english = " ".join(jobs.paragraphs("debian-reference/*.en.html"))
    chinese = "".join(jobs.cjk_paragraphs("doc/debian-handbook/html/zh-TW/*.html"))
    for pair in zip(jobs.slices(english, 420), jobs.slices(chinese, 155), strict=False):
        yield from (text.replace("{", "(") for text in pair)


def all_jobs() -> list[FeatureJob]:
    texts = untuned_passages()
    rng = random.Random(11)

    def chat(turns: int) -> str:
        return json.dumps({"question": next(texts), "history": jobs.chat_turns(texts, turns)})

    def text(count: int) -> str:
        return "\n".join(islice(texts, count))

    def markdown(count: int) -> str:
        return "".join(f"## Part {number}\n\n{text(2)}\n\n" for number in range(count))

    def records(rows: int) -> str:
        return json.dumps({"orders": list(csv.DictReader(io.StringIO(jobs.orders_csv(rng, rows))))})

    def photo(megapixels: int) -> bytes:
        """Appends random bytes, so that caches treat each photo as a new file."""
        return reading.make_photo(megapixels, seed=11).read_bytes() + rng.randbytes(8)

    def prompt(sections: int) -> str:
        return json.dumps(
            {"name": "q", "sections": [{"text": passage} for passage in islice(texts, sections)]}
        )

    def suite(count: int) -> str:
        cases = [
            {"inputs": {"input": f"{rng.random()} {passage}"}} for passage in islice(texts, count)
        ]
        return json.dumps({"prompt": "ask@1", "checks": evaluating.CHECKS, "cases": cases})

    def installed_file(path: str) -> Callable[[], Path]:
        return lambda: reading.SHARE / path

    def at_sizes(
        label: str,
        sizes: tuple[int, int],
        spec: tuple[str, str | None, str],
        make: Callable[[int], bytes | str | Path],
    ) -> list[FeatureJob]:
        return [FeatureJob(label.format(size), *spec, partial(make, size)) for size in sizes]

    def document(suffix: str) -> tuple[str, str, str]:
        return "read", "markitdown", f"file.{suffix}"

    photos = ("photo", "Pillow with `draft`", "photo.jpg")
    pdf = ("read", "pypdfium2", "file.pdf")
    split = ("read", "LangChain's splitter")
    return [
        *at_sizes(
            "Compile, {:,} turns", (100, 1000), ("compile", "LangChain", "inputs.json"), chat
        ),
        *at_sizes("Count, {:,} paragraphs", (2, 200), ("count", "tiktoken", "text.txt"), text),
        *at_sizes("Scan, {:,} paragraphs", (2, 200), ("scan", None, "text.txt"), text),
        *at_sizes("CSV, {:,} rows", (100, 10_000), document("csv"), partial(jobs.orders_csv, rng)),
        *at_sizes("JSON, {:,} records", (50, 2000), (*split, "file.json"), records),
        *at_sizes("Markdown, {:,} sections", (10, 1000), (*split, "file.md"), markdown),
        FeatureJob(
            "HTML, a page", *document("html"), installed_file("debian-reference/ch04.en.html")
        ),
        FeatureJob(
            "HTML, a chapter", *document("html"), installed_file("debian-reference/ch02.ja.html")
        ),
        FeatureJob("PDF, a booklet", *pdf, installed_file("R/doc/manual/R-data.pdf")),
        FeatureJob("PDF, a book", *pdf, installed_file("R/doc/manual/R-exts.pdf")),
        *at_sizes(
            "DOCX, {:,} paragraphs", (30, 600), document("docx"), partial(reading.make_docx, texts)
        ),
        *at_sizes(
            "XLSX, {:,} rows", (100, 3000), document("xlsx"), partial(reading.make_xlsx, rng)
        ),
        *at_sizes(
            "PPTX, {:,} slides", (5, 100), document("pptx"), partial(reading.make_pptx, texts)
        ),
        *at_sizes("Photo, {:,} megapixels", (3, 12), photos, photo),
        *at_sizes("Run, {:,} turns", (2, 60), ("run", "TensorZero", "inputs.json"), chat),
        *at_sizes("Publish, {:,} sections", (2, 100), ("publish", "MLflow", "q.yaml"), prompt),
        FeatureJob("A/B report, 200 users", "report", "`GROUP BY`", "id.txt", lambda: "small"),
        FeatureJob("A/B report, 100,000 users", "report", "`GROUP BY`", "id.txt", lambda: "large"),
        *at_sizes("Eval, {:,} cases", (10, 300), ("eval", "promptfoo", "suite.yaml"), suite),
    ]


def make_project(directory: Path, url: str) -> None:
    directory.mkdir()
    files = {
        "cuecard.yaml": json.dumps(mock_settings(url)),
        "chat.yaml": "guard: {forged-role: mask}" + jobs.prompt_yaml(jobs.TOKEN_BUDGET, "", ""),
        "photo.yaml": "inputs: {photo: files}\nsections: [{from: photo}]",
        "ask.yaml": f"guard: {{forged-role: mask}}\nsystem_prompt: '{SYSTEM_PROMPT}'",
    }
    for name, content in files.items():
        (directory / name).write_text(content, encoding="utf-8")
    with contextlib.chdir(directory):
        subprocess.run([RELEASE_DIR / "cuecard", "publish", "."], capture_output=True, check=True)
        versions = [f"sections: [{{text: 'Say {number}'}}]" for number in range(200)]
        run_rust_job({"prompts": versions, "observations": 100_000})


def write(path: Path, content: bytes | str | Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    content = content.read_bytes() if isinstance(content, Path) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def median_seconds(calls: list[Work]) -> float:
    seconds = []
    for work in calls:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        if not result:
            sys.exit(f"{work} returned nothing")
        del result
    return median(seconds[1:])


def peer_times(job: FeatureJob, paths: list[Path], url: str) -> tuple[float | None, float | None]:
    """Returns the peer's seconds per call in a warm process, and as a new process."""
    if job.peer is None:
        return None, None
    if job.peer == "promptfoo":
        cases = json.loads(paths[0].read_bytes())["cases"]
        evaluating.write_suites(Path.cwd(), url, [case["inputs"]["input"] for case in cases])
        seconds, _ = evaluating.time_eval(Path.cwd(), evaluating.PROMPTFOO, PROCESSES, False)
        return seconds, seconds
    peer = PEERS[job.peer]()
    run = partial(subprocess.run, capture_output=True, check=True)
    command = [sys.executable, str(ROOT / "benchmarks/peers/by_feature.py"), job.peer]
    return (
        median_seconds([partial(peer, load_input(path), path.suffix) for path in paths]),
        median_seconds([partial(run, [*command, str(path)]) for path in paths[: PROCESSES + 1]]),
    )


def format_with_speedup(seconds: float, peer_seconds: float | None) -> str:
    return format_duration(seconds) + (f", {peer_seconds / seconds:,.1f}×" if peer_seconds else "")


def main() -> None:
    print_header("Job", "Peer", "Rust", "Python", "HTTP", "Peer's process", "Command line")
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK_DIR))).absolute()
        url = stack.enter_context(mock_provider(20))
        make_project(root / "rust", url)
        # Each interface and the peer get a separate project, so they share no versions or cache.
        projects = [Path(shutil.copytree(root / "rust", root / name)) for name in "abcd"]
        factories = [python_interface, http_interface, cli_interface]
        interfaces = [
            stack.enter_context(factory(project))
            for factory, project in zip(factories, projects, strict=False)
        ]
        for job in all_jobs():
            paths = [
                write(root / str(number) / job.file_name, job.content()) for number in range(CALLS)
            ]
            with contextlib.chdir(root / "rust"):
                calls = run_rust_job(
                    {"feature": job.feature, "files": [os.fspath(path) for path in paths]}
                )
            if job.feature != "scan" and not all(call["tokens"] for call in calls):
                sys.exit(f"{job.label} returned nothing in Rust")
            rust_seconds = median(call["seconds"] for call in calls[1:])
            *warm_seconds, cli_seconds = (
                median_seconds([prepare(job.feature, path) for path in paths])
                for prepare in interfaces
            )
            with contextlib.chdir(projects[-1]):
                peer_seconds, peer_process_seconds = peer_times(job, paths, url)
            print_row(
                job.label,
                f"{job.peer}, {format_duration(peer_seconds)}" if peer_seconds else "",
                *(
                    format_with_speedup(seconds, peer_seconds)
                    for seconds in [rust_seconds, *warm_seconds]
                ),
                format_duration(peer_process_seconds) if peer_process_seconds else "",
                format_with_speedup(cli_seconds, peer_process_seconds),
            )
