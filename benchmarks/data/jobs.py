"""Makes the jobs from real prose: Debian's handbook in English and its reference in Chinese."""

import csv
import io
import random
import sysconfig
from collections.abc import Iterator
from functools import cache
from html.parser import HTMLParser
from itertools import cycle, islice
from pathlib import Path
from typing import NotRequired, TypedDict

WORK = Path(__file__).parents[1] / ".work"
RULES = "You answer questions about Debian. Cite your sources, and never invent a command."
ROOM = 7600
KINDS = ["English", "Chinese", "code", "CSV"]
UNFILTERED = """
model: openai/gpt-4o
budget: {window: 8000, reserve: 400}
inputs: {question: text, orders: files}
sections: [{from: orders, priority: 50, rank_by: [question]}, {text: "{{ question }}"}]
"""


class Call(TypedDict):
    question: str
    history: list[dict[str, str]]
    policy: str
    orders: str


class Job(TypedDict):
    prompt: str | None
    room: int
    calls: list[Call]
    is_bound: NotRequired[bool]
    tokenizer: NotRequired[str]


class Paragraphs(HTMLParser):
    """Collects the text of a DocBook page's paragraphs."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []
        self.closer: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "p" or ("class", "para") in attrs:
            self.closer = tag
            self.found.append("")

    def handle_endtag(self, tag: str) -> None:
        if tag == self.closer:
            self.closer = None

    def handle_data(self, data: str) -> None:
        if self.closer:
            self.found[-1] += data


def paragraphs(*patterns: str) -> list[str]:
    parser = Paragraphs()
    for pattern in patterns:
        for page in sorted((WORK / "prose/usr/share").glob(pattern)):
            parser.feed(page.read_text(encoding="utf-8"))
    return list(dict.fromkeys(" ".join(text.split()) for text in parser.found))


@cache
def english() -> str:
    return "\n".join(paragraphs("doc/debian-handbook/html/en-US/*.html"))


def translated(*patterns: str) -> list[str]:
    """The paragraphs that are in Chinese or Japanese. Some of the translations are unfinished."""
    return [text for text in paragraphs(*patterns) if len(text.encode()) > 1.8 * len(text)]


@cache
def chinese() -> str:
    pages = "debian-reference/*.zh-cn.html", "doc/debian-handbook/html/zh-CN/*.html"
    return "\n".join(translated(*pages))


def slices(text: str, characters: int) -> Iterator[str]:
    """Cuts `text` up, and when it runs out starts again with other cuts."""
    for shift in cycle(range(0, characters, 7)):
        for start in range(shift, len(text) - characters, characters):
            yield text[start : start + characters]


def prose() -> Iterator[str]:
    """Texts of about 90 tokens, English and Chinese by turns."""
    for pair in zip(slices(english(), 420), slices(chinese(), 155), strict=False):
        yield from pair


def turns(texts: Iterator[str], count: int) -> list[dict[str, str]]:
    roles = islice(cycle(["user", "assistant"]), count)
    return [{"role": role, "content": next(texts)} for role in roles]


def table(rng: random.Random, rows: int) -> str:
    words = english().split()
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["order_id", "customer", "date", "amount", "note"])
    for row in range(rows):
        start = rng.randrange(len(words))
        date = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        amount = f"{rng.uniform(5, 900):.2f}"
        note = " ".join(words[start : start + 6])
        writer.writerow([f"A-{row}", f"C-{rng.randrange(900)}", date, amount, note])
    return out.getvalue()


def prompt(room: int, inputs: str, sections: str) -> str:
    return f"""
budget: {{window: {room + 400}, reserve: 400, step: 1}}
inputs: {{question: text, history: messages, {inputs}}}
sections:
  - {{role: system, text: "{RULES}"}}
  - {{from: history, priority: 50}}
  {sections}
  - {{id: question, text: "{{{{ question }}}}"}}
"""


def chat(scale: int) -> Job:
    texts = prose()
    calls = [
        Call(question=next(texts), history=turns(texts, 200 * scale), policy="", orders="")
        for _ in range(40 if scale == 1 else 8)
    ]
    return Job(prompt=prompt(ROOM * scale, "", ""), room=ROOM * scale, calls=calls)


def next_turns() -> Job:
    """Each call has the last one's history, and one more exchange."""
    job, history = chat(1), turns(prose(), 280)
    for number, call in enumerate(job["calls"]):
        call["history"] = history[: 200 + 2 * number]
    return job


def files(scale: int) -> Job:
    texts, rng = prose(), random.Random(1)
    calls = [
        Call(
            question=f"About order A-{rng.randrange(2000)}: {next(texts)[:100]}",
            history=turns(texts, 40),
            policy="".join(
                f"## Section {number}\n\n{next(texts)}\n\n{next(texts)}\n\n"
                for number in range(40 * scale)
            ),
            orders=table(rng, 2000 * scale),
        )
        for _ in range(20 if scale == 1 else 6)
    ]
    sections = """- {from: policy, priority: 50, rank_by: [question]}
  - {from: orders, priority: 50, rank_by: [question]}"""
    return Job(
        prompt=prompt(ROOM, "policy: files, orders: files", sections), room=ROOM, calls=calls
    )


def warm_files(scale: int) -> Job:
    """The same files and history on every call, and a new question."""
    job, texts, rng = files(scale), prose(), random.Random(4)
    first = job["calls"][0]
    questions = (f"About order A-{rng.randrange(2000)}: {text[:100]}" for text in texts)
    job["calls"] = [{**first, "question": question} for question in islice(questions, 500, 540)]
    return job


def unguarded(job: Job) -> Job:
    return {**job, "prompt": f"guard: {{all: allow}}{job['prompt']}"}


def sample(kind: str) -> str:
    if kind == "code":
        modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        return "".join(path.read_text(encoding="utf-8") for path in modules)[:1_000_000]
    if kind == "CSV":
        return table(random.Random(2), 12_000)
    return english() if kind == "English" else chinese()


@cache
def earlier_work() -> str:
    """Five megabytes that a process has counted before: other code, and Japanese prose."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-r]*/*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in modules)
    return code[:4_500_000] + "\n".join(translated("debian-reference/*.ja.html"))


def count(kind: str, characters: int) -> Job:
    """Each text is counted once, so no cache can have seen it."""
    text = sample(kind)
    pieces = islice(slices(text, characters), len(text) // characters - 1)
    calls = [Call(question=piece, history=[], policy="", orders="") for piece in pieces]
    return Job(prompt=None, room=0, calls=calls)
