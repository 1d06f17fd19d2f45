"""Read the text of Rich Text Format, in which Outlook stores a body in `winmail.dat`."""

from collections.abc import Iterator

from compressed_rtf import decompress
from striprtf.striprtf import rtf_to_text

from spamfilter.mail.documents.formats import File, Format

MAX_BYTES = 300_000
"""The rest is not read. The library needs about a microsecond for each byte."""


def unpack(content: bytes, _charset: str) -> Iterator[File]:
    """Yield the text of plain or compressed RTF ([MS-OXRTFCP])."""
    source = content if content.startswith(b"{\\rtf") else decompress(content)
    text = rtf_to_text(source[:MAX_BYTES].decode("latin-1"), errors="ignore")
    # RTF spells a character above U+FFFF as two surrogates, which UTF-16 joins again.
    yield File(Format.TEXT, text.encode("utf-16", "surrogatepass"), "utf-16")
