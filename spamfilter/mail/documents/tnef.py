"""Read the body and the attachments in Outlook's `winmail.dat` ([MS-OXTNEF]).

The file is a list of attributes, and some attributes are lists of MAPI properties. Checksums are
not compared. The only Python library for the format is under the LGPL.
"""

import struct
from collections.abc import Iterator
from io import BytesIO

from spamfilter.mail.documents.formats import File, Format, embedded

_FIRST_ATTRIBUTE = 6  # after the signature and a key
# Attributes, without the half of their number that gives the type.
_BODY, _ATTACHMENT_DATA, _ATTACHMENT_TITLE = 0x800C, 0x800F, 0x8010
_MESSAGE_PROPERTIES, _ATTACHMENT_PROPERTIES, _CODE_PAGE = 0x9003, 0x9005, 0x9007
# Properties. Those from `_FIRST_NAMED` on carry their name with them.
_BODY_FORMATS = {0x1000: Format.TEXT, 0x1009: Format.RTF, 0x1013: Format.HTML}
_DATA, _INTERNET_CODE_PAGE, _FIRST_NAMED = 0x3701, 0x3FDE, 0x8000
# Types of property. All that are not listed here take four bytes.
_OBJECT, _STRING, _UNICODE, _BINARY, _MULTIPLE = 0x0D, 0x1E, 0x1F, 0x102, 0x1000
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}
_GUID_BYTES = 16
# The code pages whose charset label is not "cp" and the number.
_CHARSETS = {
    874: "windows-874", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 50220: "iso-2022-jp",
    51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030", 65001: "utf-8",
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
}  # fmt: skip


def unpack(content: bytes, _charset: str) -> Iterator[File]:
    """Yield each form of the body, and each attachment that is a document."""
    charset = title = ""
    for attribute, value in _attributes(content):
        if attribute == _CODE_PAGE:
            charset = _charset_of(value)
        elif attribute == _BODY:
            yield File(Format.TEXT, value, charset)
        elif attribute == _MESSAGE_PROPERTIES:
            yield from _bodies(value, charset)
        elif attribute == _ATTACHMENT_TITLE:
            title = value.rstrip(b"\0").decode("latin-1")
        elif attribute == _ATTACHMENT_DATA:
            yield from embedded(value, name=title)
        elif attribute == _ATTACHMENT_PROPERTIES:
            for number, type_, data in _properties(value):
                if (number, type_) == (_DATA, _BINARY):
                    yield from embedded(data, name=title)


def _attributes(content: bytes) -> Iterator[tuple[int, bytes]]:
    layout = struct.Struct("<xHxxI")  # a level, the attribute, its type and its length
    start = _FIRST_ATTRIBUTE
    while start + layout.size <= len(content):
        attribute, length = layout.unpack_from(content, start)
        start += layout.size
        yield attribute, content[start : start + length]
        start += length + 2  # a checksum follows


def _bodies(properties: bytes, charset: str) -> Iterator[File]:
    found = {number: (type_, value) for number, type_, value in _properties(properties)}
    _, code_page = found.get(_INTERNET_CODE_PAGE, (0, b""))
    charsets = {_UNICODE: "utf-16le", _BINARY: code_page and _charset_of(code_page)}
    for number, format_ in _BODY_FORMATS.items():
        if number in found:
            type_, value = found[number]
            yield File(format_, value, str(charsets.get(type_) or charset))


def _properties(content: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield the number, the type and each value of the properties, as far as the bytes go."""
    stream = BytesIO(content)

    def padded(length: int) -> bytes:
        return stream.read(length + -length % 4)[:length]

    def integer() -> int:
        return int.from_bytes(stream.read(4), "little")

    integer()  # the count of properties
    while stream.tell() < len(content):
        number, flagged_type = divmod(integer(), 1 << 16)
        if number >= _FIRST_NAMED:
            padded(_GUID_BYTES)
            is_text, length = integer(), integer()
            padded(length if is_text else 0)
        type_ = flagged_type & ~_MULTIPLE
        has_length = type_ in (_OBJECT, _STRING, _UNICODE, _BINARY)
        count = integer() if has_length or flagged_type & _MULTIPLE else 1
        while count and stream.tell() < len(content):
            yield number, type_, padded(integer() if has_length else _SIZES.get(type_, 4))
            count -= 1


def _charset_of(code_page: bytes) -> str:
    number = int.from_bytes(code_page[:4], "little")
    return _CHARSETS.get(number, f"cp{number}")
