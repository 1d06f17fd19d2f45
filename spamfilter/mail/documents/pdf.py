"""Read a PDF's text layer and links with PDFium, the library behind Chrome's viewer."""

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from itertools import islice

import pypdfium2
from pypdfium2 import raw as pdfium

from spamfilter.mail.documents.formats import File, Format

MAX_PAGES = 20
MAX_CHARACTERS = 20_000
"""No further page is read once there is this much text."""
MAX_LINKS_OF_PAGE = 20
_MAX_ADDRESS_BYTES = 4_096


def unpack(content: bytes, _charset: str) -> Iterator[File]:
    """Yield the text and the links of the first pages, as one HTML file."""
    document = pypdfium2.PdfDocument(content)
    html, characters = [], 0
    for number in range(min(len(document), MAX_PAGES)):
        with suppress(pypdfium2.PdfiumError):  # a damaged page costs no other
            page = document[number]
            text = page.get_textpage().get_text_range()
            html.append(f"<p>{escape(text)}</p>")
            addresses = islice(_addresses(document, page), MAX_LINKS_OF_PAGE)
            # A link counts only if it has something to click, and a picture adds no word.
            html += [f'<a href="{escape(address)}"><img></a>' for address in addresses]
            characters += len(text)
            page.close()
        if characters >= MAX_CHARACTERS:
            break
    yield File(Format.HTML, "".join(html).encode(), "utf-8")


def _addresses(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page, position, link):
        address = ctypes.create_string_buffer(_MAX_ADDRESS_BYTES)
        pdfium.FPDFAction_GetURIPath(
            document, pdfium.FPDFLink_GetAction(link), address, len(address)
        )
        if address.value:
            yield address.value.decode(errors="ignore")
