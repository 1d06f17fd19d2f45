"""Find and edit the header block in the original bytes.

Nothing here reserialises a message, as that would break DKIM and PGP signatures.
"""

import re
import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Sequence

MAX_READ_BYTES = 64_000_000
"""How much of a message is scored. It holds 45 MB of attachments, and fits a 256 MiB process."""

FIELD_NAME = rb"[!-9;-~]+"
"""RFC 5322 section 3.6.8."""

UTF_16_MARKS = (BOM_UTF16_LE, BOM_UTF16_BE)
_MAX_UTF_16_BYTES = 16_000_000  # only an editor saves mail so, and damage is slow to decode

# "From :" is the obsolete spelling of the From field (RFC 5322 section 4.5.2), not an envelope.
_ENVELOPE_START = re.compile(rb"(?:\xef\xbb\xbf)?From (?![ \t]*:)")
_ENVELOPE = re.compile(_ENVELOPE_START.pattern + rb"[^\n]*\n")
_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+(?:%b)?" % _ENVELOPE.pattern)
_FIELD_START = re.compile(FIELD_NAME + rb"[ \t]*:")
# A file's byte-order mark ends up inside the header when a field is put before it.
_FIELDS = re.compile(rb"(?>(?:\xef\xbb\xbf)?%b[ \t]*+:.*+\n?(?>[ \t].*+\n?)*+)*+" % FIELD_NAME)
_STRAY_LINES = re.compile(rb"(?>(?!--|\r*+\n).++\n?)*+")
_USUAL_FIELD = rb"(?i)\n(?:content-[\w-]++|mime-version|subject|from|to|date|message-id|received):"
_LINE_END = re.compile(rb"\r*+\n|\Z")
BLANK_LINE = re.compile(rb"\n\r?\n")
_ANY_LINE_END = rb"(?>\r*+\n|\r)"
_BLANK_AFTER_LF = re.compile(rb"\n\r*+\n")
_LINES_TO_ANY_BLANK = re.compile(rb"(?>[^\r\n]++%b?)*+" % _ANY_LINE_END)


def _end_of(pattern: re.Pattern[bytes], raw: bytes, start: int, end: int = sys.maxsize) -> int:
    found = pattern.match(raw, start, end)
    return found.end() if found else start


def envelope_length(raw: bytes) -> int:
    """Return the length of the leading mbox `From ` line, or 0 without one."""
    return _end_of(_ENVELOPE, raw, 0)


def without_lead_in(raw: bytes) -> bytes:
    """Drop a byte-order mark and leading blank lines, which editors add."""
    return raw.removeprefix(BOM_UTF8).lstrip(b"\r\n")


def skip_lead_in(raw: bytes, start: int) -> int:
    """Return the offset after any byte-order mark, blank lines and mbox `From ` line at `start`."""
    return _end_of(_LEAD_IN, raw, start)


def locate(raw: bytes) -> tuple[bytes, int]:
    """Return a saved message in 8-bit lines that end in LF or CRLF, and where it starts."""
    if raw.startswith(UTF_16_MARKS):
        raw = raw[:_MAX_UTF_16_BYTES].decode("utf-16", "replace").encode()
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\n")
    return raw, skip_lead_in(raw, 0)


def unwrap(raw: bytes) -> bytes:
    """Return a saved message without its byte-order mark, leading blank lines or `From ` line."""
    raw, start = locate(raw)
    return raw[start:]


def extent(raw: bytes, start: int, end: int, defects: list[str]) -> tuple[int, int]:
    """Return where the header at `start` ends, and where the content starts.

    A line that is no field starts the content, unless the header plainly goes on after it.
    """
    head_end = _end_of(_FIELDS, raw, start, end)
    if head_end > start and not _LINE_END.match(raw, head_end, end):
        stray_end = _end_of(_STRAY_LINES, raw, head_end, end)
        if stray_end > head_end:
            defects.append("header")
        if re.compile(_USUAL_FIELD).search(raw, head_end, stray_end):
            head_end = stray_end
    return head_end, _end_of(_LINE_END, raw, head_end, end)


def starts_with_field(message: bytes) -> bool:
    """Tell mail from other text: one header line is enough."""
    return _FIELD_START.match(message) is not None


def _header_end(message: bytes) -> int:
    """Return the offset of the blank line that ends the header, or the length without one."""
    blank = BLANK_LINE.search(message)
    return blank.start() + 1 if blank else len(message)


def split(raw: bytes) -> tuple[bytes, bytes]:
    """Return the header block and the rest. Bare text has an empty header."""
    head, rest = split_part(unwrap(raw))
    return head.replace(b"\n" + BOM_UTF8, b"\n"), rest


