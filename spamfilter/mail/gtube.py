"""Recognise GTUBE: the line that spam filters call spam, so that an installation can be tested."""

import re
from binascii import b2a_base64

from spamfilter.mail.message import parse

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
MAX_BASE64_BYTES = 32_000
"""How much is searched for the line in base64. A message's text comes before its attachments."""

# An encoder's line breaks are too far apart to cut both, and neither holds a character to escape.
_PIECES = (b"C4JDBQADN1.NSBN3", b"GTUBE-STANDARD-ANTI")
# Base64 takes three bytes at a time, so each piece has three spellings.
_ENCODED_PIECES = [
    b2a_base64(rest[: len(rest) // 3 * 3], newline=False)
    for piece in _PIECES
    for rest in (piece, piece[1:], piece[2:])
]
_BASE64 = re.compile(rb"64(?<=(?i:base)64)")  # quick, as it starts with a literal


def is_gtube(raw: bytes) -> bool:
    """Tell whether a message holds the line, as it is or in text that a mail program encoded."""
    if _PIECES[0] in raw or _PIECES[1] in raw:
        return GTUBE.encode() in raw or GTUBE in parse(raw).text
    if not (found := _BASE64.search(raw, 0, MAX_BASE64_BYTES)):
        return False
    encoded = raw[found.end() : found.end() + MAX_BASE64_BYTES]
    return any(piece in encoded for piece in _ENCODED_PIECES) and GTUBE in parse(raw).text
