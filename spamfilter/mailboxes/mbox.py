"""Split a stream into the messages of an mbox, holding one message at a time.

The standard `mailbox` module needs a seekable file, and splits at any line that starts `From `.
"""

import re
from collections.abc import Iterable, Iterator

from spamfilter.mail import header

# Bodies are not always quoted, so a separator must look like an envelope, with a time or at most
# one word, and a header field must follow it.
_SEPARATOR = re.compile(
    rb"\n(?=From (?:[^\n]{0,300}\d:\d\d[^\n]{0,60}|\S{0,300}[ \r]{0,2})\n>?%b[ \t]*:)"
    % header.FIELD_NAME
)
_GIT_ENVELOPE = re.compile(rb"From [0-9a-f]+ Mon Sep 17 00:00:00 2001")
_LONGEST_SEPARATOR_BYTES = 1_000
_QUOTED_FROM = re.compile(rb"\n>(?=>*From )")


def split(chunks: Iterable[bytes], max_message_bytes: int) -> Iterator[bytes]:
    """Yield each message with its envelope. Stops after one that exceeds the limit."""
    pending = bytearray()
    for chunk in chunks:
        searched = max(len(pending) - _LONGEST_SEPARATOR_BYTES, 0)
        pending += chunk
        start = 0
        for end in [separator.end() for separator in _SEPARATOR.finditer(pending, searched)]:
            if _GIT_ENVELOPE.match(pending, end) and not _GIT_ENVELOPE.match(pending, start):
                continue  # a patch pasted into a message
            yield _QUOTED_FROM.sub(b"\n", pending[start:end])
            start = end
        del pending[:start]
        if len(pending) > max_message_bytes:
            yield bytes(pending)
            return
    yield _QUOTED_FROM.sub(b"\n", pending)
