"""Read the addresses in a message's From field, and tell whether it can be believed.

Whoever writes a message chooses its From field. So a favour needs one plain address that every
reader of the field, the server that checks DMARC included, takes for the author.
"""

import re

from spamfilter.mail import header
from spamfilter.mail.authentication import fails_dmarc

MAX_FROM_BYTES = 8_000
"""How much of the From fields is read. A longer one is not believed."""
MAX_ADDRESS_BYTES = 254
"""RFC 5321 section 4.5.3.1.3. Anything longer is no address."""

_from_fields = header.field_finder(("from",))
_results = header.field_finder(("authentication-results",))
_ADDRESS = rb'[^\s<>()@,;:\\"]++@[^\s<>()@,;:\\"]++'
_NAME = rb'"[^"\\]*+"\s*+|[^"()<>@\\]*+'
_USUAL_FIELD = re.compile(rb"\s*+(?:(?:%b)<(%b)>|(%b))\s*+" % (_NAME, _ADDRESS, _ADDRESS))
_EXTENSION = re.compile(rb"(?<=.)\+[^@]*+(?=@)")


def claimed_addresses(raw: bytes) -> list[bytes]:
    """List the addresses in all From fields, as written. Display names and comments hold none."""
    fields = b",".join([value for _, value in _from_fields(header.split(raw)[0])])[:MAX_FROM_BYTES]
    if usual := _USUAL_FIELD.fullmatch(fields):
        found = [usual[1] or usual[2]]
    else:
        text = b" ".join(_bare(fields).replace(b'"', b"").split())
        text = text.replace(b" @", b"@").replace(b"@ ", b"@")  # RFC 5322 section 4.4
        found = re.findall(rb"(?<![^\s<>@,;:])%b" % _ADDRESS, text)
    return [address for address in found if len(address) <= MAX_ADDRESS_BYTES]


def believed_address(raw: bytes) -> bytes | None:
    """Return the author's address as written, or None if the From field is unclear or forged."""
    # Some readers end a line at a bare CR, and would see a field that starts after one.
    head = header.split(raw)[0].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    fields = [value for _, value in _from_fields(head)]
    if len(fields) != 1 or len(fields[0]) > MAX_FROM_BYTES:
        return None
    # Any server's failure counts, since a sender can add results but cannot remove one.
    if any(fails_dmarc(value.decode("latin-1")) for _, value in _results(head)):
        return None
    shape = rb"(?:([^<>:;]*+)<\s*+(%b)\s*+>|(%b))[\s,]*+" % (_ADDRESS, _ADDRESS)
    if not (parts := re.fullmatch(shape, _bare(fields[0]).strip())):
        return None
    name, address = parts[1] or b"", parts[2] or parts[3]
    # Some programs repeat the address as the name, without quotes. Any other would be a second one.
    has_second = b"@" in name and name.strip().lower() != address.lower()
    is_plain = b"=?" not in address and not address.endswith(b".")
    return address if is_plain and not has_second else None


def without_extension(address: bytes) -> bytes:
    """Turn `ann+shop@example.org` into `ann@example.org`."""
    return _EXTENSION.sub(b"", address, 1)


def _bare(field: bytes) -> bytes:
    """Blank out the comments, and all quoted text but single words (RFC 5322 section 3.2).

    What is left open or closed twice leaves a `<` behind, which fits no well-formed field.
    """
    kept, depth = [], 0
    quoted: list[bytes] | None = None
    for token in re.findall(rb'(?s)\\.?|[()"]|[^\\()"]++', field):
        if quoted is not None and token != b'"':
            quoted.append(token)
        elif quoted is not None:
            text, quoted = b"".join(quoted), None
            kept.append(b'"%b"' % (text if re.fullmatch(rb"[\w.+-]++", text) else b"?"))
        elif depth or token == b"(":
            depth += (token == b"(") - (token == b")")
            kept.append(b" ")
        elif token == b'"':
            quoted = []
        else:
            kept.append(b"<" if token == b")" or token.startswith(b"\\") else token)
    return b"".join(kept) + (b"<" if depth or quoted is not None else b"")
