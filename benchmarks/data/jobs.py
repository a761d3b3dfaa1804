"""Builds the benchmark jobs from real prose: Debian's handbook and reference manual."""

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

WORK_DIR = Path(__file__).parents[1] / ".work"
SYSTEM_PROMPT = "You answer questions about Debian. Cite your sources, and never invent a command."
TOKEN_BUDGET = 7600
TEXT_KINDS = ["English", "Chinese", "code", "CSV"]
UNFILTERED = """
model: openai/gpt-4o
budget: {window: 8000, reserve: 400}
inputs: {question: text, orders: files}
sections: [{from: orders, priority: 50, rank_by: [question]}, {text: "{{ question }}"}]
"""


class Call(TypedDict):
    """The inputs of one timed call. `src/main.rs` reads the same fields."""

    question: str
    history: list[dict[str, str]]
    policy: str
    orders: str


class Job(TypedDict):
    """A list of calls to time. Without a prompt, the job counts each call's question."""

    prompt: str | None
    budget: int
    calls: list[Call]
    is_bound: NotRequired[bool]
    tokenizer: NotRequired[str]


class ParagraphParser(HTMLParser):
    """Collects the text of a DocBook page's paragraphs."""

    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[str] = []
        self.open_tag: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "p" or ("class", "para") in attrs:
            self.open_tag = tag
            self.paragraphs.append("")

    def handle_endtag(self, tag: str) -> None:
        if tag == self.open_tag:
            self.open_tag = None

    def handle_data(self, data: str) -> None:
        if self.open_tag:
            self.paragraphs[-1] += data


def all_paragraphs(*patterns: str) -> list[str]:
    """Returns the paragraphs of the HTML pages that match the glob patterns."""
    parser = ParagraphParser()
    for pattern in patterns:
        for page in sorted((WORK_DIR / "prose/usr/share").glob(pattern)):
            parser.feed(page.read_text(encoding="utf-8"))
    return [" ".join(text.split()) for text in parser.paragraphs]


def paragraphs(*patterns: str) -> list[str]:
    """Returns the distinct paragraphs of the HTML pages that match the glob patterns."""
    return list(dict.fromkeys(all_paragraphs(*patterns)))


@cache
def english() -> str:
    return "\n".join(paragraphs("doc/debian-handbook/html/en-US/*.html"))


def cjk_paragraphs(*patterns: str) -> list[str]:
    """Returns only the Chinese or Japanese paragraphs, as some translations are incomplete."""
    return [text for text in paragraphs(*patterns) if len(text.encode()) > 1.8 * len(text)]


@cache
def chinese() -> str:
    pages = "debian-reference/*.zh-cn.html", "doc/debian-handbook/html/zh-CN/*.html"
    return "\n".join(cjk_paragraphs(*pages))


def slices(text: str, characters: int) -> Iterator[str]:
    """Yields slices of `text` forever, shifting their boundaries on each pass over it."""
    for shift in cycle(range(0, characters, 7)):
        for start in range(shift, len(text) - characters, characters):
            yield text[start : start + characters]


def prose_passages() -> Iterator[str]:
    """Yields passages of about 90 tokens, alternating between English and Chinese."""
    for pair in zip(slices(english(), 420), slices(chinese(), 155), strict=False):
        yield from pair


def chat_turns(texts: Iterator[str], count: int) -> list[dict[str, str]]:
    roles = islice(cycle(["user", "assistant"]), count)
    return [{"role": role, "content": next(texts)} for role in roles]


def orders_csv(rng: random.Random, rows: int) -> str:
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


def prompt_yaml(budget: int, inputs: str, sections: str) -> str:
    return f"""
budget: {{window: {budget + 400}, reserve: 400, step: 1}}
inputs: {{question: text, history: messages, {inputs}}}
sections:
  - {{role: system, text: "{SYSTEM_PROMPT}"}}
  - {{from: history, priority: 50}}
  {sections}
  - {{id: question, text: "{{{{ question }}}}"}}
"""


def chat_job(scale: int) -> Job:
    texts = prose_passages()
    calls = [
        Call(question=next(texts), history=chat_turns(texts, 200 * scale), policy="", orders="")
        for _ in range(40 if scale == 1 else 8)
    ]
    return Job(
        prompt=prompt_yaml(TOKEN_BUDGET * scale, "", ""), budget=TOKEN_BUDGET * scale, calls=calls
    )


def next_turn_job() -> Job:
    """Returns a job in which each call has the previous call's history plus one exchange."""
    job = chat_job(1)
    history = chat_turns(prose_passages(), 280)
    for number, call in enumerate(job["calls"]):
        call["history"] = history[: 200 + 2 * number]
    return job


def files_job(scale: int) -> Job:
    texts = prose_passages()
    rng = random.Random(1)
    calls = [
        Call(
            question=f"About order A-{rng.randrange(2000)}: {next(texts)[:100]}",
            history=chat_turns(texts, 40),
            policy="".join(
                f"## Section {number}\n\n{next(texts)}\n\n{next(texts)}\n\n"
                for number in range(40 * scale)
            ),
            orders=orders_csv(rng, 2000 * scale),
        )
        for _ in range(20 if scale == 1 else 6)
    ]
    sections = """- {from: policy, priority: 50, rank_by: [question]}
  - {from: orders, priority: 50, rank_by: [question]}"""
    return Job(
        prompt=prompt_yaml(TOKEN_BUDGET, "policy: files, orders: files", sections),
        budget=TOKEN_BUDGET,
        calls=calls,
    )


def warm_files_job(scale: int) -> Job:
    """Returns a job in which every call has the same files and history, but a new question."""
    job = files_job(scale)
    texts = prose_passages()
    rng = random.Random(4)
    first = job["calls"][0]
    questions = (f"About order A-{rng.randrange(2000)}: {text[:100]}" for text in texts)
    job["calls"] = [{**first, "question": question} for question in islice(questions, 500, 540)]
    return job


def without_guardrails(job: Job) -> Job:
    return {**job, "prompt": f"guard: {{all: allow}}{job['prompt']}"}


def sample_text(kind: str) -> str:
    if kind == "code":
        modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        return "".join(path.read_text(encoding="utf-8") for path in modules)[:1_000_000]
    if kind == "CSV":
        return orders_csv(random.Random(2), 12_000)
    return english() if kind == "English" else chinese()


@cache
def warm_up_text() -> str:
    """Returns 5 MB of other code and Japanese prose, to simulate a long-running process."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-r]*/*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in modules)
    return code[:4_500_000] + "\n".join(cjk_paragraphs("debian-reference/*.ja.html"))


def count_job(kind: str, characters: int) -> Job:
    """Returns a job that counts each text once, so that no count can come from a cache."""
    text = sample_text(kind)
    texts = islice(slices(text, characters), len(text) // characters - 1)
    calls = [Call(question=question, history=[], policy="", orders="") for question in texts]
    return Job(prompt=None, budget=0, calls=calls)
