"""Read Apple Mail's files: a line with the length, the message, and a property list."""

import re

from spamfilter.mail import header
from spamfilter.mailboxes import marks
from spamfilter.mailboxes.marks import Marks

_LENGTH = re.compile(rb"\d{1,12} *\r?\n(?=%b:)" % header.FIELD_NAME)
_PROPERTIES = re.compile(rb"<\?xml.{0,300}<plist", re.DOTALL)
_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_FLAG_OF_BIT = {
    0: r"\seen", 1: r"\deleted", 2: r"\answered", 6: r"\draft", 8: "$forwarded", 24: "$junk",
    25: "$notjunk",
}  # fmt: skip


def is_emlx(opening: bytes) -> bool:
    """Tell such a file by its first bytes."""
    return _LENGTH.match(opening) is not None


def unpack(content: bytes) -> tuple[bytes, Marks]:
    """Return the message and what its flags say. A change of line endings may spoil the length."""
    end = content.rfind(b"<?xml")
    if end < 0 or not _PROPERTIES.match(content, end):
        end = len(content)
    raw = content[content.index(b"\n") + 1 : end]
    if not (flags := _FLAGS.search(content, end)):
        return raw, Marks()
    bits = int(flags[1])
    return raw, marks.of_flags(flag for bit, flag in _FLAG_OF_BIT.items() if bits >> bit & 1)
