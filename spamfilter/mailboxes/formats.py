"""Name the files that people take for mail, and that we cannot read."""

import re

from spamfilter.errors import NotMailError
from spamfilter.mail import header

_FROM_DOVECOT = "copy the mail to a plain Maildir with 'doveadm backup', or use 'imap train'"
_DECRYPT, _UNPACK = "decrypt it first", "unpack it first"
_PGP = ("encrypted with OpenPGP", "decrypt it first, with 'gpg --decrypt'")
_LZ4 = ("compressed with LZ4", "decompress it first, with 'lz4 -d'")

_BY_MAGIC = {
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": (
        "an Outlook .msg file or another Office document",
        "save the message as .eml, or convert it with 'msgconvert'",
    ),
    b"!BDN": ("an Outlook .pst or .ost file", "convert it with 'readpst'"),
    b"\x78\x9f\x3e\x22": ("an Outlook winmail.dat", "name the message that it was attached to"),
    b"Dovecot-LZ4\r": ("compressed with Dovecot's LZ4", _FROM_DOVECOT),
    b"CRYPTED\x03\x07": ("encrypted by Dovecot's mail_crypt", _FROM_DOVECOT),
    b"\x04\x22\x4d\x18": _LZ4,
    b"\x02\x21\x4c\x18": _LZ4,
    b"-----BEGIN PGP MESSAGE-----": _PGP,
    b"-----BEGIN PKCS7-----": ("encrypted or signed with S/MIME", _DECRYPT),
    b"-----BEGIN AGE ENCRYPTED FILE-----": ("encrypted with age", _DECRYPT),
    b"age-encryption.org/": ("encrypted with age", _DECRYPT),
    b"Salted__": ("encrypted with OpenSSL", _DECRYPT),
    b"PK\x03\x04": ("a zip archive", _UNPACK),
    b"7z\xbc\xaf\x27\x1c": ("a 7z archive", _UNPACK),
    b"Rar!\x1a\x07": ("a RAR archive", _UNPACK),
    b"%PDF-": ("a PDF document", "save the message as .eml"),
}
_MAGICS = tuple(_BY_MAGIC)
_BY_PATTERN = (
    (re.compile(rb"\d [MC][0-9a-f]+ [MC][0-9a-f]+\n"), ("in Dovecot's dbox format", _FROM_DOVECOT)),
    # A session key's packet: its tag, its length and its version (RFC 9580 sections 5.1 and 5.3).
    (re.compile(rb"(?s)(?:[\x84\x8c\xc1\xc3].|\x85..|\xc1[\xc0-\xdf].)[\x03-\x06]"), _PGP),
)
_TAR_NAME_END, _TAR_MAGIC_START = 99, 257
_CONTROL = re.compile(rb"[\0-\x08\x10-\x19]")
_TEXT_SAMPLE_BYTES = 1_000


def refuse_known(opening: bytes, name: str) -> None:
    """Raise `NotMailError`, with the format and the remedy, if a file starts like one of them."""
    if known := _recognise(opening):
        raise NotMailError(f"{name} is {known[0]}, which spamfilter cannot read; {known[1]}")


def is_binary(raw: bytes) -> bool:
    """Tell whether these bytes are neither mail nor text."""
    opening = raw[:_TEXT_SAMPLE_BYTES]
    return not header.starts_with_field(header.unwrap(opening)) and bool(_CONTROL.search(opening))


def _recognise(opening: bytes) -> tuple[str, str] | None:
    if opening.startswith(_MAGICS):
        return next(known for magic, known in _BY_MAGIC.items() if opening.startswith(magic))
    if opening.startswith(b"ustar", _TAR_MAGIC_START) and not opening[_TAR_NAME_END]:
        return "a tar archive", _UNPACK
    if opening[:1].isalpha():  # as mail does, which is spared the patterns
        return None
    return next((known for pattern, known in _BY_PATTERN if pattern.match(opening)), None)
