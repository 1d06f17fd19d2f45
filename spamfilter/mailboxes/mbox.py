"""Split a stream into the messages of an mbox, holding one message at a time.

The standard `mailbox` module needs a seekable file, and splits at any line that starts `From `.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

from spamfilter.mail import header

# Bodies are not always quoted, so a separator must look like an envelope and a header must follow:
# any field after an envelope with a full time, and a usual one after a lesser envelope.
_TIMED = rb"[^\n]{0,300}\d:\d\d(?::\d\d|[^\n]{0,20} \d{4}\b)[^\n]{0,60}\n>?" + header.FIELD_NAME
_UNTIMED = (
    rb"(?:\S{0,300}[ \r]{0,3}|(?:-|\S{0,150}@\S{0,150}) [^\n]{0,60})\n>?(?i:from|to|subject|date"
    rb"|received|return-path|delivered-to|message-id|mime-version|(?:x|content|dkim|arc)-[\w-]+)"
)
_ENVELOPE_AHEAD = rb"(?=(?:\xef\xbb\xbf)?From (?:%b|%b)[ \t]*:)" % (_TIMED, _UNTIMED)
_SEPARATOR = re.compile(rb"\n" + _ENVELOPE_AHEAD)
_AFTER_CONTENT = re.compile(rb"[\r\n]{0,4}(?:(?<=\n)%b|\Z)" % _ENVELOPE_AHEAD)
_LONGEST_SEPARATOR_BYTES = 1_000
_GIT_ENVELOPE = re.compile(rb"From [0-9a-f]+ Mon Sep 17 00:00:00 2001")
_CONTENT_LENGTH = re.compile(rb"\n(?i:content-length):[ \t]*(\d{1,12})\s")
_QUOTED_FROM = re.compile(rb"\n>(?=>*From )")


def split(
    chunks: Iterable[bytes], max_message_bytes: int, *, has_bom: bool = False
) -> Iterator[bytes]:
    """Yield each message with its envelope. Of a longer one, only about the limit is kept.

    A file that `has_bom` at its start may have been joined from several. In any other, a `From `
    behind a byte-order mark is a sender's: delivery does not quote it, and it would start a
    message with whatever marks the sender likes.
    """
    window = _Window(iter(chunks), max_message_bytes, has_bom)
    while window.fill(1):
        end = window.declared_end(window.next_separator())
        quoted = bytes(memoryview(window.data)[:end])
        del window.data[:end]
        yield _QUOTED_FROM.sub(b"\n", quoted)


class _Window:
    """The stream from the start of the current message."""

    def __init__(self, chunks: Iterator[bytes], limit: int, has_bom: bool) -> None:
        self.data = bytearray()
        self._chunks, self._limit, self._has_bom = chunks, limit, has_bom

    def fill(self, size: int) -> bool:
        while len(self.data) < size and (chunk := next(self._chunks, None)) is not None:
            self.data += chunk
        return len(self.data) >= size

    def next_separator(self) -> int:
        data, searched = self.data, 0
        while True:
            for separator in _SEPARATOR.finditer(data, searched):
                if not self._may_start_at(separator.end()):
                    continue
                # A patch pasted into a message starts like one of a series.
                if not _GIT_ENVELOPE.match(data, separator.end()) or _GIT_ENVELOPE.match(data):
                    return separator.end()
            del data[self._limit : -_LONGEST_SEPARATOR_BYTES]
            searched = max(len(data) - _LONGEST_SEPARATOR_BYTES, 0)
            if not self.fill(len(data) + 1):
                return len(data)

    def _may_start_at(self, offset: int) -> bool:
        return self._has_bom or not self.data.startswith(BOM_UTF8, offset)

    def declared_end(self, separator: int) -> int:
        """Follow a Content-Length past the separator, if it leads to another or to the end."""
        blank = header.BLANK_LINE.search(self.data, 0, separator)
        length = blank and _CONTENT_LENGTH.search(self.data, 0, blank.end())
        if blank and length and separator < (end := blank.end() + int(length[1])) <= self._limit:
            self.fill(end + _LONGEST_SEPARATOR_BYTES)
            if end <= len(self.data) and (after := _AFTER_CONTENT.match(self.data, end)):
                return after.end() if self._may_start_at(after.end()) else separator
        return separator
