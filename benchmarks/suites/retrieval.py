"""Measures retrieval recall: how often the paragraph that answers a question is in the request.

The token budget fits 2% of Debian's handbook. Each question in `data/questions/` was written by a
model from one random paragraph, which is identified by the start of its SHA-256 hash.
"""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import bm25s

from data import jobs
from peers import compile_jobs
from peers.langchain_chat import count
from report.tables import heading, row
from suites.harness.timing import cuecard

PROMPT = """
budget: {{window: {window}, reserve: 100}}
inputs: {{question: text, book: files}}
sections: [{{from: book, priority: 50, rank_by: [question]}}]
"""


def letters(text: str) -> str:
    """What is left to compare once labels, pictures and spacing are set aside."""
    return re.sub(r"\[image: [^]]*\]|\[[\w.-]+\.html#[^\n]*/part:\d+\].*|\W", "", text)


def plain_bm25(
    paragraphs: list[str], split: Callable[[str], list[str]], questions: list[str], room: int
) -> list[str]:
    index = bm25s.BM25()
    index.index([split(paragraph) for paragraph in paragraphs], show_progress=False)
    return ["".join(compile_jobs.best(paragraphs, index, split(text), room)) for text in questions]


def main() -> None:
    heading("Language", "Questions", "Room", "cuecard", "BM25, stems and pairs", "BM25, by spaces")
    for language, code in [("English", "en-US"), ("Chinese", "zh-CN")]:
        pages = f"doc/debian-handbook/html/{code}/*.html"
        paragraphs = [text for text in jobs.paragraphs(pages) if text]
        by_id = {hashlib.sha256(text.encode()).hexdigest()[:8]: text for text in paragraphs}
        lines = (Path(jobs.__file__).parent / f"questions/{code}.tsv").read_text(encoding="utf-8")
        pairs = [line.split("\t") for line in lines.splitlines()]
        answers, questions = [letters(by_id[key]) for key, _ in pairs], [text for _, text in pairs]
        room = sum(map(count, paragraphs)) // 50
        folder, prompt = (
            str(jobs.WORK / "prose/usr/share" / pages),
            PROMPT.format(window=room + 100),
        )
        results = [
            cuecard({"prompt": prompt, "folder": folder, "questions": questions}),
            plain_bm25(paragraphs, compile_jobs.terms, questions, room),
            plain_bm25(paragraphs, lambda text: text.lower().split(), questions, room),
        ]
        kept = [
            sum(a in letters(b) for a, b in zip(answers, sent, strict=True)) for sent in results
        ]
        row(language, str(len(pairs)), f"{room:,} tokens", *(f"{n / len(pairs):.1%}" for n in kept))
