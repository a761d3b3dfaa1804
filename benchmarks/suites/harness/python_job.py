"""`python_job.py JOB.json` times the Python package on a job, as `src/main.rs` does for Rust."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cuecard

FOLDER = Path(__file__).parents[2] / ".work"


def worker(job: dict[str, Any]) -> Callable[[dict[str, Any]], cuecard.Compiled | str | int]:
    """What does one call, and gives the request, the reply's text or a count."""
    engine = cuecard.Engine(json.loads(job.get("settings", '{"model": "gpt-4o"}')))
    if job["prompt"] is None:
        return lambda inputs: engine.count(inputs["question"]).tokens
    (FOLDER / "job.yaml").write_text(job["prompt"], encoding="utf-8")
    prompt = engine.load(FOLDER / "job.yaml")

    def compiled(inputs: dict[str, Any]) -> cuecard.Compiled:
        made = prompt.compile(inputs)
        # The request is converted when it is asked for, and no caller goes without it.
        assert made.request["messages"]
        return made

    if "url" not in job:
        return compiled
    if job["is_streamed"]:
        return lambda inputs: "".join(prompt.stream(inputs))
    return lambda inputs: prompt.run(inputs).text


def main(path: str) -> None:
    job = json.loads(Path(path).read_text(encoding="utf-8"))
    work, timings = worker(job), []
    for call in job["calls"]:
        inputs = {"question": call["question"], "history": call["history"]}
        for name in ["policy.md", "orders.csv"]:
            if text := call[Path(name).stem]:
                inputs[Path(name).stem] = cuecard.File(text.encode(), name=name)
        start = time.perf_counter()
        made = work(inputs)
        seconds = time.perf_counter() - start
        if isinstance(made, cuecard.Compiled):
            made = made.manifest["tokens"]["used"]
        tokens = len(made) if isinstance(made, str) else made
        timings.append({"seconds": seconds, "tokens": tokens})
        del made
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
