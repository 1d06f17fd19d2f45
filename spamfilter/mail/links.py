"""Find the hosts that links lead to, including those behind redirectors. Nothing is fetched.

A redirector carries its target somewhere in its own address, under any number of encodings. So the
rest of each address is searched for further addresses, decoded, and searched again. All addresses
of a message go through each step as one string, as a newsletter has a hundred long ones.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from spamfilter.mail.decoding import from_base64

MAX_ADDRESSES = 5_000
MAX_SEARCHED_CHARACTERS = 200_000
"""How much of the paths and queries of one message is searched for targets."""
_MAX_NAME_CHARACTERS = 1_000
MAX_DECODINGS = 6
"""How many encodings around a target are undone."""
MAX_ENCODED_TARGETS = 200
"""How many targets are decoded from base64 and the like in each of those steps."""

_SPELLED_OUT = re.compile(r'://[^\s<>"]++')
# Browsers take any number of slashes after these schemes (URL Standard section 4.4).
_OWN_AUTHORITY = re.compile(r" (?:(?i:https?):/*+|(?:\w*+:)?//++)([^ /?#]*+)")
_INNER_AUTHORITY = re.compile(r':(?://++|(?<=http:)/?|(?<=https:)/?)([^\s/?#"<>]*+)')
_HOST = re.compile(r"/*+([\w.-]{1,253})")
_TARGET_WITHOUT_SCHEME = re.compile(
    r"=(?://|(?:(?<=ur[li]=)|(?<=link=)|(?<=target=)|(?<=redirect=)|(?<=dest=)|(?<=goto=)"
    r"|(?<=[? ][qru]=)|(?<=[? ]to=))"
    r"(?=(?>[A-Za-z0-9-]++\.)++(?!html?|php|aspx?|pdf|png|jpe?g|gif)[A-Za-z]))"
)
_IN_AMP_VIEWER = "/amp/s/"  # Google's viewer puts the target after this, without a scheme
_IN_PROOFPOINT = re.compile(r"-3A__\S++")  # its second version writes - for % and _ for /
# "http" in base64 at each of its three offsets, and the digits that complete its first group.
_IN_BASE64 = tuple(
    (re.compile(start + r"[A-Za-z0-9+/_-]{8,2000}"), filler)
    for start, filler in (("aHR0c", ""), ("h0dH", "IC"), ("odHRw", "ICB"))
)
_IN_HEXADECIMAL = re.compile(r"68747470(?:[0-9A-Fa-f]{2}){6,1000}")


def spelled_out(text: str) -> list[str]:
    """List the addresses that a text spells out, from their `://` on."""
    return _SPELLED_OUT.findall(text) if "://" in text else []


def own_hosts(addresses: list[str]) -> list[str]:
    """List the hosts that a browser would ask first for these addresses, in lower case."""
    authorities = _OWN_AUTHORITY.findall(_as_browsers_read(addresses)) if addresses else []
    return list(dict.fromkeys(_hosts_of(_without_users(authorities[:MAX_ADDRESSES]))))


def hosts(addresses: list[str]) -> list[str]:
    """List the hosts in these addresses, in lower case: their own, then those that they carry."""
    if not addresses:
        return []
    found, text = _take_hosts(_OWN_AUTHORITY, _as_browsers_read(addresses))
    text = text[:MAX_SEARCHED_CHARACTERS]
    for _ in range(MAX_DECODINGS):
        text = text.replace("&", " ").replace("\\", "/").replace(_IN_AMP_VIEWER, " ://")
        inner, text = _take_hosts(_INNER_AUTHORITY, _TARGET_WITHOUT_SCHEME.sub("=://", text))
        found += [host for host in inner if "." in host]
        if not (text := " ".join(_decoded_pieces(text))[:MAX_SEARCHED_CHARACTERS]):
            break
    return list(dict.fromkeys(found))


def _as_browsers_read(addresses: list[str]) -> str:
    """Join addresses, each after a space. Browsers drop tabs and newlines, and turn backslashes."""
    text = "\0" + "\0".join(dict.fromkeys(addresses))
    for old, new in (("\t", ""), ("\n", ""), ("\r", ""), ("\\", "/"), (" ", "%20"), ("\0", " ")):
        text = text.replace(old, new)
    return text


def _take_hosts(authority: re.Pattern[str], text: str) -> tuple[list[str], str]:
    """Return the hosts that a pattern finds, and the text that may hold further ones."""
    pieces = authority.split(text, MAX_ADDRESSES)
    names = _without_users(pieces[1::2])
    return _hosts_of(names), " ".join(pieces[::2] + names)


def _without_users(authorities: list[str]) -> list[str]:
    """Drop all up to the last `@`, which is a user's name however much it looks like a host."""
    return [each.rpartition("@")[2][:_MAX_NAME_CHARACTERS] for each in dict.fromkeys(authorities)]


def _hosts_of(names: list[str]) -> list[str]:
    return list(filter(None, map(_host_of, names)))


@lru_cache(maxsize=1024)
def _host_of(name: str) -> str:
    host = _HOST.match(unquote(name))
    return host[1].lower() if host else ""


def _decoded_pieces(text: str) -> Iterator[str]:
    """Yield the parts of a text that are encoded, decoded once."""
    for pattern, filler in _IN_BASE64:
        for digits in pattern.findall(text)[:MAX_ENCODED_TARGETS]:
            standard = (filler + digits).replace("-", "+").replace("_", "/")
            yield from_base64(standard.encode()).decode(errors="replace")
    for digits in _IN_HEXADECIMAL.findall(text)[:MAX_ENCODED_TARGETS]:
        yield bytes.fromhex(digits).decode(errors="replace")
    for target in _IN_PROOFPOINT.findall(text)[:MAX_ENCODED_TARGETS]:
        yield unquote(target.replace("-", "%").replace("_", "/"))
    if "%" in text:
        yield unquote(" ".join(dict.fromkeys(piece for piece in text.split() if "%" in piece)))
