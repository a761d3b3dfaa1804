"""Times each file reader beside its peer. Both are given the file's bytes, in a warm process."""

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

import docx
import openpyxl
import pptx
from markitdown import MarkItDown
from PIL import Image, ImageChops

from data import jobs
from data.jobs import WORK
from peers.by_feature import pdfium, pillow
from report.tables import heading, row, versus
from suites.harness.timing import RELEASE, ROUNDS, cuecard

SHARE = WORK / "prose/usr/share"
PDFS = {
    "English": SHARE / "debian-reference/debian-reference.en.pdf",
    "Chinese": SHARE / "debian-reference/debian-reference.zh-cn.pdf",
    "Japanese": SHARE / "debian-reference/debian-reference.ja.pdf",
    "R's introduction": SHARE / "R/doc/manual/R-intro.pdf",
}


def compare(job: str, path: Path, peer: str, read: Callable[[bytes], object]) -> None:
    data, theirs = path.read_bytes(), []
    for _ in range(ROUNDS + 1):
        start = time.perf_counter()
        read(data)
        theirs.append(time.perf_counter() - start)
    ours = [call["seconds"] for call in cuecard({"paths": [str(path)] * (ROUNDS + 1)})]
    versus(f"{job}, {len(data) / 1e3:,.0f} KB", median(ours[1:]), peer, median(theirs[1:]))


@cache
def photo(megapixels: int, seed: int) -> Path:
    """With as much fine detail as a phone's, held upright."""
    side, path = round(1000 * (megapixels / 12) ** 0.5), WORK / f"photo-{megapixels}-{seed}.jpg"
    size, rng = (4 * side, 3 * side), random.Random(seed)

    def noise(scale: int) -> Image.Image:
        small = (size[0] // scale, size[1] // scale)
        pixels = Image.frombytes("RGB", small, rng.randbytes(3 * small[0] * small[1]))
        return pixels.resize(size, Image.Resampling.BICUBIC)

    image = ImageChops.blend(ImageChops.blend(noise(200), noise(12), 0.25), noise(2), 0.06)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.save(path, quality=92, exif=exif)
    return path


def word(texts: Iterator[str], paragraphs: int) -> Path:
    document = docx.Document()
    for number in range(paragraphs):
        if number % 10 == 0:
            document.add_heading(f"Section {number // 10 + 1}", 1)
        document.add_paragraph(next(texts))
        if number % 50 == 0:
            for cell in (cell for line in document.add_table(5, 4).rows for cell in line.cells):
                cell.text = next(texts)[:20]
    document.save(str(WORK / "prose.docx"))
    return WORK / "prose.docx"


def workbook(rng: random.Random, rows: int) -> Path:
    book = openpyxl.Workbook()
    lines = csv.reader(io.StringIO(jobs.table(rng, rows)))
    book.active.append(next(lines))
    for order, customer, day, amount, note in lines:
        book.active.append([order, customer, day, float(amount), note.lstrip("=")])
    book.save(WORK / "orders.xlsx")
    return WORK / "orders.xlsx"


def slides(texts: Iterator[str], count: int) -> Path:
    deck = pptx.Presentation()
    for number in range(count):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = f"Slide {number + 1}"
        slide.placeholders[1].text = next(texts)
        slide.notes_slide.notes_text_frame.text = next(texts)
    deck.save(str(WORK / "prose.pptx"))
    return WORK / "prose.pptx"


def words(text: str) -> Counter[str]:
    """Each word, and each character of a script without spaces. pdfium marks a word's break."""
    text = unicodedata.normalize("NFKC", text).replace("\ufffe", "").replace("\x02", "")
    return Counter(re.findall(r"[A-Za-z0-9]+|[\u3040-\u9fff]", text))


def main() -> None:
    heading("File", "cuecard", "Peer", "Peer's time", "Ratio")
    for name, path in PDFS.items():
        compare(f"PDF, {name}", path, "pypdfium2", pdfium)
    converter = MarkItDown()

    def markitdown(job: str, path: Path) -> None:
        def convert(data: bytes) -> object:
            return converter.convert_stream(io.BytesIO(data), file_extension=path.suffix)

        compare(job, path, "markitdown", convert)

    for count in [40, 2000]:
        markitdown(f"DOCX, {count:,} paragraphs", word(jobs.prose(), count))
    for count in [200, 10_000]:
        markitdown(f"XLSX, {count:,} rows", workbook(random.Random(6), count))
    markitdown("HTML, a handbook page", SHARE / "doc/debian-handbook/html/en-US/sect.apt-get.html")
    markitdown("HTML, a Chinese chapter", SHARE / "debian-reference/ch09.zh-cn.html")
    markitdown("PPTX, 60 slides", slides(jobs.prose(), 60))
    compare("Photo, 12 megapixels", photo(12, 5), "Pillow", partial(pillow, is_tuned=False))
    compare("The same", photo(12, 5), "Pillow with `draft`", partial(pillow, is_tuned=True))

    heading("PDF", "Share of pdfium's words that cuecard has")
    for name, path in PDFS.items():
        found = subprocess.check_output([RELEASE / "cuecard", "inspect", "--json", path])
        ours = words("\n".join(chunk["text"] for chunk in json.loads(found)["chunks"]))
        theirs = words(pdfium(path.read_bytes()))
        row(name, f"{(ours & theirs).total() / theirs.total():.1%}")
