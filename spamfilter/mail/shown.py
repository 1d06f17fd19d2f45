"""Choose the parts of a message that a mail reader displays, and decode their text."""

import re
from collections.abc import Iterator
from enum import IntEnum

from spamfilter.mail import decoding
from spamfilter.mail.parts import MESSAGE_TYPES, Part, Structure, charset_in

_BODY_TYPES = ("text/plain", "text/html")
_ATTACHED = re.compile(rb"\s*+attachment", re.IGNORECASE)
_ROOT = re.compile(rb"""\bstart\s*+=\s*+"?<?([^\s;">]+)""", re.IGNORECASE)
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
        root = _ROOT.search(part.fields[b"type"])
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
    charset = part.charset()
    if is_html and not charset:
        charset = charset_in(content[:_SNIFFED_BYTES])
        # If we could read the label, the text is not in a wide encoding.
        charset = "" if charset.startswith(("utf", "unicode")) else charset
    text = decoding.to_text(content, charset, defects)
    if b"delsp=yes" in part.fields.get(b"type", b"").lower().replace(b'"', b""):
        text = _SOFT_BREAK.sub("", text)  # RFC 3676 section 4.2
    return text, is_html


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
