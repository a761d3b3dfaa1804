"""Times every feature through every interface, beside its peer, on inputs of its own."""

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
from data.jobs import RULES, WORK
from peers.by_feature import RIVALS, loaded
from report.tables import heading, row, shown
from suites import evaluating, reading
from suites.harness.interfaces import Work, command_line, package, server
from suites.harness.mock_provider import provider, settings
from suites.harness.timing import RELEASE, ROOT, cuecard

# The first warms a process, and is left out.
CALLS = 8
PROCESSES = 3


class Job(NamedTuple):
    label: str
    feature: str
    peer: str | None
    name: str
    """Of its files."""
    content: Callable[[], bytes | str | Path]
    """Of one call's file. No cache may know it from an earlier one."""


def prose() -> Iterator[str]:
    """Debian Reference in English, and the handbook in traditional Chinese."""
    english = " ".join(jobs.paragraphs("debian-reference/*.en.html"))
    chinese = "".join(jobs.translated("doc/debian-handbook/html/zh-TW/*.html"))
    for pair in zip(jobs.slices(english, 420), jobs.slices(chinese, 155), strict=False):
        yield from (text.replace("{", "(") for text in pair)


def all_jobs() -> list[Job]:
    texts, rng = prose(), random.Random(11)

    def chat(turns: int) -> str:
        return json.dumps({"question": next(texts), "history": jobs.turns(texts, turns)})

    def text(count: int) -> str:
        return "\n".join(islice(texts, count))

    def markdown(count: int) -> str:
        return "".join(f"## Part {number}\n\n{text(2)}\n\n" for number in range(count))

    def records(rows: int) -> str:
        return json.dumps({"orders": list(csv.DictReader(io.StringIO(jobs.table(rng, rows))))})

    def photo(megapixels: int) -> bytes:
        """Bytes after its end make it another file to a cache."""
        return reading.photo(megapixels, seed=11).read_bytes() + rng.randbytes(8)

    def prompt(sections: int) -> str:
        return json.dumps({"name": "q", "sections": [{"text": t} for t in islice(texts, sections)]})

    def suite(count: int) -> str:
        cases = [{"inputs": {"input": f"{rng.random()} {t}"}} for t in islice(texts, count)]
        return json.dumps({"prompt": "ask@1", "checks": evaluating.CHECKS, "cases": cases})

    def shared(path: str) -> Callable[[], Path]:
        return lambda: reading.SHARE / path

    def each(
        label: str,
        sizes: tuple[int, int],
        how: tuple[str, str | None, str],
        make: Callable[[int], bytes | str | Path],
    ) -> list[Job]:
        return [Job(label.format(size), *how, partial(make, size)) for size in sizes]

    def document(suffix: str) -> tuple[str, str, str]:
        return "read", "markitdown", f"file.{suffix}"

    photos = ("photo", "Pillow with `draft`", "photo.jpg")
    pdf, split = ("read", "pypdfium2", "file.pdf"), ("read", "LangChain's splitter")
    return [
        *each("Compile, {:,} turns", (100, 1000), ("compile", "LangChain", "inputs.json"), chat),
        *each("Count, {:,} paragraphs", (2, 200), ("count", "tiktoken", "text.txt"), text),
        *each("Scan, {:,} paragraphs", (2, 200), ("scan", None, "text.txt"), text),
        *each("CSV, {:,} rows", (100, 10_000), document("csv"), partial(jobs.table, rng)),
        *each("JSON, {:,} records", (50, 2000), (*split, "file.json"), records),
        *each("Markdown, {:,} sections", (10, 1000), (*split, "file.md"), markdown),
        Job("HTML, a page", *document("html"), shared("debian-reference/ch04.en.html")),
        Job("HTML, a chapter", *document("html"), shared("debian-reference/ch02.ja.html")),
        Job("PDF, a booklet", *pdf, shared("R/doc/manual/R-data.pdf")),
        Job("PDF, a book", *pdf, shared("R/doc/manual/R-exts.pdf")),
        *each("DOCX, {:,} paragraphs", (30, 600), document("docx"), partial(reading.word, texts)),
        *each("XLSX, {:,} rows", (100, 3000), document("xlsx"), partial(reading.workbook, rng)),
        *each("PPTX, {:,} slides", (5, 100), document("pptx"), partial(reading.slides, texts)),
        *each("Photo, {:,} megapixels", (3, 12), photos, photo),
        *each("Run, {:,} turns", (2, 60), ("run", "TensorZero", "inputs.json"), chat),
        *each("Publish, {:,} sections", (2, 100), ("publish", "MLflow", "q.yaml"), prompt),
        Job("Report, 200 units", "report", "`GROUP BY`", "id.txt", lambda: "small"),
        Job("Report, 100,000 units", "report", "`GROUP BY`", "id.txt", lambda: "large"),
        *each("Eval, {:,} cases", (10, 300), ("eval", "promptfoo", "suite.yaml"), suite),
    ]


