"""Decode header fields as mail readers do, bent rules included.

fast-mail-parser only decodes file names. It stops at a stray line, and leaves alone the encoded
words that touch other text, lack padding or cut a character in two. It is no quicker.
"""

import binascii
import re
from itertools import chain, groupby, islice

from spamfilter.mail import decoding, header

MAX_HEADER_BYTES = 65_536
"""Read from the top header. Mail with long ARC and DKIM chains has about a third of this."""
_MAX_LATE_FIELDS, _MAX_LATE_FIELD_BYTES = 8, 4_096

_SHOWN_FIELDS = header.fields_named(("from", "to", "subject"))
_CONTENT_FIELD = re.compile(
    rb"(?:\xef\xbb\xbf)?(?i:content-(type|transfer-encoding|disposition|id))[ \t]*+:"
    rb"(.*+(?>\n[ \t].*+)*+)"
)
_NEXT_CONTENT_FIELD = re.compile(rb"\n" + _CONTENT_FIELD.pattern)
_PREFERRED_TYPES = re.compile(rb"\s*(?:(multipart/)|(text/html)|(text/))", re.IGNORECASE)
_FOLD = re.compile(r"\n[ \t]++")
_FIELD = re.compile(rf"\n({header.FIELD_NAME.decode()})[ \t]*+:[ \t]*+(.*)")
_WORD = r"=\?([\w.:-]{1,40})(?:\*[\w-]{1,40})?\?([bq])\?([ ->@-~]*+)\?="
_ENCODED_WORD = re.compile(_WORD, re.IGNORECASE | re.ASCII)
_ENCODED_RUN = re.compile(rf"{_WORD}(?>[ \t]*+{_WORD})*+", re.IGNORECASE | re.ASCII)


def decode(head: bytes, charset: str, defects: list[str]) -> list[tuple[str, str]]:
    """Return names and values. Raw 8-bit text that is not UTF-8 is in the body's `charset`."""
    if len(head) > MAX_HEADER_BYTES:
        defects.append("headers")
        late = _SHOWN_FIELDS.finditer(head, head.rfind(b"\n", 0, MAX_HEADER_BYTES) + 1)
        shown = [field[0][:_MAX_LATE_FIELD_BYTES] for field in islice(late, _MAX_LATE_FIELDS)]
        head = b"".join([field.rstrip() + b"\n" for field in shown]) + head[:MAX_HEADER_BYTES]
    text = _FOLD.sub(" ", "\n" + _as_text(head, charset, defects).replace("\r", ""))
    if "=?" in text:
        text = _ENCODED_RUN.sub(lambda run: _decode_run(run[0], defects), text)
    return _FIELD.findall(text)


def content_fields(raw: bytes, start: int, end: int, defects: list[str]) -> dict[bytes, bytes]:
    """Return a header's Content-* fields by the rest of their names, however long the header."""
    found: dict[bytes, bytes] = {}
    first = _CONTENT_FIELD.match(raw, start, end)
    for field in chain([first] if first else (), _NEXT_CONTENT_FIELD.finditer(raw, start, end)):
        name, value = field[1].lower(), field[2]
        if name not in found:
            found[name] = value
        elif name == b"type" and value != found[name]:
            # Readers differ on which counts, so take the one that shows the most.
            if "type" not in defects[-1:]:
                defects.append("type")
            found[name] = min(found[name][:MAX_HEADER_BYTES], value, key=_preference)
    return found


def _preference(content_type: bytes) -> int:
    preferred = _PREFERRED_TYPES.match(content_type, 0, 100)
    return (preferred and preferred.lastindex) or _PREFERRED_TYPES.groups + 1


def filename(head: bytes) -> str:
    """Return the name that a part's Content-Type and Content-Disposition give it."""
    from fast_mail_parser import ParseError, parse_email_tree  # noqa: PLC0415 - few parts have one

    try:
        return parse_email_tree(head[:_MAX_LATE_FIELD_BYTES], mode="metadata").filename
    except ParseError:
        return ""


def _as_text(head: bytes, charset: str, defects: list[str]) -> str:
    if head.isascii() and b"\x1b$" not in head:
        return head.decode()
    # Line by line, as relays add theirs and a damaged character could swallow the next field.
    lines = head.split(b"\n")
    return "\n".join(
        [decoding.to_text(line, _charset_of(line, charset), defects) for line in lines]
    )


def _charset_of(line: bytes, of_body: str) -> str:
    if line.isascii() and b"\x1b$" in line:
        return "iso-2022-jp"
    is_utf_8 = line.decode(errors="ignore").encode() == line  # RFC 6532
    return "utf-8" if is_utf_8 or of_body.startswith(("utf", "ucs", "unicode")) else of_body


def _decode_run(run: str, defects: list[str]) -> str:
    """Neighbours are decoded together, as mailers cut them in the middle of a character."""
    texts = []
    for charset, words in groupby(_ENCODED_WORD.findall(run), lambda word: word[0].lower()):
        content = b"".join(
            decoding.from_base64(text.encode())
            if encoding in "bB"
            else binascii.a2b_qp(text, header=True)
            for _, encoding, text in words
        )
        texts.append(decoding.to_text(content, charset, defects))
    return "".join(texts).replace("\n", " ").replace("\r", " ")
