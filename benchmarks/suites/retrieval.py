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
from report.tables import print_header, print_row
from suites.harness.timing import run_rust_job

PROMPT = """
budget: {{window: {window}, reserve: 100}}
inputs: {{question: text, book: files}}
sections: [{{from: book, priority: 50, rank_by: [question]}}]
"""


def normalize(text: str) -> str:
    """Removes chunk labels, image placeholders, whitespace and punctuation."""
    return re.sub(r"\[image: [^]]*\]|\[[\w.-]+\.html#[^\n]*/part:\d+\].*|\W", "", text)


def plain_bm25(
    paragraphs: list[str], split: Callable[[str], list[str]], questions: list[str], budget: int
) -> list[str]:
    index = bm25s.BM25()
    index.index([split(paragraph) for paragraph in paragraphs], show_progress=False)
    return [
        "".join(compile_jobs.best_chunks(paragraphs, index, split(text), budget))
        for text in questions
    ]


def main() -> None:
    print_header(
        "Language",
        "Questions",
        "Token budget",
        "cuecard",
        "BM25, stems and bigrams",
        "BM25, by spaces",
    )
    for language, code in [("English", "en-US"), ("Chinese", "zh-CN")]:
        pages = f"doc/debian-handbook/html/{code}/*.html"
        paragraphs = [text for text in jobs.paragraphs(pages) if text]
        by_id = {hashlib.sha256(text.encode()).hexdigest()[:8]: text for text in paragraphs}
        lines = (Path(jobs.__file__).parent / f"questions/{code}.tsv").read_text(encoding="utf-8")
        pairs = [line.split("\t") for line in lines.splitlines()]
        answers = [normalize(by_id[key]) for key, _ in pairs]
        questions = [text for _, text in pairs]
        budget = sum(map(count, paragraphs)) // 50
        pages_glob = str(jobs.WORK_DIR / "prose/usr/share" / pages)
        prompt = PROMPT.format(window=budget + 100)
        results = [
            run_rust_job({"prompt": prompt, "folder": pages_glob, "questions": questions}),
            plain_bm25(paragraphs, compile_jobs.search_terms, questions, budget),
            plain_bm25(paragraphs, lambda text: text.lower().split(), questions, budget),
        ]
        hits = [
            sum(
                answer in normalize(request)
                for answer, request in zip(answers, requests, strict=True)
            )
            for requests in results
        ]
        print_row(
            language,
            str(len(pairs)),
            f"{budget:,} tokens",
            *(f"{hit_count / len(pairs):.1%}" for hit_count in hits),
        )
