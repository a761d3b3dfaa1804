"""Times cuecard beside its peers, and prints Markdown tables. Start it through `./run`."""

import json
import os
import random
import subprocess
import sys
from statistics import geometric_mean, median

from tokenizers import Tokenizer

import jobs
from console import console
from evaluating import evaluating
from features import features
from growing import growing
from guarding import guarding
from jobs import KINDS, WORK, Job
from optimizing import optimizing
from reading import reading
from report import INTERFACES, RELEASE, ROOT, ROUNDS, heading, process, row, versus
from retrieval import retrieval
from running import running
from serving import enduring, serving
from storing import storing


def timings(job: Job, peers: list[str], interface: str = "Rust") -> dict[str, float]:
    """The median seconds a call of cuecard and of each peer, over rounds in fresh processes."""
    path = WORK / "job.json"
    path.write_text(json.dumps(job), encoding="utf-8")
    commands = {"cuecard": INTERFACES[interface]}
    commands |= {peer: [sys.executable, "peers.py", peer] for peer in peers}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    tokens: dict[str, list[int]] = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            calls = json.loads(subprocess.check_output([*command, str(path)]))
            # The first call warms the process.
            seconds[name] += [call["seconds"] for call in calls[1:]]
            tokens[name] = [call["tokens"] for call in calls]
    for name, counts in tokens.items():
        is_full = all(0.95 * job["room"] <= used <= job["room"] for used in counts)
        if not (is_full if job["prompt"] else counts == tokens["cuecard"]):
            sys.exit(f"{name} did not do the job: {counts}")
    return {name: median(each) for name, each in seconds.items()}


def unguarded(job: Job) -> Job:
    return {**job, "prompt": f"guard: {{all: allow}}{job['prompt']}"}


def compiling() -> None:
    heading("Job", "cuecard", "Peer", "Peer's time", "Ratio")
    for scale, size in [(1, "200 turns"), (10, "2,000 turns, 76,000 tokens of room")]:
        took = timings(jobs.chat(scale), ["langchain", "langchain-lists", "tuned-chat"])
        langchain = min(took["langchain"], took["langchain-lists"])
        versus(f"Chat unseen, {size}", took["cuecard"], "LangChain", langchain)
        versus(f"Chat unseen, {size}", took["cuecard"], "Tuned Python", took["tuned-chat"])
        job = jobs.chat(scale)
        took = timings(unguarded(job), ["tuned-chat"])
        versus("The same without the guard", took["cuecard"], "Tuned Python", took["tuned-chat"])
    took = timings(jobs.next_turns(), ["tuned-chat"])
    versus("Chat, next turn, 200 turns", took["cuecard"], "Tuned Python", took["tuned-chat"])
    for scale, size in [(1, "200 turns"), (10, "2,000 turns")]:
        took = timings({**jobs.chat(scale), "tokenizer": f"{WORK}/smollm"}, ["open-chat"])
        versus(
            f"Chat unseen for an open model, {size}",
            took["cuecard"],
            "Tuned Python",
            took["open-chat"],
        )
    for scale, size in [(1, "2,000 rows"), (10, "20,000 rows, 400 sections")]:
        took = timings(jobs.files(scale), ["tuned-files"])
        versus(f"Files cold, {size}", took["cuecard"], "Tuned Python", took["tuned-files"])
        for how, is_bound in [("warm", False), ("bound", True)]:
            took = timings({**jobs.warm_files(scale), "is_bound": is_bound}, ["tuned-files"])
            versus(f"Files {how}, {size}", took["cuecard"], "Tuned Python", took["tuned-files"])


def python() -> None:
    heading("Job", "cuecard", "LangChain", "Tuned Python")
    chat = ["langchain", "langchain-lists", "tuned-chat"]
    for label, job, peers in [
        ("Chat unseen, 200 turns", jobs.chat(1), chat),
        ("The same without the guard", unguarded(jobs.chat(1)), chat),
        ("Chat unseen, 2,000 turns", jobs.chat(10), chat),
        ("Chat, next turn, 200 turns", jobs.next_turns(), chat),
        ("Files cold, 2,000 rows", jobs.files(1), ["tuned-files"]),
        ("Files warm, 2,000 rows", jobs.warm_files(1), ["tuned-files"]),
    ]:
        took = timings(job, peers, "Python")
        ours, langchain = took["cuecard"], min((took[peer] for peer in peers[:-1]), default=0)
        theirs = (
            f"{t * 1e3:.2f} ms, {t / ours:.1f}×" if t else "" for t in [langchain, took[peers[-1]]]
        )
        row(label, f"{ours * 1e3:.2f} ms", *theirs)


def counting() -> None:
    heading("Text", "Characters a call", "cuecard", "Python tiktoken", "Ratio", "In a new process")
    for characters in [400, 20_000]:
        ratios = []
        for kind in KINDS:
            job = jobs.count(kind, characters)
            earlier: jobs.Call = {**job["calls"][0], "question": jobs.earlier_work()}
            both: list[Job] = [{**job, "calls": [earlier, *job["calls"]]}, job]
            took, anew = (timings(one, ["tiktoken"], "Python") for one in both)
            megabytes = median(len(call["question"].encode()) for call in job["calls"]) / 1e6
            speeds = [f"{megabytes / took[name]:.0f} MB/s" for name in ["cuecard", "tiktoken"]]
            ratios.append([one["tiktoken"] / one["cuecard"] for one in (took, anew)])
            row(kind, f"{characters:,}", *speeds, *(f"{ratio:.1f}×" for ratio in ratios[-1]))
        means = (f"{geometric_mean(column):.1f}×" for column in zip(*ratios, strict=True))
        row("Geometric mean", f"{characters:,}", "", "", *means)


def processes() -> None:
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


def estimates() -> None:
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


if __name__ == "__main__":
    for benchmark in [
        features,
        compiling,
        python,
        counting,
        reading,
        retrieval,
        guarding,
        running,
        storing,
        evaluating,
        serving,
        enduring,
        console,
        growing,
        processes,
        estimates,
    ]:
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
    if "optimizing" in sys.argv[1:]:
        optimizing()
