"""Recognise the formats that can show text. Content counts most, as senders choose the labels."""

import re
from enum import Enum
from typing import NamedTuple

OPENING_BYTES = 1_024
"""How far PDF viewers look for the start of a file."""


class Format(Enum):
    """A kind of file. The value of each that needs unpacking is the name of its module."""

    TEXT = "text"
    HTML = "html"
    SVG = "svg"
    MESSAGE = "message"
    CALENDAR = "invitation"
    GZIP = "gzipped"
    PDF = "pdf"
    RTF = "rtf"
    SIGNED = "smime"
    TNEF = "tnef"


class File(NamedTuple):
    """A file that was found inside another."""

    format: Format
    content: bytes
    charset: str = ""


_TNEF = b"\x78\x9f\x3e\x22"
_GZIP = b"\x1f\x8b"
# RFC 5652 section 5: the type signed-data, then the type data and its content. A detached signature
# has no content, which shows in the length 11 of the sequence that holds the second type.
_PKCS_7 = rb"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"
_SIGNED = rb"(?s)\x30.{1,5}%b\x02.{0,200}?(?<!\x30\x0b)%b\x01\xa0" % (_PKCS_7, _PKCS_7)
_CALENDAR = rb"(?im)^[^\w\n]*+begin:v(?:calendar|event)"
_PROLOGUE = rb"(?is)[\s\xef\xbb\xbf\xfe\xff]*+(?><\?.*?>\s*+|<!--.*?-->\s*+)*+<"
_SVG = _PROLOGUE + rb"(?:!doctype\s++|\w++:)?svg\b"
_HTML = _PROLOGUE + rb"(?:!doctype\s++)?(?:html|head|body|meta|script|style|div|table|h1|p|a)[\s>]"
_BY_LABEL = {
    Format.SVG: (("image/svg+xml", "image/svg"), (".svg", ".svgz")),
    Format.HTML: (
        ("text/html", "application/xhtml+xml"),
        (".html", ".htm", ".shtml", ".shtm", ".xhtml", ".xht"),
    ),
}


def recognise(opening: bytes, media_type: str, name: str) -> Format | None:
    """Return the format of a file with these first bytes, or None if it is not one that we read."""
    if opening.startswith(_TNEF):
        return Format.TNEF
    if opening.startswith(b"\x30") and re.match(_SIGNED, opening):
        return Format.SIGNED
    if opening.startswith(b"{\\rtf"):
        return Format.RTF
    name = name.lower().rstrip(". ")
    labelled = next(
        (
            format_
            for format_, (media_types, extensions) in _BY_LABEL.items()
            if media_type in media_types or name.endswith(extensions)
        ),
        None,
    )
    if opening.startswith(_GZIP):
        return Format.GZIP if labelled else None
    if b"%PDF-" in opening and not (labelled and opening.lstrip().startswith(b"<")):
        return Format.PDF
    return _text_format(opening.replace(b"\0", b"")) or labelled  # without NULs, UTF-16 is ASCII


def _text_format(opening: bytes) -> Format | None:
    if re.match(_SVG, opening):
        return Format.SVG
    if re.match(_HTML, opening):
        return Format.HTML
    is_calendar = b"begin:v" in opening.lower() and re.search(_CALENDAR, opening)
    return Format.CALENDAR if is_calendar else None


def embedded(content: bytes, media_type: str = "", name: str = "") -> list[File]:
    """Return a list of this one file, or an empty list if its format is not one that we read."""
    format_ = recognise(content[:OPENING_BYTES], media_type, name)
    return [File(format_, content)] if format_ else []
