"""Scores and times the reading of PDF tables, on documents of the ICDAR 2013 Table Competition.

The score is the F1 of the pairs of neighbouring cells in a row, averaged over the documents.
"""

import json
import os
import subprocess
import time
import unicodedata
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import mean

import pdfplumber
import pymupdf4llm

from report.tables import format_duration, print_header, print_row
from suites.harness.timing import RELEASE_DIR

Rows = list[list[str]]


def neighbours(rows: Rows) -> Counter[tuple[str, str]]:
    """Counts the pairs of neighbouring, unequal cells, using only their letters and digits."""
    pairs: Counter[tuple[str, str]] = Counter()
    for row in rows:
        cells = ("".join(filter(str.isalnum, unicodedata.normalize("NFKC", cell))) for cell in row)
        pairs.update(pair for pair in pairwise(filter(None, cells)) if pair[0] != pair[1])
    return pairs


def score(rows: Rows, truth: Rows) -> float:
    found, expected = neighbours(rows), neighbours(truth)
    return 2 * (found & expected).total() / (found.total() + expected.total())


def read_with_cuecard(path: Path) -> tuple[Rows, bool]:
    """Returns the rows, and whether any are a table's. Lines of other text are split at tabs."""
    output = subprocess.check_output([RELEASE_DIR / "cuecard", "inspect", "--json", path])
    rows: Rows = []
    tables = set()
    for chunk in json.loads(output)["chunks"]:
        if "fields" not in chunk:
            rows += [line.split("\t") for line in chunk["text"].split("\n")]
            continue
        table = chunk["locator"].split("/row:")[0]
        if table not in tables:
            tables.add(table)
            rows += chunk.get("header_rows") or [list(chunk["fields"])]
        rows.append(list(chunk["fields"].values()))
    return rows, bool(tables)


def read_with_pymupdf4llm(path: Path) -> tuple[Rows, bool]:
    lines = pymupdf4llm.to_markdown(str(path), use_ocr=False).split("\n")
    rows = [line.replace("<br>", " ").split("|") for line in lines if line.startswith("|")]
    return rows, bool(rows)


def read_with_pdfplumber(path: Path) -> tuple[Rows, bool]:
    with pdfplumber.open(path) as pdf:
        tables = [table for page in pdf.pages for table in page.extract_tables()]
    rows = [[cell or "" for cell in row] for table in tables for row in table]
    return rows, bool(rows)


def main() -> None:
    paths = sorted(Path(os.environ["CUECARD_TEST_DATA"], "pdf-tables").glob("*.pdf"))
    truths = [json.loads(path.with_suffix(".json").read_text()) for path in paths]
    readers: dict[str, Callable[[Path], tuple[Rows, bool]]] = {
        "cuecard": read_with_cuecard,
        "pymupdf4llm": read_with_pymupdf4llm,
        "pdfplumber": read_with_pdfplumber,
    }
    print_header("Reader", "Table score", "Documents with tables", "Time", "Relative to cuecard")
    cuecard_seconds = 0.0
    for name, read in readers.items():
        read(paths[0])
        start = time.perf_counter()
        results = [read(path) for path in paths]
        seconds = time.perf_counter() - start
        cuecard_seconds = cuecard_seconds or seconds
        scores = [score(rows, truth) for (rows, _), truth in zip(results, truths, strict=True)]
        print_row(
            name,
            f"{mean(scores):.3f}",
            f"{sum(has_tables for _, has_tables in results)} of {len(paths)}",
            format_duration(seconds),
            f"{seconds / cuecard_seconds:.0f}×",
        )
