"""Tell whom a sent message went to, and whom an arriving message claims to come from.

A contact is a 64-bit hash of an address or a Message-ID, salted with the part that it plays.
Stored models depend on this definition.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from email.utils import getaddresses
from typing import NamedTuple

from spamfilter.mail import header
from spamfilter.mail.author import believed_address, without_extension

MAX_ADDRESS_BYTES = 32_000
"""How much is read of each kind of address field: enough for about 700 recipients."""
MAX_ANSWERED = 50
"""Message-IDs that one message may claim to answer, so that it cannot try many guesses."""

_RECIPIENT, _AUTHOR, _MESSAGE = b"recipient:", b"author:", b"message:"
_SENDING = (b"from", b"to", b"cc", b"bcc", b"message-id")
_find_fields = header.field_finder((
    *(prefix + name.decode() for prefix in ("", "resent-") for name in _SENDING),
    "auto-submitted", "x-autoreply", "content-type", "in-reply-to", "references",
    "delivered-to", "x-original-to", "envelope-to",
))  # fmt: skip
_MESSAGE_ID = re.compile(rb"<([^<>\s]++)>")

_Fields = defaultdict[bytes, list[bytes]]


class Claim(NamedTuple):
    """The contacts to look up, to tell whether an arriving message is from a correspondent."""

    as_recipient: int
    """The contact that its sender has if the user wrote to that address."""
    as_author: int
    """The contact that its sender has if that is the user's own address."""
    answered: list[int]
    """The contacts of the messages that it says it answers."""


def of_sent(raw: bytes) -> frozenset[int]:
    """Return the contacts of a message that the user sent: its author, recipients and ID."""
    fields = _fields_of(raw)
    if _is_automatic(fields):
        return frozenset()
    # A redirected message keeps its first sender's fields (RFC 5322 section 3.6.6).
    prefix = b"resent-" if fields[b"resent-from"] else b""
    author, to, cc, bcc, message_id = (fields[prefix + name] for name in _SENDING)
    return frozenset((
        *(_contact(_AUTHOR, address) for address in _addresses(author)),
        *(_contact(_RECIPIENT, address) for address in _addresses(to + cc + bcc)),
        *(_contact(_MESSAGE, own) for own in _message_ids(message_id)[:1]),
    ))  # fmt: skip


def claim_of(raw: bytes) -> Claim | None:
    """Return an arriving message's claim, or None if its From field cannot be believed."""
    if (author := believed_address(raw)) is None:
        return None
    fields, sender = _fields_of(raw), without_extension(author.lower())
    if sender in _delivered_to(fields):
        return None
    answered = _message_ids(fields[b"references"] + fields[b"in-reply-to"])[-MAX_ANSWERED:]
    return Claim(
        _contact(_RECIPIENT, sender),
        _contact(_AUTHOR, sender),
        [_contact(_MESSAGE, message_id) for message_id in answered],
    )


def recipients_of(raw: bytes) -> list[bytes]:
    """List the addresses that a message was delivered to, and then those that it names."""
    fields = _fields_of(raw)
    return sorted(_delivered_to(fields)) + sorted(_addresses(fields[b"to"] + fields[b"cc"]))


def _delivered_to(fields: _Fields) -> set[bytes]:
    return _addresses(fields[b"delivered-to"] + fields[b"x-original-to"] + fields[b"envelope-to"])


def _fields_of(raw: bytes) -> _Fields:
    fields: _Fields = defaultdict(list)
    for name, value in _find_fields(header.split(raw)[0]):
        fields[name.lower()].append(value)
    return fields


def _is_automatic(fields: _Fields) -> bool:
    """Tell whether this is an absence notice or a read receipt (RFC 3834, RFC 8098).

    Any stranger can make the user's software send one, so its recipient is no correspondent.
    """
    return (
        bool(fields[b"x-autoreply"])
        or any(not value.strip().lower().startswith(b"no") for value in fields[b"auto-submitted"])
        or any(b"multipart/report" in value.lower() for value in fields[b"content-type"])
    )


def _addresses(values: Iterable[bytes]) -> set[bytes]:
    """Return bare addresses in lower case, without a `+extension`."""
    found, room = set(), MAX_ADDRESS_BYTES
    for value in values:
        # Encoded words stay encoded, so that a display name cannot spell an address.
        text = b" ".join(value[:room].split()).rstrip(b",").lower().decode("latin-1")
        try:
            found |= {address.encode("latin-1") for _, address in getaddresses([text])}
        except RecursionError:  # comments nested a thousand deep
            return set()
        if (room := room - len(value) - 1) <= 0:
            break
    return {without_extension(address) for address in found if b"@" in address}


def _message_ids(values: Iterable[bytes]) -> list[bytes]:
    return _MESSAGE_ID.findall(b" ".join(values)[-MAX_ADDRESS_BYTES:])


def _contact(part: bytes, name: bytes) -> int:
    return int.from_bytes(hashlib.sha256(part + name).digest()[:8], signed=True)
