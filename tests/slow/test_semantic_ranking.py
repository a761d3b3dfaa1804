"""Ranking by meaning, with all-MiniLM-L6-v2 behind an OpenAI-compatible endpoint."""

import json
import os
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

NOTES = {
    "Salaries arrive each month's final Friday.": "When do I get paid?",
    "Dogs and cats must stay outside.": "Can I bring my puppy?",
    "Vehicles may be left behind building C.": "Where do I park my car?",
    "Tell your manager before nine when you are unwell.": "What if I have flu?",
    "Lunch is served from noon in the canteen.": "Where can I eat?",
    "Passwords expire after ninety days.": "How often must I change my login secret?",
}
# These do share words with the questions, and answer none.
DECOYS = ["Where possible, do the backups at night.", "Ask what can be done when a printer jams."]


@pytest.fixture(scope="module")
def embed():
    folder = Path(os.environ["MINILM"])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    model = onnxruntime.InferenceSession(folder / "onnx/model.onnx")

    def vector(text):
        ids = np.array([tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        return model.run(None, feed)[0][0].mean(axis=0).tolist()

    return vector


@pytest.mark.parametrize(("answer", "question"), NOTES.items())
def test_a_question_that_shares_no_word_keeps_its_answer(cuecard, serve, embed, answer, question):
    assert not set(re.findall(r"\w+", answer.lower())) & set(re.findall(r"\w+", question.lower()))
    asked = []

    def endpoint(_, body):
        asked.extend(body["input"])
        data = [{"index": i, "embedding": embed(text)} for i, text in enumerate(body["input"])]
        return "application/json", json.dumps({"data": data})

    def kept(settings):
        sections = [{"from": "notes", "rank_by": "question", "limit": 1}]
        files = {
            "cuecard.yaml": {"model": "gpt-4o", **settings},
            "p.yaml": {"inputs": {"notes": "files", "question": "text"}, "sections": sections},
            "notes.csv": "\n".join(["note", *DECOYS, *NOTES]),
        }
        compiled = cuecard(
            "compile", "p.yaml", "--file=notes=notes.csv", f"--set=question={question}", files=files
        )
        return compiled["request"]["messages"][-1]["content"]

    by_meaning = {
        "providers": {"own": {"base_url": serve(endpoint)}},
        "embeddings": {"model": "own/minilm"},
    }
    assert answer not in kept({})
    assert answer in kept(by_meaning)
    assert answer in kept(by_meaning) and len(asked) == len(DECOYS) + len(NOTES) + 1
