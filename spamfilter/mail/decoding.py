"""Undo a part's transfer encoding and charset. Damage costs only the damaged bytes."""

import binascii
import codecs
import re

import webencodings

# Up to the first line with other characters, such as a list's footer or a misplaced boundary.
_BASE64_LINES = re.compile(rb"\s*+(?:[A-Za-z0-9+/]++=*+[ \t\r]*+(?:\n\s*+|\Z))*+")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # RFC 2045 section 6.7, rule 3
_STRAY_BYTES = "spamfilter.stray-bytes"


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    # U+FFFD would make all mail with a wrong or missing label look alike.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "ignore"), error.end


codecs.register_error(_STRAY_BYTES, _read_as_windows_1252)


def undo_transfer_encoding(payload: bytes, encoding: str, defects: list[str]) -> bytes:
    """Return the part's own bytes, and add to `defects` what was wrong."""
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", payload))
    if encoding != "base64":
        return payload
    encoded = _BASE64_LINES.match(payload)
    end = encoded.end() if encoded else 0
    if end < len(payload):
        defects.append("base64")
    digits = payload[:end].translate(None, b" \t\r\n\f\v=")
    # One digit alone is no byte, and surplus padding is ignored.
    whole = digits[:-1] if len(digits) % 4 == 1 else digits
    return binascii.a2b_base64(whole + b"==") + payload[end:]


def to_text(content: bytes, charset: str, defects: list[str]) -> str:
    """Decode by the labels that browsers know. UTF-8 stands in for ASCII and for unknown ones."""
    encoding = webencodings.lookup("utf-8" if charset in ("", "us-ascii") else charset)
    if encoding is None:
        defects.append("charset")
    text: str = webencodings.decode(content, encoding or webencodings.UTF8, _STRAY_BYTES)[0]
    return text
