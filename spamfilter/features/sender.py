"""Read a message's From field: whose domain it is, and how the name goes with the address."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamfilter.features.text import words_only
from spamfilter.mail.domains import is_rented, registered

MIN_WORD_LETTERS = 3
"""A shorter word is found in any address by chance."""
NAME_SPELLS_DOMAIN = "name-spells-domain"

_COMMON_WORDS = frozenset({"and", "com", "for", "net", "org", "the", "www"})
_UNPRONOUNCEABLE = re.compile("[bcdfghjklmnpqrstvwxz]{5}")
_DECORATION = re.compile(r"[_!*$]|\w-\w++-\w")


class Sender(NamedTuple):
    """What a From field says by itself."""

    domain: str
    """The registered domain of the address."""
    owner: str
    """Its first label without hyphens, which is usually the name of whoever registered it."""
    name: str
    """The display name, in lower case."""
    naming: str
    """How that name goes with the address."""
    oddities: tuple[str, ...]
    """What is unusual about either."""


def split_mailbox(field: str) -> tuple[str, str]:
    """Return the display name and the address of a From or To field, in lower case."""
    name, bracket, address = field.casefold().rpartition("<")
    if not bracket:
        address, _, name = address.partition("(")
    return name.strip('" )'), address.partition(">")[0].strip()


@lru_cache(maxsize=1024)
def sender_of(field: str, address: str) -> Sender:
    """Read a From field, whose address is already known."""
    mailbox, _, host = address.rpartition("@")
    name, domain = split_mailbox(field)[0], registered(host)
    oddities = {
        "name-is-decorated": "@" not in name and _DECORATION.search(name),
        "mailbox-looks-random": _UNPRONOUNCEABLE.search(mailbox),
        "domain-looks-random": _UNPRONOUNCEABLE.search(host),
        "domain-is-deep": host.count(".") > domain.count(".") + 1,
        "domain-is-rented": is_rented(host),
    }
    found = tuple(oddity for oddity, holds in oddities.items() if holds)
    owner = domain.partition(".")[0].replace("-", "")
    return Sender(domain, owner, name, _naming(name, mailbox, domain, owner), found)


def _naming(name: str, mailbox: str, domain: str, owner: str) -> str:
    if not name:
        return "name-is-missing"
    _, at, shown_host = name.rpartition("@")
    if at and "." in shown_host and " " not in shown_host:
        is_own = registered(shown_host.strip("'>")) == domain
        return "name-is-own-address" if is_own else "name-is-other-address"
    words = words_only(name).decode().split()
    telling = [w for w in words if len(w) >= MIN_WORD_LETTERS and w not in _COMMON_WORDS]
    if (
        owner in words
        or any(word in owner for word in telling)
        or (len(owner) > MIN_WORD_LETTERS and owner in "".join(words))
        or (len(owner) > 1 and owner in "".join([word[0] for word in words]))
    ):
        return NAME_SPELLS_DOMAIN
    if any(word in mailbox for word in telling):
        return "name-spells-mailbox"
    # An address is in Latin letters, so it cannot spell a name in another script.
    is_comparable = name.isascii() or any(map(str.isascii, telling))
    return "name-unlike-address" if is_comparable else "name-in-other-script"
