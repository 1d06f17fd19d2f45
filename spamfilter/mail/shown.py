"""Choose the parts of a message that a mail reader displays, and decode their text."""

import re
from collections.abc import Iterator
from enum import IntEnum

from spamfilter.mail import decoding
from spamfilter.mail.documents.formats import OPENING_BYTES, Format, recognise
from spamfilter.mail.parts import MESSAGE_TYPES, Part, Structure, charset_in

_BODY_TYPES = ("text/plain", "text/html")
_ATTACHED = re.compile(rb"\s*+attachment", re.IGNORECASE)
_ROOT = rb"""(?i)\bstart\s*+=\s*+"?<?([^\s;">]+)"""
_HTML_DOCUMENT = re.compile(rb"<(?:html|body)\b", re.IGNORECASE)
_SNIFFED_BYTES = 1_024  # as far as browsers look for <meta charset>
_NOT_BLANK = re.compile(rb"\S")
_SOFT_BREAK = re.compile(r"(?<!\n--) \r?\n")


class _Readable(IntEnum):
    """The most readable content in a part or its children. Mail readers prefer the highest."""

    NOTHING = 0
    ATTACHMENT = 1
    TEXT = 2
    HTML = 3


def text_parts(structure: Structure, defects: list[str]) -> tuple[list[Part], list[Part]]:
    """Return the parts that make up the body, and the attached ones that hold text."""
    readable: dict[int, _Readable] = {}
    for part in reversed(structure.parts):
        if part.children:
            kind = max([readable[id(child)] for child in part.children])
        else:
            kind = _readable_in_leaf(part, structure.raw, defects)
        if kind and part is not structure.parts[0] and _is_attached(part):
            kind = _Readable.ATTACHMENT
        readable[id(part)] = kind
    body: list[Part] = []
    attached: list[Part] = []
    pending = [(structure.parts[0], body)]
    while pending:
        part, into = pending.pop()
        if readable[id(part)] is _Readable.ATTACHMENT:
            into = attached
        if part.children:
            pending += [(child, into) for child in reversed(_displayed(part, readable))]
        elif readable[id(part)]:
            into.append(part)
    return body, attached


def leaves(structure: Structure, *, of_attached_messages: bool) -> Iterator[tuple[Part, Part]]:
    """Yield each part that has no parts, in the order of the file, and the part that holds it."""
    top = structure.parts[0]
    pending = [(top, top)]
    while pending:
        part, parent = pending.pop()
        is_forwarded = part.media_type in MESSAGE_TYPES and part is not top and _is_attached(part)
        if not part.children:
            yield part, parent
        elif of_attached_messages or not is_forwarded:
            pending += [(child, part) for child in reversed(part.children)]


def document_format(part: Part, raw: bytes) -> Format | None:
    """Return the format of a part beside the body, if it is a file that can show text."""
    name = part.filename()
    if part.media_type in MESSAGE_TYPES:
        return None
    if part.media_type in _BODY_TYPES and not (name or _is_attached(part)):
        return None  # another form of the body, which nobody can open
    start = _NOT_BLANK.search(raw, part.start, part.end)
    if not start:
        return None
    payload = raw[start.start() : min(part.end, start.start() + 3 * OPENING_BYTES)]
    opening = decoding.undo_transfer_encoding(payload, part.transfer_encoding(), [])
    return recognise(opening[:OPENING_BYTES], part.media_type, name)


def _is_attached(part: Part) -> bool:
    return _ATTACHED.match(part.fields.get(b"disposition", b"")) is not None


def _readable_in_leaf(part: Part, raw: bytes, defects: list[str]) -> _Readable:
    if not _NOT_BLANK.search(raw, part.start, part.end):
        return _Readable.NOTHING
    if part.is_multipart():
        defects.append("boundary")
        return _Readable.TEXT
    if part.media_type in _BODY_TYPES:
        return _Readable.HTML if part.media_type == "text/html" else _Readable.TEXT
    has_text = part.media_type.startswith("text/") or part.media_type in MESSAGE_TYPES
    return _Readable.ATTACHMENT if has_text else _Readable.NOTHING


def _displayed(part: Part, readable: dict[int, _Readable]) -> list[Part]:
    if part.media_type == "multipart/alternative":
        # The last is preferred (RFC 2046 section 5.1.4), but most readers take HTML anywhere.
        return [max(reversed(part.children), key=lambda child: readable[id(child)])]
    if part.media_type == "multipart/related":
        # The other parts are only what the root refers to (RFC 2387 section 3.2).
        children = [child for child in part.children if readable[id(child)]]
        root = re.search(_ROOT, part.fields[b"type"])
        named = (
            c for c in children if root and c.fields.get(b"id", b"").strip(b"<> \t\r") == root[1]
        )
        return [*named, *children][:1]
    return part.children


def content_of(part: Part, raw: bytes, max_bytes: int, defects: list[str]) -> bytes:
    """Return a part's bytes without transfer encoding: both its ends, if it exceeds `max_bytes`."""
    if part.end - part.start <= max_bytes:
        payload = raw[part.start : part.end]
    else:
        defects.append("length")
        head_end, tail_start = part.start + max_bytes // 2, part.end - max_bytes // 2
        # Whole lines keep base64 aligned.
        head_end = raw.rfind(b"\n", (part.start + head_end) // 2, head_end) + 1 or head_end
        tail_start = raw.find(b"\n", tail_start, (tail_start + part.end) // 2) + 1 or tail_start
        payload = raw[part.start : head_end] + raw[tail_start : part.end]
    return decoding.undo_transfer_encoding(payload, part.transfer_encoding(), defects)


def as_text(part: Part, content: bytes, defects: list[str]) -> tuple[str, bool]:
    """Return a part's characters, and whether they are HTML."""
    is_html = part.media_type == "text/html" or (
        part.is_multipart() and _HTML_DOCUMENT.search(content, 0, _SNIFFED_BYTES) is not None
    )
    charset = part.charset() or (declared_charset(content) if is_html else "")
    text = decoding.to_text(content, charset, defects)
    if b"delsp=yes" in part.fields.get(b"type", b"").lower().replace(b'"', b""):
        text = _SOFT_BREAK.sub("", text)  # RFC 3676 section 4.2
    return text, is_html


def declared_charset(markup: bytes) -> str:
    """Return the charset that HTML or XML declares for itself, if any."""
    opening = markup[:_SNIFFED_BYTES]
    charset = charset_in(opening.replace(b" encoding=", b" charset=", opening.startswith(b"<?xml")))
    # If we could read the label, the text is not in a wide encoding.
    return "" if charset.startswith(("utf", "unicode")) else charset


def attached_messages(raw: bytes) -> Iterator[bytes]:
    """Yield the messages that this one forwards as attachments, each with all that it holds."""
    structure = Structure(raw, [])
    pending = structure.parts[:1]
    while pending:
        part = pending.pop()
        if part.media_type in MESSAGE_TYPES or part.filename().lower().endswith(".eml"):
            if (content := content_of(part, structure.raw, len(raw), [])).strip():
                yield content
        else:
            pending += reversed(part.children)
