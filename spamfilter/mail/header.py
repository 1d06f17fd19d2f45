"""Find and edit the header block in the original bytes.

Nothing here reserialises a message, as that would break DKIM and PGP signatures.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable

FIELD_NAME = rb"[!-9;-~]+"
"""RFC 5322 section 3.6.8."""

# "From :" is the obsolete spelling of the From field (RFC 5322 section 4.5.2), not an envelope.
_ENVELOPE = re.compile(rb"(?:\xef\xbb\xbf)?From (?![ \t]*:)[^\n]*\n")
_FIELD_START = re.compile(FIELD_NAME + rb"[ \t]*:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_STRAY_CONTINUATIONS = re.compile(rb"(?:[ \t][^\n]*\n)*+")


def envelope_length(raw: bytes) -> int:
    """Return the length of the leading mbox `From ` line, or 0 without one."""
    envelope = _ENVELOPE.match(raw)
    return envelope.end() if envelope else 0


def without_lead_in(raw: bytes) -> bytes:
    """Drop a byte-order mark and leading blank lines, which editors add."""
    return raw.removeprefix(BOM_UTF8).lstrip(b"\r\n")


def unwrap(raw: bytes) -> bytes:
    """Drop all that saving a message puts before it, the envelope included."""
    raw = without_lead_in(raw)
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\n")
    return raw[envelope_length(raw) :]


def starts_with_field(message: bytes) -> bool:
    """Tell mail from other text: one header line is enough."""
    return _FIELD_START.match(message) is not None


def _header_end(message: bytes, start: int = 0) -> int:
    """Return the offset of the blank line that ends the header, or the length without one."""
    if message.startswith((b"\n", b"\r\n"), start):
        return start
    blank = _BLANK_LINE.search(message, start)
    return blank.start() + 1 if blank else len(message)


def split(raw: bytes) -> tuple[bytes, bytes]:
    """Return the header block and the rest. Bare text has an empty header."""
    head, rest = split_part(unwrap(raw))
    # A file's byte-order mark ends up inside the header when a field is put before it.
    return head.replace(b"\n" + BOM_UTF8, b"\n"), rest


def split_part(part: bytes) -> tuple[bytes, bytes]:
    """Do the same for a MIME part, where a leading blank line means that there is no header."""
    end = _header_end(part) if starts_with_field(part) else 0
    return part[:end], part[end:]


def fields_named(names: Iterable[str]) -> re.Pattern[bytes]:
    """Compile a pattern for whole folded fields. Its groups are the name and the value."""
    choice = "|".join(map(re.escape, names)).encode("ascii")
    return re.compile(rb"^(%b)[ \t]*:(.*(?:\n[ \t].*)*+)\n?" % choice, re.IGNORECASE | re.MULTILINE)


def splice(raw: bytes, lines: Iterable[str], replacing: Iterable[str]) -> bytes:
    """Put `lines` at the top of the header and remove every field named in `replacing`."""
    start = envelope_length(raw)
    end = _header_end(raw, start)
    first_line = raw[start : raw.find(b"\n", start) + 1] or raw[:start]
    ending = b"\r\n" if first_line.endswith(b"\r\n") else b"\n"
    kept = fields_named(replacing).sub(b"", raw[start:end])
    # An indented first line would fold into our field and let the sender extend it.
    stray = _STRAY_CONTINUATIONS.match(kept)
    top = stray.end() if stray else 0
    added = b"".join(line.encode("ascii") + ending for line in lines)
    return b"".join((raw[:start], kept[:top], added, kept[top:], memoryview(raw)[end:]))
