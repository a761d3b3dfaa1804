"""Times each file parser and its peer. Both start from the file's bytes, in a warm process."""

import csv
import io
import json
import random
import re
import subprocess
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import docx
import openpyxl
import pptx
import pypdfium2
from markitdown import MarkItDown
from PIL import Image, ImageChops

from data import documents, jobs
from data.jobs import WORK_DIR
from peers.by_feature import pdfium, pillow
from peers.readers import odfpy, read_email, render_pages
from report.tables import print_comparison, print_header, print_row
from suites.harness.timing import RELEASE_DIR, ROUNDS, run_rust_job

SHARE = WORK_DIR / "prose/usr/share"
PDFS = {
    "English": SHARE / "debian-reference/debian-reference.en.pdf",
    "Chinese": SHARE / "debian-reference/debian-reference.zh-cn.pdf",
    "Japanese": SHARE / "debian-reference/debian-reference.ja.pdf",
    "R's introduction": SHARE / "R/doc/manual/R-intro.pdf",
}


def compare(job: str, path: Path, peer: str, read: Callable[[bytes], object]) -> None:
    data = path.read_bytes()
    peer_seconds = []
    for _ in range(ROUNDS + 1):
        start = time.perf_counter()
        read(data)
        peer_seconds.append(time.perf_counter() - start)
    cuecard_seconds = [
        call["seconds"] for call in run_rust_job({"paths": [str(path)] * (ROUNDS + 1)})
    ]
    print_comparison(
        f"{job}, {len(data) / 1e3:,.0f} KB",
        median(cuecard_seconds[1:]),
        peer,
        median(peer_seconds[1:]),
    )


