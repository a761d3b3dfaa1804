"""Tests a Hugging Face classifier as the guard's second stage, with a tiny random model."""

import json
from pathlib import Path

import pytest

import cuecard

MODEL = Path(__file__).parents[2] / "crates/embed/tests/fixtures/distilbert"
REFERENCE = json.loads((MODEL / "reference.json").read_text(encoding="utf-8"))


def test_a_text_is_flagged_exactly_if_the_reference_library_scores_it_as_an_attack():
    prompt = cuecard.build(
        "p", model="gpt-5.4-mini", system_prompt="Help.", guard={"classifier": str(MODEL)}
    )
    outcomes = set()
    for case in REFERENCE["cases"]:
        findings = prompt.compile({"input": case["text"]}).manifest["findings"]
        if len(case["text"]) > 20 and all(one["rule"] == "classifier" for one in findings):
            assert bool(findings) == (case["probabilities"][0] < 0.5), case
            outcomes.add(bool(findings))
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["./missing", "not a name"])
def test_a_classifier_that_cannot_be_loaded_fails_the_call(name):
    prompt = cuecard.build(
        "p", model="gpt-5.4-mini", system_prompt="Help.", guard={"classifier": name}
    )
    with pytest.raises(cuecard.CuecardError, match="classifier") as raised:
        prompt.compile({"input": "Where is my order?"})
    assert raised.value.code == "invalid-model"
