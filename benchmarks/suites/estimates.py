"""Compares estimated token counts with the counts of real tokenizers."""

import json
import os
import subprocess

from tokenizers import Tokenizer

from data import jobs
from data.jobs import KINDS, WORK
from report.tables import heading, row
from suites.harness.timing import RELEASE


def main() -> None:
    """Estimates as a share of real tokenizers' counts. Under 1 is an estimate that is too low."""
    heading("Estimate for", "Real tokenizer", *KINDS)
    settings = WORK / "settings.yaml"
    settings.write_text("models: {local/any: {window: 8192}}", encoding="utf-8")
    copies = os.environ["TIKTOKEN_CACHE_DIR"]
    for model, name, path in [
        ("deepseek-chat", "DeepSeek's", f"{copies}/deepseek_tokenizer.json"),
        ("claude-haiku-4-5", "Anthropic's last public one", f"{copies}/anthropic_tokenizer.json"),
        ("local/any", "SmolLM2's", f"{WORK}/smollm/tokenizer.json"),
    ]:
        command = [f"{RELEASE}/cuecard", "count", "--json", f"--settings={settings}"]
        real, shares = Tokenizer.from_file(path), []
        for text in (jobs.sample(kind)[:200_000] for kind in KINDS):
            counted = subprocess.check_output([*command, "--model", model], input=text.encode())
            shares.append(f"{json.loads(counted)['tokens'] / len(real.encode(text).ids):.2f}")
        row(f"`{model}`", name, *shares)
