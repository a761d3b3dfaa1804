"""Measures the time and peak memory of whole `cuecard` commands."""

import os
import random
import sys

from data import jobs
from data.jobs import WORK_DIR
from report.tables import print_header
from suites.harness.timing import RELEASE_DIR, ROOT, report_process


def main() -> None:
    print_header("Whole process", "Time", "Peak memory")
    program = RELEASE_DIR / "cuecard"
    support = ROOT / "examples/support"
    inputs = WORK_DIR / "inputs.yaml"
    text = WORK_DIR / "english.txt"
    table = WORK_DIR / "orders.csv"
    example = (support / "inputs.yaml").read_text(encoding="utf-8")
    example = example.replace("photo: [photo.jpg]\n", "").replace(": [", f": [{support}{os.sep}")
    inputs.write_text(example, encoding="utf-8")
    text.write_text(jobs.english(), encoding="utf-8")
    compile_example = [program, "compile", support / "prompt.yaml", "--inputs", inputs]
    model = "--model=openai/gpt-4o"
    report_process("`compile`, the support example without its photo", *compile_example, model)
    imports = "import langchain_core.prompts.chat, langchain_core.messages.utils"
    report_process(
        "Importing LangChain's template and `trim_messages`", sys.executable, "-c", imports
    )
    report_process("`check`, the support example", program, "check", support, model)
    size = f"{text.stat().st_size / 1e6:.1f} MB of English"
    report_process(f"`count`, {size}", program, "count", text, "--model", "gpt-4o")
    script = (
        "import sys, tiktoken; text = open(sys.argv[1], encoding='utf-8').read();"
        "print(len(tiktoken.get_encoding('o200k_base').encode_ordinary(text)))"
    )
    report_process("The same with Python tiktoken", sys.executable, "-c", script, text)
    settings = WORK_DIR / "settings.yaml"
    settings.write_text(
        "models: {local/smollm: {window: 8192, tokenizer: smollm}}", encoding="utf-8"
    )
    tokenizer_flags = ["--model=smollm", f"--settings={settings}"]
    report_process(
        "`count` of the same by SmolLM2's `tokenizer.json`",
        program,
        "count",
        text,
        *tokenizer_flags,
    )
    script = (
        "import sys, tokenizers; text = open(sys.argv[1], encoding='utf-8').read();"
        "print(len(tokenizers.Tokenizer.from_file(sys.argv[2]).encode(text)))"
    )
    report_process(
        "The same with Python tokenizers",
        sys.executable,
        "-c",
        script,
        text,
        WORK_DIR / "smollm/tokenizer.json",
    )
    report_process(f"`scan`, {size}", program, "scan", text, "--document")
    unfiltered = WORK_DIR / "unfiltered.yaml"
    unfiltered.write_text(jobs.UNFILTERED, encoding="utf-8")
    rank_all = [
        program,
        "compile",
        unfiltered,
        "--set=question=What is the note on order A-1742?",
    ]
    for rows in [70_000, 700_000]:
        orders = jobs.orders_csv(random.Random(3), rows).replace(",C-417,", ",C-0417,")
        table.write_text(orders, encoding="utf-8")
        size = f"a {table.stat().st_size / 1e6:.0f} MB table"
        report_process(
            f"`compile`, the example with {size}", *compile_example, f"--file=orders={table}"
        )
        report_process(
            f"`compile`, ranking every row of {size}", *rank_all, f"--file=orders={table}"
        )
        report_process(f"`inspect --json`, {size}", program, "inspect", table, "--json")