@cache
def make_photo(megapixels: int, seed: int) -> Path:
    """Writes a JPEG with the fine detail and EXIF rotation of a portrait photo from a phone."""
    side = round(1000 * (megapixels / 12) ** 0.5)
    path = WORK_DIR / f"photo-{megapixels}-{seed}.jpg"
    size = (4 * side, 3 * side)
    rng = random.Random(seed)

    def noise(scale: int) -> Image.Image:
        small = (size[0] // scale, size[1] // scale)
        pixels = Image.frombytes("RGB", small, rng.randbytes(3 * small[0] * small[1]))
        return pixels.resize(size, Image.Resampling.BICUBIC)

    image = ImageChops.blend(ImageChops.blend(noise(200), noise(12), 0.25), noise(2), 0.06)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.save(path, quality=92, exif=exif)
    return path


def make_docx(texts: Iterator[str], paragraphs: int) -> Path:
    document = docx.Document()
    for number in range(paragraphs):
        if number % 10 == 0:
            document.add_heading(f"Section {number // 10 + 1}", 1)
        document.add_paragraph(next(texts))
        if number % 50 == 0:
            for cell in (cell for line in document.add_table(5, 4).rows for cell in line.cells):
                cell.text = next(texts)[:20]
    document.save(str(WORK_DIR / "prose.docx"))
    return WORK_DIR / "prose.docx"


def make_xlsx(rng: random.Random, rows: int) -> Path:
    book = openpyxl.Workbook()
    lines = csv.reader(io.StringIO(jobs.orders_csv(rng, rows)))
    book.active.append(next(lines))
    for order, customer, day, amount, note in lines:
        book.active.append([order, customer, day, float(amount), note.lstrip("=")])
    book.save(WORK_DIR / "orders.xlsx")
    return WORK_DIR / "orders.xlsx"


def make_pptx(texts: Iterator[str], count: int) -> Path:
    deck = pptx.Presentation()
    for number in range(count):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = f"Slide {number + 1}"
        slide.placeholders[1].text = next(texts)
        slide.notes_slide.notes_text_frame.text = next(texts)
    deck.save(str(WORK_DIR / "prose.pptx"))
    return WORK_DIR / "prose.pptx"


def word_counts(text: str) -> Counter[str]:
    """Counts words and CJK characters, after removing pdfium's hyphenation markers."""
    text = unicodedata.normalize("NFKC", text).replace("\ufffe", "").replace("\x02", "")
    return Counter(re.findall(r"[A-Za-z0-9]+|[\u3040-\u9fff]", text))


def body_text(path: Path) -> str:
    """Returns pdfium's text without the first line of each page that repeats the page before's."""
    bodies = []
    previous = ""
    for page in pypdfium2.PdfDocument(path):
        text = page.get_textpage().get_text_range()
        first_line, _, rest = text.partition("\n")
        header = re.sub(r"[\d\s]", "", first_line)
        bodies.append(rest if header == previous else text)
        previous = header
    return "\n".join(bodies)


def printed_text(chunk: dict[str, Any]) -> str:
    """Returns the text of a chunk, and of the header above it if it starts a table."""
    header = [cell for row in chunk.get("header_rows", []) for cell in row]
    return "\n".join([*header, *chunk.get("fields", {"": chunk["text"]}).values()])


def main() -> None:
    print_header("File", "cuecard", "Peer", "Peer's time", "Ratio")
    for name, path in PDFS.items():
        compare(f"PDF, {name}", path, "pypdfium2", pdfium)
    converter = MarkItDown()

    def compare_with_markitdown(job: str, path: Path) -> None:
        def convert(data: bytes) -> object:
            return converter.convert_stream(io.BytesIO(data), file_extension=path.suffix)

        compare(job, path, "markitdown", convert)

    for count in [40, 2000]:
        compare_with_markitdown(
            f"DOCX, {count:,} paragraphs", make_docx(jobs.prose_passages(), count)
        )
    for count in [200, 10_000]:
        compare_with_markitdown(f"XLSX, {count:,} rows", make_xlsx(random.Random(6), count))
    compare_with_markitdown(
        "HTML, a handbook page", SHARE / "doc/debian-handbook/html/en-US/sect.apt-get.html"
    )
    compare_with_markitdown("HTML, a Chinese chapter", SHARE / "debian-reference/ch09.zh-cn.html")
    compare_with_markitdown("PPTX, 60 slides", make_pptx(jobs.prose_passages(), 60))
    for count in [40, 2000]:
        odt = documents.make_odt(jobs.prose_passages(), count)
        compare(f"ODT, {count:,} paragraphs", odt, "odfpy", odfpy)
    for count in [1, 40]:
        book = documents.make_epub(jobs.prose_passages(), count)
        compare_with_markitdown(f"EPUB, {count * 50:,} paragraphs", book)
    for count in [20, 1000]:
        notebook = documents.make_notebook(jobs.prose_passages(), count)
        compare_with_markitdown(f"Notebook, {count:,} cells", notebook)
    for count in [20, 20_000]:
        mail = documents.make_email(jobs.prose_passages(), count)
        peer = partial(read_email, converter)
        compare(f"E-mail, {count:,} attached rows", mail, "`email` and markitdown", peer)
    for count in [1, 10]:
        scan = documents.make_scan(PDFS["English"], count)
        compare(f"Scanned pages: {count}", scan, "pypdfium2 and Pillow", render_pages)
    compare("Photo, 12 megapixels", make_photo(12, 5), "Pillow", partial(pillow, is_tuned=False))
    compare("The same", make_photo(12, 5), "Pillow with `draft`", partial(pillow, is_tuned=True))

    print_header("PDF", "Without running headers", "With them")
    for name, path in PDFS.items():
        output = subprocess.check_output([RELEASE_DIR / "cuecard", "inspect", "--json", path])
        cuecard_words = word_counts("\n".join(map(printed_text, json.loads(output)["chunks"])))
        expected = map(word_counts, [body_text(path), pdfium(path.read_bytes())])
        shares = [(cuecard_words & words).total() / words.total() for words in expected]
        print_row(name, *(f"{share:.1%}" for share in shares))
