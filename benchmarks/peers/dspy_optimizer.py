"""Runs DSPy's few-shot optimizer on a classification task.

Usage: dspy_optimizer.py URL INSTRUCTION TRAINING.jsonl HELD_OUT.jsonl
"""

import json
import sys
from pathlib import Path
from typing import Any, Literal

import dspy

# DSPy scores 11 programs on the validation rows. That takes 1,100 calls, plus one for each
# response that it cannot parse.
VALIDATION_ROWS = 100
CANDIDATES = 8
THREADS = 4


def load_examples(path: str) -> list[Any]:
    rows = map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())
    return [
        dspy.Example(message=row["input"], label=row["expected"]).with_inputs("message")
        for row in rows
    ]


def main(url: str, instruction: str, training_path: str, held_out_path: str) -> None:
    training = load_examples(training_path)
    held_out = load_examples(held_out_path)
    labels: Any = Literal.__getitem__(tuple(sorted({example.label for example in training})))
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

    def is_correct(
        example: dspy.Example, prediction: dspy.Prediction, trace: object = None
    ) -> bool:
        return bool(example.label == prediction.label)

    search = dspy.BootstrapFewShotWithRandomSearch(
        is_correct, num_candidate_programs=CANDIDATES, num_threads=THREADS
    )
    initial = dspy.Predict(dspy.Signature(fields, instruction))
    best = search.compile(
        initial, trainset=training[VALIDATION_ROWS:], valset=training[:VALIDATION_ROWS]
    )
    calls = len(model.history)
    result = dspy.Evaluate(devset=held_out, metric=is_correct, num_threads=THREADS)(best)
    print(json.dumps({"calls": calls, "passed": sum(score for *_, score in result.results)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
