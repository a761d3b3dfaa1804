"""Writes e-mails, books, notebooks and scans from real prose, for the benchmarks of reading."""

import json
import random
import zipfile
from collections.abc import Iterator
from email.message import EmailMessage
from html import escape
from itertools import islice
from pathlib import Path

import pypdfium2
from odf.opendocument import OpenDocumentText
from odf.text import P

from data import jobs
from data.jobs import WORK_DIR


def make_odt(texts: Iterator[str], paragraphs: int) -> Path:
    document = OpenDocumentText()
    for text in islice(texts, paragraphs):
        document.text.addElement(P(text=text))
    document.save(str(WORK_DIR / "prose.odt"))
    return WORK_DIR / "prose.odt"


def as_html(texts: Iterator[str], paragraphs: int) -> str:
    body = "".join(f"<p>{escape(text)}</p>" for text in islice(texts, paragraphs))
    return f"<html><body>{body}</body></html>"


def make_epub(texts: Iterator[str], chapters: int) -> Path:
    names = [f"c{number}" for number in range(chapters)]
    items = "".join(
        f'<item id="{name}" href="{name}.xhtml" media-type="application/xhtml+xml"/>'
        for name in names
    )
    spine = "".join(f'<itemref idref="{name}"/>' for name in names)
    with zipfile.ZipFile(WORK_DIR / "prose.epub", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/epub+zip")
        book.writestr(
            "META-INF/container.xml",
            '<container><rootfiles><rootfile full-path="book.opf" '
            'media-type="application/oebps-package+xml"/></rootfiles></container>',
        )
        book.writestr(
            "book.opf",
            f'<package version="3.0"><metadata/><manifest>{items}</manifest>'
            f"<spine>{spine}</spine></package>",
        )
        for name in names:
            book.writestr(f"{name}.xhtml", as_html(texts, 50))
    return WORK_DIR / "prose.epub"


def make_email(texts: Iterator[str], rows: int) -> Path:
    """Writes a message with an HTML body and an attached CSV file of `rows` rows."""
    message = EmailMessage()
    message["From"] = "sales@example.com"
    message["Subject"] = "Orders"
    message.set_content(as_html(texts, 10), subtype="html")
    message.add_attachment(jobs.orders_csv(random.Random(7), rows), "csv", filename="orders.csv")
    (WORK_DIR / "orders.eml").write_bytes(bytes(message))
    return WORK_DIR / "orders.eml"


def make_notebook(texts: Iterator[str], count: int) -> Path:
    cells: list[object] = []
    for text in islice(texts, count // 2):
        output = {"output_type": "stream", "name": "stdout", "text": [text[:80]]}
        cells.append({"cell_type": "markdown", "source": [text]})
        cells.append({"cell_type": "code", "source": ["print(summary())"], "outputs": [output]})
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    (WORK_DIR / "prose.ipynb").write_text(json.dumps(notebook))
    return WORK_DIR / "prose.ipynb"


def make_scan(source: Path, pages: int) -> Path:
    """Writes some pages of the PDF `source` as JPEG pictures of 200 dots per inch."""
    document = pypdfium2.PdfDocument(source)
    first, *rest = (document[20 + page].render(200 / 72).to_pil() for page in range(pages))
    first.save(WORK_DIR / "scan.pdf", save_all=True, append_images=rest, resolution=200)
    return WORK_DIR / "scan.pdf"
