"""Measures `cuecard compile` as each dimension of its input grows by 10 and 100 times."""

import json
import tempfile
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cuecard
from data import jobs
from data.jobs import WORK_DIR
from report.tables import print_header, print_row
from suites.harness.timing import RELEASE_DIR, time_process

# A workload is a prompt's keys, its inputs, and the files that the inputs refer to.
Workload = tuple[dict[str, Any], dict[str, Any], dict[str, str]]

RANKED = {"from": "given", "priority": 1, "rank_by": "question"}


def texts(count: int) -> list[str]:
    plain = (text for text in islice(jobs.prose_passages(), 2000) if not set(text) & set('{<"'))
    return [f"{number} {text}" for number, text in enumerate(islice(cycle(plain), count))]


def with_turns(count: int, window: int = 8000) -> Workload:
    history = [
        {"role": ["user", "assistant"][number % 2], "content": text}
        for number, text in enumerate(texts(count))
    ]
    prompt = {"inputs": {"given": "messages"}, "sections": [{"from": "given", "priority": 1}]}
    return prompt | {"budget": {"window": window, "reserve": 500}}, {"given": history}, {}


def with_rows(count: int) -> Workload:
    table = "id,note\n" + "".join(
        f'{number},"{text[:60]}"\n' for number, text in enumerate(texts(count))
    )
    return (
        {"inputs": {"given": "files"}, "sections": [RANKED]},
        {"given": "a.csv"},
        {"a.csv": table},
    )


def with_files(count: int) -> Workload:
    notes = {f"{number}.md": text for number, text in enumerate(texts(count))}
    return {"inputs": {"given": "files"}, "sections": [RANKED]}, {"given": "*.md"}, notes


def with_sections(count: int) -> Workload:
    return (
        {
            "sections": [
                {"text": text, "priority": number % 7} for number, text in enumerate(texts(count))
            ]
        },
        {},
        {},
    )


DIMENSIONS: list[tuple[str, int, Callable[[int], Workload]]] = [
    ("Turns", 200, with_turns),
    ("Rows", 2000, with_rows),
    ("Files", 100, with_files),
    ("Sections", 40, with_sections),
    (
        "Context window tokens, filled with turns",
        10_000,
        lambda window: with_turns(window // 50, window),
    ),
]


def measure_compile(
    prompt_keys: dict[str, Any], inputs: dict[str, Any], attachments: dict[str, str]
) -> str:
    prompt = {"model": "gpt-4.1", "budget": {"window": 8000, "reserve": 500}} | prompt_keys
    prompt["inputs"] = prompt_keys.get("inputs", {}) | {"question": "text"}
    prompt["sections"] = [*prompt_keys["sections"], {"text": "{{ question }}"}]
    inputs = inputs | {"question": "How do I install a package?"}
    with tempfile.TemporaryDirectory(dir=WORK_DIR) as directory:
        for name, text in (
            attachments | {"p.yaml": json.dumps(prompt), "i.json": json.dumps(inputs)}
        ).items():
            Path(directory, name).write_text(text, encoding="utf-8")
        return measure_command("compile", f"{directory}/p.yaml", f"--inputs={directory}/i.json")


def measure_publish(count: int) -> str:
    """Measures `publish` on a prompt that is identical to the last of its `count` versions."""
    with tempfile.TemporaryDirectory(dir=WORK_DIR) as directory:
        path = Path(directory, "p.yaml")
        settings = Path(directory, "cuecard.yaml")
        settings.touch()
        engine = cuecard.Engine(settings)
        for number in range(count):
            path.write_text(f"system_prompt: Say {number}.", encoding="utf-8")
            engine.publish(path)
        engine.flush()
        return measure_command("publish", path)


def measure_command(*command: object) -> str:
    seconds, megabytes = time_process(RELEASE_DIR / "cuecard", *command, "--json", runs=3)
    return f"{seconds * 1e3:,.0f} ms, {megabytes:.0f} MB"


def main() -> None:
    print_header("Quantity", "Starting size", "At that size", "10 times", "100 times")
    for name, base_size, make_workload in DIMENSIONS:
        print_row(
            name,
            f"{base_size:,}",
            *(measure_compile(*make_workload(base_size * factor)) for factor in [1, 10, 100]),
        )
    print_row(
        "Versions, when publishing an unchanged prompt",
        "100",
        *map(measure_publish, [100, 1000, 10_000]),
    )
