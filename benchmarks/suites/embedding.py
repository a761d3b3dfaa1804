"""Compares local embeddings with sentence-transformers, and hybrid ranking with its two parts."""

import hashlib
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer

import cuecard
from data import jobs
from report.tables import format_duration, print_header, print_row

MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
MODELS = {"all-MiniLM-L6-v2": 200, MULTILINGUAL: 200, "all-mpnet-base-v2": 40}
# cuecard embeds a longer text in several windows, and the reference only its start.
WINDOW_BYTES = 500
LIMIT = 3


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def questions_and_answers(asked_in: str, answered_in: str) -> list[tuple[str, str]]:
    """Pairs each question with the handbook's paragraph that answers it, in either language."""
    originals, translations = (
        jobs.all_paragraphs(f"doc/debian-handbook/html/{language}/*.html")
        for language in (asked_in, answered_in)
    )
    answers = {sha256(text)[:8]: other for text, other in zip(originals, translations, strict=True)}
    lines = (Path(jobs.__file__).parent / f"questions/{asked_in}.tsv").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in lines.splitlines())
    return [(question, answers[key]) for key, question in rows]


def download(name: str) -> str:
    files = ["*.json", "model.safetensors"]
    return str(snapshot_download(f"sentence-transformers/{name}", allow_patterns=files))


def ranking_prompt(model: str | None, cache: str) -> cuecard.Prompt:
    embeddings = {"embeddings": {"local": model}} if model else {}
    engine = cuecard.Engine({"model": "gpt-5.4-mini", "cache": cache, **embeddings})
    sections = [{"from": "found", "rank_by": "question", "limit": LIMIT}]
    # Trusted texts are embedded without masking, as the peer embeds them.
    types = {"found": "chunks", "question": "text"}
    inputs = {name: {"type": kind, "trusted": True} for name, kind in types.items()}
    return engine.build("p", inputs=inputs, sections=sections)


def best(prompt: cuecard.Prompt, question: str, texts: list[str]) -> list[str]:
    found = [{"text": text, "source": "a", "locator": str(n)} for n, text in enumerate(texts)]
    items = prompt.compile({"found": found, "question": question}).manifest["pieces"]
    sent = (item for item in items if item["section"] == "found" and item["status"] == "kept")
    return [texts[int(str(item["locator"]))] for item in sent]


def cached_vectors(cache: str, texts: list[str]) -> np.ndarray:
    files = {path.name[:16]: path for path in Path(cache, "vectors").glob("*/*")}
    paths = (files[sha256(text)[:16]] for text in texts)
    return np.array([np.frombuffer(path.read_bytes()[16:], "<f4") for path in paths])


def print_speed() -> None:
    print_header("Model", "Texts", "cuecard", "sentence-transformers", "Lowest cosine")
    pairs = [questions_and_answers(language, language) for language in ("en-US", "zh-CN")]
    mixed = [text for both in zip(*pairs, strict=True) for pair in both for text in pair]
    for name, count in MODELS.items():
        model = download(name)
        texts = [text for text in dict.fromkeys(mixed) if len(text.encode()) < WINDOW_BYTES][:count]
        with tempfile.TemporaryDirectory() as cache:
            prompt = ranking_prompt(model, cache)
            best(prompt, "Hello", ["The first call loads the model."])
            started = time.perf_counter()
            best(prompt, "Hello", texts)
            ours = time.perf_counter() - started
            vectors = cached_vectors(cache, [f"{text}\n" for text in texts])
        reference = SentenceTransformer(model, device="cpu")
        reference.encode(["The first call warms it up."])
        started = time.perf_counter()
        expected = reference.encode(texts, normalize_embeddings=True)
        theirs = time.perf_counter() - started
        ratio = f"{format_duration(theirs)}, {theirs / ours:.1f}×"
        cosine = (vectors * expected).sum(axis=1).min()
        print_row(name, str(count), format_duration(ours), ratio, f"{cosine:.5f}")


def print_fusion() -> None:
    print_header("Questions", "Paragraphs", "Keywords", "Embeddings", "Both")
    reference = SentenceTransformer(download(MULTILINGUAL), device="cpu")
    for asked_in, answered_in in [("en-US", "en-US"), ("zh-CN", "zh-CN"), ("zh-CN", "en-US")]:
        questions, answers = map(
            list, zip(*questions_and_answers(asked_in, answered_in), strict=True)
        )
        with tempfile.TemporaryDirectory() as cache:
            prompts = [ranking_prompt(model, cache) for model in (None, download(MULTILINGUAL))]
            keywords, both = ([best(one, text, answers) for text in questions] for one in prompts)
        encode = partial(reference.encode, normalize_embeddings=True)
        cosines = encode(questions) @ encode(answers).T
        semantic = [[answers[n] for n in np.argsort(-row)[:LIMIT]] for row in cosines]
        shares = (
            statistics.mean(float(text in sent) for text, sent in zip(answers, found, strict=True))
            for found in (keywords, semantic, both)
        )
        print_row(asked_in, answered_in, *(f"{share:.1%}" for share in shares))


def main() -> None:
    print_speed()
    print_fusion()