def split_part(part: bytes) -> tuple[bytes, bytes]:
    """Return a MIME part's header and the rest. After a leading blank line the header is empty."""
    end = _header_end(part) if starts_with_field(part) else 0
    return part[:end], part[end:]


def fields_named(names: Iterable[str]) -> re.Pattern[bytes]:
    """Compile a pattern for whole folded fields. Its groups are the name and the value."""
    return re.compile(rb"^%b\n?" % _field_among(names), re.MULTILINE)


def field_finder(names: Iterable[str]) -> Callable[[bytes], list[tuple[bytes, bytes]]]:
    """Return a function that lists the name and value of each such field in a header.

    It is quicker than `fields_named`, because its pattern starts with a literal newline.
    """
    pattern = re.compile(rb"\n" + _field_among(names))
    return lambda head: pattern.findall(b"\n" + head)


def _field_among(names: Iterable[str]) -> bytes:
    return rb"(%b)[ \t]*:(.*(?>\n[ \t].*)*+)" % _any_of(names)


def _any_of(names: Iterable[str]) -> bytes:
    return b"(?i:%b)" % "|".join(map(re.escape, names)).encode("ascii")


def has_whole_header(opening: bytes) -> bool:
    """Tell whether these first bytes of a message hold its whole header, as `splice` needs."""
    return _end_for_all_readers(opening) < len(opening)


def _end_for_all_readers(raw: bytes) -> int:
    """Return the offset of the first blank line that ends in LF, or the length without one."""
    if raw and _LINE_END.match(raw):
        return 0
    blank = _BLANK_AFTER_LF.search(raw)
    return blank.start() + 1 if blank else len(raw)


def splice(
    raw: bytes, lines: Iterable[str], replacing: Sequence[str], *, at_end: bool = False
) -> bytes:
    """Put `lines` at the top of the header, or its end, and remove the fields in `replacing`."""
    return b"".join(spliced_pieces(raw, lines, replacing, at_end=at_end))


def spliced_pieces(
    raw: bytes, lines: Iterable[str], replacing: Sequence[str], *, at_end: bool = False
) -> list[bytes | memoryview]:
    """Return the result of `splice` in pieces, which spares a copy of the body."""
    # As in `locate`, only a message without any LF has lines that end in CR.
    newline = b"\r" if b"\r" in raw and b"\n" not in raw else b"\n"
    end = _end_for_all_readers(raw) if newline == b"\n" else _end_of(_LINES_TO_ANY_BLANK, raw, 0)
    kept = _without_fields(raw[:end], replacing)
    place = kept.find(newline) + 1 if _ENVELOPE_START.match(raw) else 0
    if at_end and _FIELD_START.match(kept, place) and kept.endswith(newline):
        place = len(kept)
    elif kept.startswith((b" ", b"\t"), place):
        # An indented first line would fold into our field and let the sender extend it.
        place = _end_of(re.compile(rb"(?>[ \t][^%b]*+%b)*+" % (newline, newline)), kept, place)
    ending = newline if newline == b"\r" else _first_ending(raw)
    added = b"".join(line.encode("ascii") + ending for line in lines)
    return [kept[:place], added, kept[place:], memoryview(raw)[end:]]


def _first_ending(raw: bytes) -> bytes:
    """Return how the line after any envelope ends. Converting to CRLF twice gives CR CR LF."""
    start = envelope_length(raw)
    end = raw.find(b"\n", start) + 1 or start
    return next((each for each in (b"\r\r\n", b"\r\n") if raw.endswith(each, 0, end)), b"\n")


def _without_fields(head: bytes, names: Sequence[str]) -> bytes:
    """Remove the named fields, wherever any mail reader would see one.

    Some readers end a line at a bare CR. So no field reaches past one, and a field may start after
    one, until the header has ended for those readers.
    """
    lowered = head.lower()
    if not any(name.lower().encode("ascii") in lowered for name in names):
        return head  # as for most mail, which then compiles no pattern
    field = rb"%b[ \t]*+:[^\r\n]*+(?>%b[ \t][^\r\n]*+)*+" % (_any_of(names), _ANY_LINE_END)
    fields = rb"%b(?>%b%b)*+" % (field, _ANY_LINE_END, field)
    # An LF that also ends the line before a bare CR has to stay, so the CR goes in its place.
    forged = rb"\r%b(?=\r*+\n)|(?<![^\r\n])%b%b?" % (fields, fields, _ANY_LINE_END)
    end = _end_of(_LINES_TO_ANY_BLANK, head, 0) if b"\r" in head else len(head)
    kept = re.sub(forged, b"", head[:end])
    if end < len(head):
        kept += re.sub(rb"(?<=\n)%b%b?" % (fields, _ANY_LINE_END), b"", head[end:])
    return kept
