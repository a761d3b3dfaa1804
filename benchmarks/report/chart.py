"""Draws docs/speed.svg from the tables of docs/performance.md, so that the two cannot differ."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"

# Each bar has a label, the heading of its section, the start of its table row, and the index of
# its ratio within that row.
BARS = [
    ("Compile a chat, against LangChain", "Compiling, from Python", "Uncached chat, 200", 0),
    ("Its next turn, against LangChain", "Compiling, from Python", "Chat, next turn", 0),
    ("Compile a chat, against tuned Python", "Compiling, from Python", "Uncached chat, 200", 1),
    ("Its next turn, against tuned Python", "Compiling, from Python", "Chat, next turn", 1),
    ("Compile new files, against tuned Python", "Compiling, from Python", "Files cold", 0),
    ("Count, against tiktoken", "Counting", "Geometric mean | 20,000", 0),
    ("Read a PDF, against pdfium", "Reading files", "PDF, English", 0),
    ("Read a workbook, against markitdown", "Reading files", "XLSX, 10,000", 0),
    ("Call a model, against TensorZero", "Running", "A question, 50 words back", 0),
    ("Publish, against MLflow", "The registry", "Publish a version", 0),
    ("Evaluate 1,000 cases, against promptfoo", "Evals", "1,000", 0),
]
AXIS_X = 370
DECADE_WIDTH = 130
ROW_HEIGHT = 26


def read_ratio(text: str, section: str, row_prefix: str, index: int) -> float:
    line = text.split(f"\n## {section}")[1].split(f"\n| {row_prefix}")[1].split("\n")[0]
    return float(re.findall(r"([\d.,]+)×", line)[index].replace(",", ""))


def main() -> None:
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    bottom = ROW_HEIGHT * len(BARS) + 12
    parts = [f'<rect width="740" height="{bottom + 30}" fill="#fff"/>']
    for power in range(3):
        x = AXIS_X + power * DECADE_WIDTH
        parts.append(f'<path d="M{x} 8V{bottom}" stroke="#ccd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{10**power}×</text>')
    for number, (label, section, row_prefix, index) in enumerate(BARS):
        speedup = read_ratio(text, section, row_prefix, index)
        y = number * ROW_HEIGHT + 14
        width = math.log10(speedup) * DECADE_WIDTH
        colour = "#3d5bd9" if speedup >= 1 else "#c2410c"
        parts += [
            f'<text x="10" y="{y + 13}">{escape(label)}</text>',
            f'<path d="M{AXIS_X} {y}h{width:.0f}v17H{AXIS_X}z" fill="{colour}"/>',
            f'<text x="{AXIS_X + max(width, 0) + 6:.0f}" y="{y + 13}">{speedup:g}×</text>',
        ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 30}"'
    head += ' font-family="sans-serif" font-size="13" fill="#1b1f2a">'
    (DOCS / "speed.svg").write_text("\n".join([head, *parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
