"""Read a message as its reader sees it. Any bytes are a message, and the work on one is bounded.

fast-mail-parser decodes one header block at a time. It is not given whole messages, as it rejects
them over one bad part, drops 8-bit text from quoted-printable, and overflows its stack on deep
nesting. The standard `email` package takes longer to parse than we may take to classify.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fast_mail_parser import ParseError, PyMimePartMetadata, parse_email_tree

from spamfilter.mail import decoding, header, markup

MAX_HEADER_BYTES = 65_536
"""Read from the top header. Mail with long ARC and DKIM chains has about a third of this."""
MAX_PART_HEADER_BYTES = 4_096
"""Read from the header of a MIME part, which names little more than a type and a file."""
MAX_TEXT_BYTES = 400_000
"""Decoded over all text parts; far more than the tokenizer's budgets use."""
MAX_PARTS = 200
MAX_DEPTH = 20
MAX_CONTAINER_BYTES = 256 << 20
"""Quartered at each level of nesting, since each level copies what it holds."""

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_BOUNDARY = re.compile(r"""boundary\s*=\s*(?:"([^"]+)"|([^\s;"]+))""", re.IGNORECASE)
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,127}/[\w.+-]{1,127}")  # RFC 6838 section 4.2


@dataclass(slots=True)
class Message:
    """The parts of a message that can be evidence."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    """Decoded top header, by name as written."""
    text: str = ""
    html: str = ""
    """Source of the first HTML part shown."""
    links: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    filenames: list[str] = field(default_factory=list)
    media_types: list[str] = field(default_factory=list)
    """One for each part, containers included."""
    defects: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _TextPart:
    payload: bytes
    transfer_encoding: str
    charset: str
    is_html: bool


def parse(raw: bytes) -> Message:
    """Parse a message, or bare text."""
    message = Message()
    head, body = header.split(raw)
    top = _parse_header(head[:MAX_HEADER_BYTES], message)
    message.fields = top.headers
    budget = MAX_TEXT_BYTES
    for part in _shown_parts(top, body, message, depth=0):
        payload = part.payload[:budget]
        budget -= len(payload)
        content = decoding.undo_transfer_encoding(payload, part.transfer_encoding, message.defects)
        text = decoding.to_text(content, part.charset, message.defects)
        if part.is_html:
            message.html = message.html or text
            text, links, images = markup.render(text)
            message.links += links
            message.images += images
        message.text += text + "\n"
    return message


def _parse_header(head: bytes, message: Message) -> PyMimePartMetadata:
    try:
        return parse_email_tree(head, mode="metadata")
    except ParseError:
        message.defects.append("header")
        return parse_email_tree(b"", mode="metadata")


def _shown_parts(
    part: PyMimePartMetadata, body: bytes, message: Message, depth: int
) -> list[_TextPart]:
    """Record the structure in `message` and return the text parts that a reader is shown."""
    fields = {name.lower().rstrip(): values[0] for name, values in part.headers.items()}
    content_type = fields.get("content-type", "")
    declared = _MEDIA_TYPE.search(part.content_type)
    media_type = declared[0] if declared else "text/plain"
    message.media_types.append(media_type)
    if part.filename:
        message.filenames.append(part.filename)

    if media_type.startswith("multipart/") or media_type == "message/rfc822":
        if depth == MAX_DEPTH:
            message.defects.append("nesting")
            return []
        body = body[: max(MAX_CONTAINER_BYTES >> 2 * depth, MAX_TEXT_BYTES)]
        pieces = (
            [header.unwrap(body)]
            if media_type == "message/rfc822"
            else _between(body, content_type)
        )
        shown = _children(pieces, message, depth + 1)
        if shown and media_type == "multipart/alternative":
            # The last alternative is the preferred one (RFC 2046 section 5.1.4).
            return next(filter(None, reversed(shown)), [])
        if shown or len(message.media_types) >= MAX_PARTS:
            return [text_part for child in shown for text_part in child]
        message.defects.append("boundary")
    elif media_type not in ("text/plain", "text/html"):
        return []

    charset = _CHARSET.search(content_type)
    return [
        _TextPart(
            # The blank line after the header is not content, and would hide a byte-order mark.
            payload=body[:MAX_TEXT_BYTES].removeprefix(b"\r").removeprefix(b"\n"),
            transfer_encoding=fields.get("content-transfer-encoding", "").strip().lower(),
            charset=charset[1].lower() if charset else "",
            is_html=media_type == "text/html",
        )
    ]


def _children(pieces: Iterable[bytes], message: Message, depth: int) -> list[list[_TextPart]]:
    shown = []
    for piece in pieces:
        if len(message.media_types) >= MAX_PARTS:
            message.defects.append("parts")
            break
        head, body = header.split_part(piece)
        part = _parse_header(head[:MAX_PART_HEADER_BYTES], message)
        shown.append(_shown_parts(part, body, message, depth))
    return shown


def _between(body: bytes, content_type: str) -> Iterator[bytes]:
    """Yield the parts of a multipart body (RFC 2046 section 5.1.1). Its end closes the last."""
    boundary = _BOUNDARY.search(content_type)
    if not boundary:
        return
    delimiter = b"\n--" + (boundary[1] or boundary[2]).rstrip().encode()
    pending: list[bytes] = []
    for piece in body.split(delimiter, MAX_PARTS)[1:]:
        rest_of_line, _, content = piece.partition(b"\n")
        rest_of_line = rest_of_line.rstrip()
        if rest_of_line not in (b"", b"--"):
            # An inner boundary that starts with ours, as Eudora writes them.
            pending += (delimiter, piece)
            continue
        if pending:
            yield b"".join(pending)
        if rest_of_line == b"--":
            return
        pending = [content]
    if pending:
        yield b"".join(pending)
