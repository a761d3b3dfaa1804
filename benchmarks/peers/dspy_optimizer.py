"""DSPy's few-shot optimiser on a labelled task: URL INSTRUCTION TRAINING.jsonl UNTOUCHED.jsonl."""

import json
import sys
from pathlib import Path
from typing import Any, Literal

import dspy

# Eleven programs, each scored on the validation rows: 1,100 calls, and one more for each reply
# that DSPy cannot parse.
VALIDATION, CANDIDATES = 100, 8
THREADS = 4


def examples(path: str) -> list[Any]:
    rows = map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())
    return [
        dspy.Example(message=r["input"], label=r["expected"]).with_inputs("message") for r in rows
    ]


def main(url: str, instruction: str, training_path: str, untouched_path: str) -> None:
    training, untouched = examples(training_path), examples(untouched_path)
    labels: Any = Literal.__getitem__(tuple(sorted({one.label for one in training})))
    fields = {"message": (str, dspy.InputField()), "label": (labels, dspy.OutputField())}
    model = dspy.LM(
        "openai/smollm2",
        "chat",
        api_base=url,
        api_key="none",
        temperature=0,
        max_tokens=40,
        cache=False,
    )
    dspy.configure(lm=model, max_errors=10_000, max_history_size=10_000)

    def is_right(example: dspy.Example, prediction: dspy.Prediction, trace: object = None) -> bool:
        return bool(example.label == prediction.label)

    search = dspy.BootstrapFewShotWithRandomSearch(
        is_right, num_candidate_programs=CANDIDATES, num_threads=THREADS
    )
    start = dspy.Predict(dspy.Signature(fields, instruction))
    best = search.compile(start, trainset=training[VALIDATION:], valset=training[:VALIDATION])
    calls = len(model.history)
    result = dspy.Evaluate(devset=untouched, metric=is_right, num_threads=THREADS)(best)
    print(json.dumps({"calls": calls, "passed": sum(score for *_, score in result.results)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
