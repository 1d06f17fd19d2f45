"""Read Apple Mail's files: a line with the length, the message, and a property list."""

import re

from spamfilter.mail import header
from spamfilter.mail.patterns import lazy
from spamfilter.mailboxes.roles import Role

_LENGTH = lazy(rb"\d{1,12} *\r?\n(?=%b:)" % header.FIELD_NAME)
_PROPERTIES = lazy(rb"<\?xml.{0,300}<plist", re.DOTALL)
_FLAGS = lazy(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_DELETED_OR_DRAFT = 0b100_0010


def is_emlx(opening: bytes) -> bool:
    """Tell such a file by its first bytes."""
    return _LENGTH.match(opening) is not None


def unpack(content: bytes) -> tuple[bytes, Role]:
    """Return the message and what its flags say. A change of line endings may spoil the length."""
    end = content.rfind(b"<?xml")
    if end < 0 or not _PROPERTIES.match(content, end):
        end = len(content)
    flags = _FLAGS.search(content, end)
    role = Role.DISCARDED if flags and int(flags[1]) & _DELETED_OR_DRAFT else Role.KEPT
    return content[content.index(b"\n") + 1 : end], role
