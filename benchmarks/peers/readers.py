"""The peers for the formats that markitdown does not read."""

import base64
import csv
import email
import email.policy
import io

import pypdfium2
from markitdown import MarkItDown
from odf import teletype
from odf.opendocument import load
from odf.text import P


def odfpy(data: bytes) -> str:
    paragraphs = load(io.BytesIO(data)).getElementsByType(P)
    return "\n".join(map(teletype.extractText, paragraphs))


def read_email(converter: MarkItDown, data: bytes) -> list[object]:
    """Reads the HTML body and the CSV attachments with the standard library and markitdown."""
    parts: list[object] = []
    for part in email.message_from_bytes(data, policy=email.policy.default).walk():
        if part.get_content_type() == "text/html":
            html = io.BytesIO(part.get_content().encode())
            parts.append(converter.convert_stream(html, file_extension=".html"))
        elif part.get_content_type() == "text/csv":
            parts.append(list(csv.reader(io.StringIO(part.get_content()))))
    return parts


def render_pages(data: bytes) -> list[bytes]:
    """Renders each page at the width that GPT-4o uses, and encodes it."""
    pages = []
    for page in pypdfium2.PdfDocument(data):
        out = io.BytesIO()
        page.render(768 / page.get_width()).to_pil().save(out, "JPEG", quality=85)
        pages.append(base64.b64encode(out.getvalue()))
    return pages
