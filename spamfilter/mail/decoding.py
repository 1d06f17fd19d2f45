"""Undo a part's transfer encoding and charset. Damage costs only the damaged bytes."""

import binascii
import codecs
import re
from functools import lru_cache
from itertools import islice

import webencodings

_WHITE_SPACE = b" \t\r\n\f\v"
_UPPER_CASE = bytes(range(ord("A"), ord("Z") + 1))
_BASE64 = _UPPER_CASE + _UPPER_CASE.lower() + b"0123456789+/="
_NOT_BASE64 = bytes(range(256)).translate(None, _BASE64)
# Up to the first line with other characters.
_BASE64_LINES = rb"\s*+(?>[A-Za-z0-9+/=]++[ \t\r]*+(?:\n\s*+|\Z))*+"
_FOOTER = re.compile(rb"^[ \t]*+(?:--|__)", re.MULTILINE)  # a list's, or a misplaced boundary
_LATER_CHUNK = (
    rb"(?m)^[ \t]*+(?:[-_]++[ \t]*+(?=[A-Za-z0-9+/]{40}))?(?=[A-Za-z0-9+/=\s]{16})"
    rb"((?>[A-Za-z0-9+/=]++[ \t\r]*+(?:\n|\Z))++)"
)
_MAX_LATER_CHUNKS = 100_000
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # RFC 2045 section 6.7, rule 3
_ESCAPE_STRAYS = "spamfilter.escape-strays"
_FIRST_STRAY = 0xEF00
STRAY_BYTE = f"[{chr(_FIRST_STRAY)}-{chr(_FIRST_STRAY + 255)}]"
"""A pattern for the characters that stand for bytes which the declared charset does not have."""

_NOT_ALPHANUMERIC = re.compile("[^a-z0-9]")
# By label without punctuation: what mail uses and browsers refuse, or know only a part of.
_MAIL_CODECS = {
    "": "utf-8", "usascii": "utf-8", "ascii": "utf-8", "utf7": "utf-7", "unicode11utf7": "utf-7",
    "utf32": "utf-32", "utf32le": "utf-32-le", "utf32be": "utf-32-be", "cp437": "cp437",
    "ibm437": "cp437", "cp850": "cp850", "ibm850": "cp850", "cp852": "cp852", "cp932": "cp932",
    "cp936": "gb18030", "gb2312": "gb18030", "gbk": "gb18030", "hzgb2312": "hz", "cp949": "cp949",
    "cp950": "cp950", "iso2022kr": "iso2022_kr", "iso2022jp": "iso2022_jp_ext",
    "iso2022jp2": "iso2022_jp_ext",  # Python's own codec raises RuntimeError on some escapes
}  # fmt: skip


def _escape_stray_byte(error: UnicodeError) -> tuple[str, int]:
    """Give each stray byte a character of its own, so that mislabelled texts stay distinct.

    This is `surrogateescape` with private-use characters. Surrogates cannot be passed to the HTML
    parser or written as JSON, and that handler fails on the stray ASCII bytes of UTF-16.
    """
    assert isinstance(error, UnicodeDecodeError)
    return chr(_FIRST_STRAY + error.object[error.start]), error.start + 1


codecs.register_error(_ESCAPE_STRAYS, _escape_stray_byte)


def undo_transfer_encoding(payload: bytes, encoding: str, defects: list[str]) -> bytes:
    """Return the part's own bytes, and add to `defects` what was wrong."""
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", payload))
    if encoding != "base64":
        return payload
    if payload.translate(None, _BASE64 + _WHITE_SPACE):
        defects.append("base64")
        return _from_damaged_base64(payload)
    return from_base64(payload)


def _from_damaged_base64(payload: bytes) -> bytes:
    """Decode what is base64, and drop a footer. Text that was never encoded stays as it is."""
    clean = re.match(_BASE64_LINES, payload)
    end = clean.end() if clean else 0
    footer = _FOOTER.search(payload, end)
    damaged = payload[end : footer.start() if footer else None]
    if _looks_encoded(damaged):
        end += len(damaged)
    is_encoded = end > 0 and (_looks_encoded(payload[:end]) or b"=" in payload[:end])
    if not is_encoded and damaged.strip():
        return payload
    # Mail readers skip a rule of dashes and go on. After a misplaced boundary is another part.
    rest, _, _ = payload[end:].partition(b"\nContent-")
    chunks = (chunk[1] for chunk in islice(re.finditer(_LATER_CHUNK, rest), _MAX_LATER_CHUNKS))
    later = b"".join([chunk for chunk in chunks if _looks_encoded(chunk)])
    return from_base64(payload[:end] + later) if is_encoded or later else payload


def from_base64(encoded: bytes) -> bytes:
    """Decode base64, skipping foreign characters (RFC 2045 section 6.8) and inner padding."""
    runs = filter(None, encoded.translate(None, _NOT_BASE64).split(b"="))
    decoded = bytearray()
    for run in runs:
        # One digit alone is no byte, and surplus padding is ignored.
        decoded += binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==")
    return bytes(decoded)


def _looks_encoded(text: bytes) -> bool:
    """Tell base64, which mixes upper and lower case about evenly, from prose."""
    upper, lower = (
        len(text) - len(text.translate(None, letters))
        for letters in (_UPPER_CASE, _UPPER_CASE.lower())
    )
    return 4 * min(upper, lower) >= upper + lower > len(text) / 4


def to_text(content: bytes, charset: str, defects: list[str]) -> str:
    """Decode text by its charset label. Without a known label it is UTF-8."""
    encoding = _encoding(charset)
    if encoding is None:
        defects.append("charset")
    text: str = webencodings.decode(content, encoding or webencodings.UTF8, _ESCAPE_STRAYS)[0]
    # UTF-7 can spell half a surrogate pair, which nothing could encode again.
    return text.encode(errors="ignore").decode() if "7" in charset else text


@lru_cache(maxsize=256)
def _encoding(charset: str) -> webencodings.Encoding | None:
    bare = _NOT_ALPHANUMERIC.sub("", charset)
    if codec := _MAIL_CODECS.get(bare):
        return webencodings.Encoding(codec, codecs.lookup(codec))
    encoding = webencodings.lookup(charset) or webencodings.lookup(bare)
    return None if encoding and encoding.name == "replacement" else encoding
