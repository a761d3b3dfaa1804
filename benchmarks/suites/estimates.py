"""Compares estimated token counts with the counts of real tokenizers."""

import json
import os
import subprocess

from tokenizers import Tokenizer

from data import jobs
from data.jobs import TEXT_KINDS, WORK_DIR
from report.tables import print_header, print_row
from suites.harness.timing import RELEASE_DIR


def main() -> None:
    """Prints each estimate divided by the real count. A ratio below 1 is an underestimate."""
    print_header("Estimate for", "Real tokenizer", *TEXT_KINDS)
    settings = WORK_DIR / "settings.yaml"
    settings.write_text("models: {local/any: {window: 8192}}", encoding="utf-8")
    tokenizer_dir = os.environ["TIKTOKEN_CACHE_DIR"]
    for model, name, path in [
        ("deepseek-chat", "DeepSeek's", f"{tokenizer_dir}/deepseek_tokenizer.json"),
        (
            "claude-haiku-4-5",
            "Anthropic's last public one",
            f"{tokenizer_dir}/anthropic_tokenizer.json",
        ),
        ("local/any", "SmolLM2's", f"{WORK_DIR}/smollm/tokenizer.json"),
    ]:
        command = [f"{RELEASE_DIR}/cuecard", "count", "--json", f"--settings={settings}"]
        tokenizer = Tokenizer.from_file(path)
        ratios = []
        for text in (jobs.sample_text(kind)[:200_000] for kind in TEXT_KINDS):
            counted = subprocess.check_output([*command, "--model", model], input=text.encode())
            ratios.append(f"{json.loads(counted)['tokens'] / len(tokenizer.encode(text).ids):.2f}")
        print_row(f"`{model}`", name, *ratios)
