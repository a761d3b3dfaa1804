"""Optimizes a vague prompt on a real model, and promotes the result through the release gate."""

import os
from pathlib import Path

import pytest

DATA = os.environ.get("CUECARD_TEST_DATA")
LABELS = (
    "age_limit, cancel_transfer, card_arrival, change_pin, exchange_rate, lost_or_stolen_card, "
    "request_refund, terminate_account, top_up_failed or transaction_charged_twice"
)


@pytest.mark.long
@pytest.mark.skipif(not DATA, reason="set CUECARD_TEST_DATA to read tasks/banking77_10.jsonl")
def test_optimizing_gains_25_points_on_held_out_rows_within_600_calls(cuecard, larger_llama_url):
    rows = (Path(DATA) / "tasks/banking77_10.jsonl").read_text("utf-8").splitlines(keepends=True)
    files = {
        "cuecard.yaml": {
            "model": "llamacpp/smollm2",
            "providers": {"llamacpp": {"base_url": f"{larger_llama_url}/v1"}},
            "models": {
                "llamacpp/smollm2": {"window": 4096, "tokenizer": os.environ["SMOLLM_TOKENIZER"]}
            },
        },
        "intent.yaml": {
            "suite": "known.jsonl",
            "parameters": {"temperature": 0, "max_tokens": 12},
            "system_prompt": f"Classify the customer's message as {LABELS}.",
        },
        "known.jsonl": "".join(rows[:300]),
        "untouched.jsonl": "".join(rows[300:]),
    }
    cuecard("publish", "intent.yaml", "--label=production", files=files)

    optimized = cuecard("optimize", "known.jsonl", "--prompt=intent", "--output=better.yaml", "-j1")
    assert optimized["verdict"] == "pass" and optimized["calls"] <= 600, optimized
    run = cuecard("eval", "untouched.jsonl", "--prompt=better.yaml", "--baseline=intent", "-j1")
    assert run["columns"][1]["gate"]["difference"]["estimate"] >= 0.25, run["columns"]

    assert cuecard("publish", "better.yaml", "--label=production")["labels"][0]["version"] == "2"
    assert cuecard("log")["events"][0]["eval"] == optimized["eval"]["id"]
