"""Draws docs/speed.svg from the tables of docs/performance.md, so that the two cannot differ."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"

# A bar's label; its section and the start of its row; and which of that row's ratios it is.
BARS = [
    ("Compile a chat, against LangChain", "Compiling, from Python", "Chat unseen, 200", 0),
    ("Its next turn, against LangChain", "Compiling, from Python", "Chat, next turn", 0),
    ("Compile a chat, against tuned Python", "Compiling, from Python", "Chat unseen, 200", 1),
    ("Its next turn, against tuned Python", "Compiling, from Python", "Chat, next turn", 1),
    ("Compile new files, against tuned Python", "Compiling, from Python", "Files cold", 0),
    ("Count, against tiktoken", "Counting", "Geometric mean | 20,000", 0),
    ("Read a PDF, against pdfium", "Reading files", "PDF, English", 0),
    ("Read a workbook, against markitdown", "Reading files", "XLSX, 10,000", 0),
    ("Call a model, against TensorZero", "Running", "A question, 50 words back", 0),
    ("Publish, against MLflow", "The registry", "Publish a version", 0),
    ("Evaluate 1,000 cases, against promptfoo", "Evals", "1,000", 0),
]
LEFT, DECADE, ROW = 370, 130, 26


def ratio(text: str, section: str, start: str, index: int) -> float:
    line = text.split(f"\n## {section}")[1].split(f"\n| {start}")[1].split("\n")[0]
    return float(re.findall(r"([\d.,]+)×", line)[index].replace(",", ""))


def main() -> None:
    text, bottom = (DOCS / "performance.md").read_text(encoding="utf-8"), ROW * len(BARS) + 12
    parts = [f'<rect width="740" height="{bottom + 30}" fill="#fff"/>']
    for power in range(3):
        x = LEFT + power * DECADE
        parts.append(f'<path d="M{x} 8V{bottom}" stroke="#ccd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{10**power}×</text>')
    for number, (label, *where, index) in enumerate(BARS):
        times, y = ratio(text, where[0], where[1], index), number * ROW + 14
        width = math.log10(times) * DECADE
        colour = "#3d5bd9" if times >= 1 else "#c2410c"
        parts += [
            f'<text x="10" y="{y + 13}">{escape(label)}</text>',
            f'<path d="M{LEFT} {y}h{width:.0f}v17H{LEFT}z" fill="{colour}"/>',
            f'<text x="{LEFT + max(width, 0) + 6:.0f}" y="{y + 13}">{times:g}×</text>',
        ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 30}"'
    head += ' font-family="sans-serif" font-size="13" fill="#1b1f2a">'
    (DOCS / "speed.svg").write_text("\n".join([head, *parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
