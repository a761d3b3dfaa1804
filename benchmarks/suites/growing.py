"""Times `cuecard compile` as its job grows tenfold, twice over, in each direction."""

import json
import tempfile
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cuecard
from data import jobs
from data.jobs import WORK
from report.tables import heading, row
from suites.harness.timing import RELEASE, whole

# A prompt's keys, its inputs, and the files that those name.
Grown = tuple[dict[str, Any], dict[str, Any], dict[str, str]]

RANKED = {"from": "given", "priority": 1, "rank_by": "question"}


def texts(count: int) -> list[str]:
    plain = (text for text in islice(jobs.prose(), 2000) if not set(text) & set('{<"'))
    return [f"{number} {text}" for number, text in enumerate(islice(cycle(plain), count))]


def turns(count: int, window: int = 8000) -> Grown:
    history = [
        {"role": ["user", "assistant"][n % 2], "content": t} for n, t in enumerate(texts(count))
    ]
    prompt = {"inputs": {"given": "messages"}, "sections": [{"from": "given", "priority": 1}]}
    return prompt | {"budget": {"window": window, "reserve": 500}}, {"given": history}, {}


def rows(count: int) -> Grown:
    table = "id,note\n" + "".join(f'{n},"{text[:60]}"\n' for n, text in enumerate(texts(count)))
    return (
        {"inputs": {"given": "files"}, "sections": [RANKED]},
        {"given": "a.csv"},
        {"a.csv": table},
    )


def files(count: int) -> Grown:
    notes = {f"{number}.md": text for number, text in enumerate(texts(count))}
    return {"inputs": {"given": "files"}, "sections": [RANKED]}, {"given": "*.md"}, notes


def sections(count: int) -> Grown:
    return (
        {"sections": [{"text": text, "priority": n % 7} for n, text in enumerate(texts(count))]},
        {},
        {},
    )


DIRECTIONS: list[tuple[str, int, Callable[[int], Grown]]] = [
    ("Turns", 200, turns),
    ("Rows", 2000, rows),
    ("Files", 100, files),
    ("Sections", 40, sections),
    ("Tokens of window, filled with turns", 10_000, lambda window: turns(window // 50, window)),
]


def measured(own: dict[str, Any], inputs: dict[str, Any], given: dict[str, str]) -> str:
    prompt = {"model": "gpt-4.1", "budget": {"window": 8000, "reserve": 500}} | own
    prompt["inputs"] = own.get("inputs", {}) | {"question": "text"}
    prompt["sections"] = [*own["sections"], {"text": "{{ question }}"}]
    inputs = inputs | {"question": "How do I install a package?"}
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        for name, text in (
            given | {"p.yaml": json.dumps(prompt), "i.json": json.dumps(inputs)}
        ).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        return cost("compile", f"{folder}/p.yaml", f"--inputs={folder}/i.json")


def with_versions(count: int) -> str:
    """`publish` of a prompt that has so many versions, the last of which it must find."""
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        path, settings = Path(folder, "p.yaml"), Path(folder, "cuecard.yaml")
        settings.touch()
        engine = cuecard.Engine(settings)
        for number in range(count):
            path.write_text(f"system_prompt: Say {number}.", encoding="utf-8")
            engine.publish(path)
        engine.flush()
        return cost("publish", path)


def cost(*command: object) -> str:
    seconds, megabytes = whole(RELEASE / "cuecard", *command, "--json", runs=3)
    return f"{seconds * 1e3:,.0f} ms, {megabytes:.0f} MB"


def main() -> None:
    heading("More", "From", "That", "10 times", "100 times")
    for name, usual, grown in DIRECTIONS:
        row(name, f"{usual:,}", *(measured(*grown(usual * times)) for times in [1, 10, 100]))
    row(
        "Versions, to `publish` one that is among them",
        "100",
        *map(with_versions, [100, 1000, 10_000]),
    )