def make_project(folder: Path, url: str) -> None:
    folder.mkdir()
    files = {
        "cuecard.yaml": json.dumps(settings(url)),
        "chat.yaml": "guard: {forged-role: mask}" + jobs.prompt(jobs.ROOM, "", ""),
        "photo.yaml": "inputs: {photo: files}\nsections: [{from: photo}]",
        "ask.yaml": f"guard: {{forged-role: mask}}\nsystem_prompt: '{RULES}'",
    }
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    with contextlib.chdir(folder):
        subprocess.run([RELEASE / "cuecard", "publish", "."], capture_output=True, check=True)
        versions = [f"sections: [{{text: 'Say {number}'}}]" for number in range(200)]
        cuecard({"prompts": versions, "observations": 100_000})


def write(path: Path, content: bytes | str | Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    content = content.read_bytes() if isinstance(content, Path) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def timed(works: list[Work]) -> float:
    seconds = []
    for work in works:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        if not result:
            sys.exit(f"{work} gave nothing")
        del result
    return median(seconds[1:])


def peer_times(job: Job, paths: list[Path], url: str) -> tuple[float | None, float | None]:
    """In a warm process, and as a whole one."""
    if job.peer is None:
        return None, None
    if job.peer == "promptfoo":
        cases = json.loads(paths[0].read_bytes())["cases"]
        evaluating.write_suites(Path.cwd(), url, [case["inputs"]["input"] for case in cases])
        seconds, _ = evaluating.measured(Path.cwd(), evaluating.PROMPTFOO, PROCESSES, False)
        return seconds, seconds
    rival = RIVALS[job.peer]()
    run = partial(subprocess.run, capture_output=True, check=True)
    command = [sys.executable, str(ROOT / "benchmarks/peers/by_feature.py"), job.peer]
    return (
        timed([partial(rival, loaded(path), path.suffix) for path in paths]),
        timed([partial(run, [*command, str(path)]) for path in paths[: PROCESSES + 1]]),
    )


def beside(ours: float, theirs: float | None) -> str:
    return shown(ours) + (f", {theirs / ours:,.1f}×" if theirs else "")


def main() -> None:
    heading("Job", "Peer", "Rust", "Python", "HTTP", "Peer's process", "Command line")
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK))).absolute()
        url = stack.enter_context(provider(20))
        make_project(root / "rust", url)
        # A store each, so that none finds the others' versions and replies.
        folders = [Path(shutil.copytree(root / "rust", root / name)) for name in "abcd"]
        ways = [package, server, command_line]
        interfaces = [
            stack.enter_context(way(own)) for way, own in zip(ways, folders, strict=False)
        ]
        for job in all_jobs():
            paths = [write(root / str(number) / job.name, job.content()) for number in range(CALLS)]
            with contextlib.chdir(root / "rust"):
                calls = cuecard({"feature": job.feature, "files": [os.fspath(p) for p in paths]})
            if job.feature != "scan" and not all(call["tokens"] for call in calls):
                sys.exit(f"{job.label} gave nothing in Rust")
            rust = median(call["seconds"] for call in calls[1:])
            *warm, command = (timed([way(job.feature, p) for p in paths]) for way in interfaces)
            with contextlib.chdir(folders[-1]):
                peer, process = peer_times(job, paths, url)
            row(
                job.label,
                f"{job.peer}, {shown(peer)}" if peer else "",
                *(beside(seconds, peer) for seconds in [rust, *warm]),
                shown(process) if process else "",
                beside(command, process),
            )
