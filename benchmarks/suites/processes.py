"""Measures the time and peak memory of whole `cuecard` commands."""

import os
import random
import sys

from data import jobs
from data.jobs import WORK
from report.tables import heading
from suites.harness.timing import RELEASE, ROOT, process


def main() -> None:
    heading("Whole process", "Time", "Peak memory")
    cuecard, support = RELEASE / "cuecard", ROOT / "examples/support"
    inputs, text, table = WORK / "inputs.yaml", WORK / "english.txt", WORK / "orders.csv"
    example = (support / "inputs.yaml").read_text(encoding="utf-8")
    example = example.replace("photo: [photo.jpg]\n", "").replace(": [", f": [{support}{os.sep}")
    inputs.write_text(example, encoding="utf-8")
    text.write_text(jobs.english(), encoding="utf-8")
    compile_example = [cuecard, "compile", support / "prompt.yaml", "--inputs", inputs]
    model = "--model=openai/gpt-4o"
    process("`compile`, the support example without its photo", *compile_example, model)
    imports = "import langchain_core.prompts.chat, langchain_core.messages.utils"
    process("Importing LangChain's template and `trim_messages`", sys.executable, "-c", imports)
    process("`check`, the support example", cuecard, "check", support, model)
    size = f"{text.stat().st_size / 1e6:.1f} MB of English"
    process(f"`count`, {size}", cuecard, "count", text, "--model", "gpt-4o")
    script = (
        "import sys, tiktoken; text = open(sys.argv[1], encoding='utf-8').read();"
        "print(len(tiktoken.get_encoding('o200k_base').encode_ordinary(text)))"
    )
    process("The same with Python tiktoken", sys.executable, "-c", script, text)
    settings = WORK / "settings.yaml"
    settings.write_text(
        "models: {local/smollm: {window: 8192, tokenizer: smollm}}", encoding="utf-8"
    )
    by_files = ["--model=smollm", f"--settings={settings}"]
    process("`count` of the same by SmolLM2's `tokenizer.json`", cuecard, "count", text, *by_files)
    script = (
        "import sys, tokenizers; text = open(sys.argv[1], encoding='utf-8').read();"
        "print(len(tokenizers.Tokenizer.from_file(sys.argv[2]).encode(text)))"
    )
    process(
        "The same with Python tokenizers",
        sys.executable,
        "-c",
        script,
        text,
        WORK / "smollm/tokenizer.json",
    )
    process(f"`scan`, {size}", cuecard, "scan", text, "--document")
    unfiltered = WORK / "unfiltered.yaml"
    unfiltered.write_text(jobs.UNFILTERED, encoding="utf-8")
    rank_all = [cuecard, "compile", unfiltered, "--set=question=What is the note on order A-1742?"]
    for rows in [70_000, 700_000]:
        orders = jobs.table(random.Random(3), rows).replace(",C-417,", ",C-0417,")
        table.write_text(orders, encoding="utf-8")
        size = f"a {table.stat().st_size / 1e6:.0f} MB table"
        process(f"`compile`, the example with {size}", *compile_example, f"--file=orders={table}")
        process(f"The same, ranking all of {size}", *rank_all, f"--file=orders={table}")
        process(f"`inspect --json`, {size}", cuecard, "inspect", table, "--json")
