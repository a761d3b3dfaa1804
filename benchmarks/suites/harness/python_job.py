"""`python_job.py JOB.json` times the Python package on a job, as `src/main.rs` does for Rust."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cuecard

WORK_DIR = Path(__file__).parents[2] / ".work"


def make_call_function(
    job: dict[str, Any],
) -> Callable[[dict[str, Any]], cuecard.Compiled | str | int]:
    """Returns a function that makes one call and returns the request, response text or count."""
    engine = cuecard.Engine(json.loads(job.get("settings", '{"model": "gpt-4o"}')))
    if job["prompt"] is None:
        return lambda inputs: engine.count(inputs["question"]).tokens
    (WORK_DIR / "job.yaml").write_text(job["prompt"], encoding="utf-8")
    prompt = engine.load(WORK_DIR / "job.yaml")

    def compile_request(inputs: dict[str, Any]) -> cuecard.Compiled:
        compiled = prompt.compile(inputs)
        # The request is converted lazily. Every caller needs it, so the conversion is timed.
        assert compiled.request["messages"]
        return compiled

    if "url" not in job:
        return compile_request
    if job["is_streamed"]:
        return lambda inputs: "".join(prompt.stream(inputs))
    return lambda inputs: prompt.run(inputs).text


def main(path: str) -> None:
    job = json.loads(Path(path).read_text(encoding="utf-8"))
    work = make_call_function(job)
    timings = []
    for call in job["calls"]:
        inputs = {"question": call["question"], "history": call["history"]}
        for name in ["policy.md", "orders.csv"]:
            if text := call[Path(name).stem]:
                inputs[Path(name).stem] = cuecard.File(text.encode(), name=name)
        start = time.perf_counter()
        result = work(inputs)
        seconds = time.perf_counter() - start
        if isinstance(result, cuecard.Compiled):
            result = result.manifest["tokens"]["used"]
        tokens = len(result) if isinstance(result, str) else result
        timings.append({"seconds": seconds, "tokens": tokens})
        del result
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
