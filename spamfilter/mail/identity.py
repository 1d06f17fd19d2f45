"""Compute a message's identity: a hash that delivery and storage do not change.

Only the author's fields and the body count, without white space or mbox quoting. A Message-ID
alone would not do, as a spammer chooses it. Stored models depend on this definition.
"""

import hashlib
import re

from spamfilter.mail import header
from spamfilter.mail.annotations import SUBJECT_TAG

IDENTITY_BYTES = 16
"""128 bits of SHA-256: nobody can forge a match with someone else's message."""

_author_fields = header.field_finder(
    ("from", "sender", "reply-to", "to", "cc", "subject", "date", "message-id")
)
_SUBJECT_TAG = re.compile(SUBJECT_TAG.encode("ascii"))
_QUOTED_FROM = re.compile(rb"\n>+From ")
_WHITE_SPACE = b" \t\r\n"
_CHUNK_BYTES = 1 << 16  # stays in the processor's cache


def identify(raw: bytes) -> bytes:
    """Return the identity of a message."""
    head, body = header.split(raw)
    fields = sorted(name.lower() + b":" + value for name, value in _author_fields(head))
    authored = _SUBJECT_TAG.sub(b"", b"\0".join(fields))
    digest = hashlib.sha256(authored.translate(None, _WHITE_SPACE) + b"\0")
    if b">" in body:  # far quicker than the pattern, on a large attachment
        body = _QUOTED_FROM.sub(b"\nFrom ", body)
    for start in range(0, len(body), _CHUNK_BYTES):
        digest.update(body[start : start + _CHUNK_BYTES].translate(None, _WHITE_SPACE))
    return digest.digest()[:IDENTITY_BYTES]
