"""The allow and block lists of the site and of each user: their entries, and how they change.

An entry is stored in one spelling: in lower case, with an international domain in its `xn--` form.
"""

import re
import unicodedata
from collections.abc import Iterable

from spamfilter.bayes.verdict import Label
from spamfilter.errors import BadEntryError
from spamfilter.mail.author import MAX_ADDRESS_BYTES, without_extension
from spamfilter.store.facts import Facts, Kind
from spamfilter.store.folder import Folder

_SHOWN_CHARACTERS = 80
# RFC 5322 section 3.2.3 and RFC 6531, less the characters that other filters take for wildcards.
_ENTRY = (
    r"(?:[\w!#$%&'+/=^`{|}~.-]|[^\0-\x7f\s])*+"
    r"@(?:[\w-]|[^\0-\x7f\s])++(?:\.(?:[\w-]|[^\0-\x7f\s])++)*+"
)


def checked(entry: str) -> str:
    """Return an entry as it is stored, or raise `BadEntryError`."""
    text = unicodedata.normalize("NFC", entry.strip())
    is_sound = len(text) <= MAX_ADDRESS_BYTES and text.isprintable() and "\ufffd" not in text
    if is_sound and re.fullmatch(_ENTRY, text):
        return _folded(text.encode()).decode()
    remedy = "write an address, or @domain for a whole domain"
    if "*" in text or "?" in text:
        remedy = f"there are no wildcards, so {remedy}"
    elif is_sound and "." in text and re.fullmatch(_ENTRY, domain := f"@{text.lstrip('.')}"):
        remedy = f"write {domain} for that domain"
    raise BadEntryError(f"{entry[:_SHOWN_CHARACTERS]!r} is no address or @domain; {remedy}")


def entries_for(address: bytes) -> list[bytes]:
    """List the entries that an address would match, the most specific first."""
    address = _folded(address).rstrip(b".")
    found = [address, without_extension(address)] if b"+" in address else [address]
    domain = address.rpartition(b"@")[2]
    while domain:
        found.append(b"@" + domain)
        domain = domain.partition(b".")[2]
    return found


def listed(folder: Folder, user: bytes, label: Label) -> list[str]:
    """Return the entries of the list that gives this label, in order."""
    with folder.reading() as ledger:
        stored = Facts(ledger.connection, Kind.SENDER, user).all() if ledger else {}
    return [
        key.decode(errors="replace") for key, value in stored.items() if value == label.encode()
    ]


def change(
    folder: Folder, user: bytes, label: Label, entries: Iterable[str], *, remove: bool
) -> int:
    """Add entries to a list or remove them, all or none, and count those that this changed.

    An entry is on one list at most, so adding it to one takes it off the other.
    """
    given = [entries] if isinstance(entries, str) else entries
    keys = sorted({checked(each).encode() for each in given})
    folder.sync()
    if not keys or (remove and not folder.exists()):
        return 0
    with folder.writing(erase=remove) as ledger:
        senders, value = Facts(ledger.connection, Kind.SENDER, user), label.encode()
        stored = senders.among(keys)
        changed = [key for key in keys if (stored.get(key) == value) == remove]
        senders.put(changed, None if remove else value)
    return len(changed)


def _folded(address: bytes) -> bytes:
    """Spell an address as it is stored. Letters that only look alike stay different."""
    if address.isascii():
        return address.lower()
    # The Kelvin sign, for one, would otherwise turn into the letter k.
    letters = (
        letter.lower() if letter.lower().upper() == letter else letter
        for letter in address.decode(errors="replace")
    )
    local, _, domain = "".join(letters).rpartition("@")
    labels = (
        label.encode() if label.isascii() else b"xn--" + label.encode("punycode")
        for label in domain.split(".")
    )
    return local.encode() + b"@" + b".".join(labels)
