"""`compile_jobs.py NAME JOB.json` times a peer on a compiling or counting job."""

import csv
import io
import json
import re
import sys
import time
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path

import bm25s
import jinja2
import Stemmer
from tokenizers import Tokenizer

from data.jobs import SYSTEM_PROMPT, WORK_DIR, Call, Job
from peers.langchain_chat import RESPONSE_PREFIX_TOKENS, TOKENS_PER_MESSAGE, count, langchain

SYSTEM = jinja2.Template("{{ rules }}")
STEMMER = Stemmer.Stemmer("english")
WORD = re.compile(r"[a-z0-9]+(?:-[0-9]+)?")
HAN = re.compile(r"[\u4e00-\u9fff]+")

# A peer does its untimed setup and returns the function to time, which returns a token count.
Peer = Callable[[Call, int], Callable[[], int]]


cached_count = lru_cache(maxsize=100_000)(count)


def python_tiktoken(call: Call, _budget: int) -> Callable[[], int]:
    return partial(count, call["question"])


def newest_turns(history: list[dict[str, str]], budget: int) -> tuple[list[dict[str, str]], int]:
    """Returns the newest turns that fit, starting at a user turn, and their token count."""
    start = len(history)
    used = 0
    tokens = 0
    for index in range(len(history) - 1, -1, -1):
        tokens += TOKENS_PER_MESSAGE + cached_count(history[index]["content"])
        if tokens > budget:
            break
        if history[index]["role"] == "user":
            start = index
            used = tokens
    return history[start:], used


def build_request(history: list[dict[str, str]], question: str, budget: int) -> int:
    system = SYSTEM.render(rules=SYSTEM_PROMPT)
    fixed = (
        RESPONSE_PREFIX_TOKENS
        + 2 * TOKENS_PER_MESSAGE
        + cached_count(system)
        + cached_count(question)
    )
    kept, used = newest_turns(history, budget - fixed)
    messages = [{"role": "system", "content": system}, *kept, {"role": "user", "content": question}]
    return fixed + used if messages else 0


def tuned_chat(call: Call, budget: int) -> Callable[[], int]:
    return partial(build_request, call["history"], call["question"], budget)


@cache
def load_open_model() -> tuple[Tokenizer, jinja2.Template]:
    config = json.loads((WORK_DIR / "smollm/tokenizer_config.json").read_bytes())
    return Tokenizer.from_file(f"{WORK_DIR}/smollm/tokenizer.json"), jinja2.Template(
        config["chat_template"]
    )


def open_model_chat(call: Call, budget: int) -> Callable[[], int]:
    """Selects turns from the newest backwards, then counts the rendered chat template."""
    tokenizer, template = load_open_model()

    def count_tokens(text: str) -> int:
        return len(tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])

    def work() -> int:
        # ChatML adds 11 tokens for each pair of turns, and about 20 for the other messages.
        remaining = budget - 20 - count_tokens(SYSTEM_PROMPT) - count_tokens(call["question"])
        history = call["history"]
        start = len(history)
        while (
            remaining := remaining
            - 11
            - sum(count_tokens(turn["content"]) for turn in history[start - 2 : start])
        ) >= 0:
            start -= 2
        system = {"role": "system", "content": SYSTEM_PROMPT}
        question = {"role": "user", "content": call["question"]}
        return count_tokens(
            template.render(
                messages=[system, *history[start:], question], add_generation_prompt=True
            )
        )

    return work


def search_terms(text: str) -> list[str]:
    """Splits text into English stems, and into Chinese characters and their bigrams."""
    found: list[str] = STEMMER.stemWords(WORD.findall(text.lower()))
    for run in HAN.findall(text):
        found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def build_index(chunks: list[str]) -> bm25s.BM25:
    index = bm25s.BM25()
    index.index([search_terms(chunk) for chunk in chunks], show_progress=False)
    return index


def best_chunks(chunks: list[str], index: bm25s.BM25, query: list[str], budget: int) -> list[str]:
    """Returns the highest-ranked chunks that fit the budget, in their original order."""
    kept = []
    for position in (-index.get_scores(query)).argsort(kind="stable"):
        budget -= cached_count(chunks[position]) + 1
        if budget < 0:
            break
        kept.append(position)
    return [chunks[position] for position in sorted(kept)]


INDEXES: dict[str, bm25s.BM25] = {}


def tuned_files(call: Call, budget: int) -> Callable[[], int]:
    sections = call["policy"].split("## ")[1:]
    rows = [",".join(row) for row in csv.reader(io.StringIO(call["orders"]))][1:]
    # Looking up the cached index of a file is not timed.
    cached_indexes = [INDEXES.get(call["policy"]), INDEXES.get(call["orders"])]

    def work() -> int:
        query = search_terms(call["question"])
        evidence = []
        files = zip([call["policy"], call["orders"]], [sections, rows], cached_indexes, strict=True)
        for text, chunks, index in files:
            index = index or INDEXES.setdefault(text, build_index(chunks))
            evidence += best_chunks(chunks, index, query, budget // 3)
        return build_request(call["history"], "\n".join([*evidence, call["question"]]), budget)

    return work


PEERS: dict[str, Peer] = {
    "tiktoken": python_tiktoken,
    "langchain": partial(langchain, whole_lists=False),
    "langchain-lists": partial(langchain, whole_lists=True),
    "tuned-chat": tuned_chat,
    "open-chat": open_model_chat,
    "tuned-files": tuned_files,
}


def main(name: str, path: str) -> None:
    job: Job = json.loads(Path(path).read_text(encoding="utf-8"))
    timings = []
    for call in job["calls"]:
        work = PEERS[name](call, job["budget"])
        start = time.perf_counter()
        tokens = work()
        timings.append({"seconds": time.perf_counter() - start, "tokens": tokens})
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
