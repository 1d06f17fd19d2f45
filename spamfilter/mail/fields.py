"""Decode header fields as mail readers do, who accept much that the standards forbid."""

import binascii
import re
from itertools import chain, groupby, islice

from spamfilter.mail import decoding, header

MAX_HEADER_BYTES = 65_536
"""How much of the top header is read. Long ARC and DKIM chains fill about a third of it."""
_MAX_LATE_FIELDS, _MAX_LATE_FIELD_BYTES = 8, 4_096
_MAX_NAMING_BYTES = 4_096

_SHOWN_FIELDS = ("from", "to", "subject")
_CONTENT_FIELD = re.compile(
    rb"(?:\xef\xbb\xbf)?(?i:content-(type|transfer-encoding|disposition|id))[ \t]*+:"
    rb"(.*+(?>\n[ \t].*+)*+)"
)
_NEXT_CONTENT_FIELD = re.compile(rb"\n" + _CONTENT_FIELD.pattern)
_PREFERRED_TYPES = re.compile(rb"\s*(?:(multipart/)|(text/html)|(text/))", re.IGNORECASE)
_NAME_PARAMETER = (
    r'(?ias);\s*+((?:file)?name(?:\*\d{1,3})?\*?)\s*+=\s*+(?:"((?>[^"\\]|\\.)*+)|([^;\n]*+))'
)
_FOLD = re.compile(rb"\n[ \t]++")
_FIELD = re.compile(rf"\n({header.FIELD_NAME.decode()})[ \t]*+:[ \t]*+(.*)")
# RFC 2047 allows only printable ASCII in an encoded word, but mail readers take any byte.
_ENCODED_WORD = rb"=\?([\w.:-]{1,40})(?:\*[\w-]{1,40})?\?([bBqQ])\?([^?\n]*+)\?="
_ENCODED_RUN = rb"%b(?>[ \t]*+%b)*+" % (_ENCODED_WORD, _ENCODED_WORD)


def decode(head: bytes, defects: list[str]) -> list[tuple[str, str]]:
    """Return the name and value of each field. Raw 8-bit text is UTF-8 (RFC 6532)."""
    if len(head) > MAX_HEADER_BYTES:
        defects.append("headers")
        start = head.rfind(b"\n", 0, MAX_HEADER_BYTES) + 1
        late = header.fields_named(_SHOWN_FIELDS).finditer(head, start)
        shown = [field[0][:_MAX_LATE_FIELD_BYTES] for field in islice(late, _MAX_LATE_FIELDS)]
        head = b"".join([field.rstrip() + b"\n" for field in shown]) + head[:MAX_HEADER_BYTES]
    return _FIELD.findall("\n" + _as_text(head, "utf-8", defects))


def content_fields(raw: bytes, start: int, end: int, defects: list[str]) -> dict[bytes, bytes]:
    """Return a header's Content-* fields by the rest of their names, however long the header."""
    found: dict[bytes, bytes] = {}
    first = _CONTENT_FIELD.match(raw, start, end)
    for field in chain([first] if first else (), _NEXT_CONTENT_FIELD.finditer(raw, start, end)):
        name, value = field[1].lower(), field[2]
        if name not in found:
            found[name] = value
        elif name == b"type" and value != found[name]:
            # Readers differ on which counts, so take the one that shows the most.
            if "type" not in defects[-1:]:
                defects.append("type")
            found[name] = min(found[name][:MAX_HEADER_BYTES], value, key=_preference)
    return found


def _preference(content_type: bytes) -> int:
    preferred = _PREFERRED_TYPES.match(content_type, 0, 100)
    return (preferred and preferred.lastindex) or _PREFERRED_TYPES.groups + 1


def filename(head: bytes) -> str:
    """Return the file name that a part's Content-Disposition gives, or else its Content-Type."""
    found = re.findall(_NAME_PARAMETER, head[:_MAX_NAMING_BYTES].decode("latin-1"))
    parameters = [(key.lower(), quoted or bare.strip()) for key, quoted, bare in found]
    parameters = [item for item in parameters if item[0].startswith("filename")] or parameters
    if not parameters:
        return ""
    key, name = parameters[0]
    charset = ""
    if "*" in key:
        charset, name = _join_pieces([item for item in parameters if "*" in item[0]])
    return _as_text(name.encode("latin-1"), charset.lower(), [])


def _join_pieces(pieces: list[tuple[str, str]]) -> tuple[str, str]:
    """Return the charset and value of a parameter that is numbered or escaped (RFC 2231)."""
    from email.utils import decode_params, unquote  # noqa: PLC0415 - slow to load, seldom needed

    # The library cannot sort a piece without a number among those with one.
    numbered = [piece for piece in pieces if piece[0].rstrip("*")[-1].isdigit()]
    _, value = decode_params([("", ""), *(numbered or pieces[:1])])[1]
    charset, _, quoted = value if isinstance(value, tuple) else (None, None, value)
    return charset or "", unquote(quoted)


def _as_text(raw: bytes, charset: str, defects: list[str]) -> str:
    """Unfold fields and decode them: encoded words by their own charset, the rest by `charset`."""
    unfolded = _FOLD.sub(b" ", raw.replace(b"\r", b""))
    if b"=?" not in unfolded:
        return decoding.to_text(unfolded, charset, defects)
    texts: list[str] = []
    start = 0
    for run in re.finditer(_ENCODED_RUN, unfolded):
        before = decoding.to_text(unfolded[start : run.start()], charset, defects)
        texts += (before, _decode_run(run[0], defects))
        start = run.end()
    return "".join([*texts, decoding.to_text(unfolded[start:], charset, defects)])


def _decode_run(run: bytes, defects: list[str]) -> str:
    """Decode adjacent encoded words together, since mailers cut them inside a character."""
    texts = []
    for charset, words in groupby(re.findall(_ENCODED_WORD, run), lambda word: word[0].lower()):
        content = b"".join(
            decoding.from_base64(text) if encoding in b"bB" else binascii.a2b_qp(text, header=True)
            for _, encoding, text in words
        )
        texts.append(decoding.to_text(content, charset.decode(), defects))
    return "".join(texts).replace("\n", " ").replace("\r", " ")
