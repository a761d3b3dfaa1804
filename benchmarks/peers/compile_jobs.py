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

from data.jobs import RULES, WORK, Call, Job
from peers.langchain_chat import FRAME, REPLY, count, langchain

SYSTEM = jinja2.Template("{{ rules }}")
STEMMER = Stemmer.Stemmer("english")
WORD = re.compile(r"[a-z0-9]+(?:-[0-9]+)?")
HAN = re.compile(r"[\u4e00-\u9fff]+")

# A peer does what is not timed, and gives what is. That gives the request's tokens.
Peer = Callable[[Call, int], Callable[[], int]]


cached_count = lru_cache(maxsize=100_000)(count)


def python_tiktoken(call: Call, _room: int) -> Callable[[], int]:
    return partial(count, call["question"])


def tail(history: list[dict[str, str]], room: int) -> tuple[list[dict[str, str]], int]:
    """The newest turns that fit, from a user's turn on, and their tokens."""
    start, used, tokens = len(history), 0, 0
    for index in range(len(history) - 1, -1, -1):
        tokens += FRAME + cached_count(history[index]["content"])
        if tokens > room:
            break
        if history[index]["role"] == "user":
            start, used = index, tokens
    return history[start:], used


def request(history: list[dict[str, str]], question: str, room: int) -> int:
    system = SYSTEM.render(rules=RULES)
    fixed = REPLY + 2 * FRAME + cached_count(system) + cached_count(question)
    kept, used = tail(history, room - fixed)
    messages = [{"role": "system", "content": system}, *kept, {"role": "user", "content": question}]
    return fixed + used if messages else 0


def tuned_chat(call: Call, room: int) -> Callable[[], int]:
    return partial(request, call["history"], call["question"], room)


@cache
def open_model() -> tuple[Tokenizer, jinja2.Template]:
    config = json.loads((WORK / "smollm/tokenizer_config.json").read_bytes())
    return Tokenizer.from_file(f"{WORK}/smollm/tokenizer.json"), jinja2.Template(
        config["chat_template"]
    )


def open_chat(call: Call, room: int) -> Callable[[], int]:
    """Counts back from the newest turn, and then counts what the chat template prints."""
    tokenizer, template = open_model()

    def tokens(text: str) -> int:
        return len(tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])

    def work() -> int:
        # ChatML spends eleven tokens around each pair of turns, and some twenty on the rest.
        left, history = room - 20 - tokens(RULES) - tokens(call["question"]), call["history"]
        start = len(history)
        while (
            left := left - 11 - sum(tokens(t["content"]) for t in history[start - 2 : start])
        ) >= 0:
            start -= 2
        first, last = (
            {"role": "system", "content": RULES},
            {"role": "user", "content": call["question"]},
        )
        return tokens(
            template.render(messages=[first, *history[start:], last], add_generation_prompt=True)
        )

    return work


def terms(text: str) -> list[str]:
    found: list[str] = STEMMER.stemWords(WORD.findall(text.lower()))
    for run in HAN.findall(text):
        found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def indexed(chunks: list[str]) -> bm25s.BM25:
    index = bm25s.BM25()
    index.index([terms(chunk) for chunk in chunks], show_progress=False)
    return index


def best(chunks: list[str], index: bm25s.BM25, query: list[str], room: int) -> list[str]:
    kept = []
    for position in (-index.get_scores(query)).argsort(kind="stable"):
        room -= cached_count(chunks[position]) + 1
        if room < 0:
            break
        kept.append(position)
    return [chunks[position] for position in sorted(kept)]


INDEXES: dict[str, bm25s.BM25] = {}


def tuned_files(call: Call, room: int) -> Callable[[], int]:
    sections = call["policy"].split("## ")[1:]
    rows = [",".join(row) for row in csv.reader(io.StringIO(call["orders"]))][1:]
    # Finding the index of a file that it has seen is not timed.
    known = [INDEXES.get(call["policy"]), INDEXES.get(call["orders"])]

    def work() -> int:
        query, evidence = terms(call["question"]), []
        files = zip([call["policy"], call["orders"]], [sections, rows], known, strict=True)
        for text, chunks, index in files:
            index = index or INDEXES.setdefault(text, indexed(chunks))
            evidence += best(chunks, index, query, room // 3)
        return request(call["history"], "\n".join([*evidence, call["question"]]), room)

    return work


PEERS: dict[str, Peer] = {
    "tiktoken": python_tiktoken,
    "langchain": partial(langchain, whole_lists=False),
    "langchain-lists": partial(langchain, whole_lists=True),
    "tuned-chat": tuned_chat,
    "open-chat": open_chat,
    "tuned-files": tuned_files,
}


def main(name: str, path: str) -> None:
    job: Job = json.loads(Path(path).read_text(encoding="utf-8"))
    timings = []
    for call in job["calls"]:
        work = PEERS[name](call, job["room"])
        start = time.perf_counter()
        tokens = work()
        timings.append({"seconds": time.perf_counter() - start, "tokens": tokens})
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
