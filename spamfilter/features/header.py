"""Choose the text of a message's header that counts as evidence."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from spamfilter.features.text import visible_line
from spamfilter.mail.annotations import SUBJECT_TAG, is_annotation
from spamfilter.mail.invisible import without_plain_ascii

MAX_FIELDS = 100
MAX_FIELD_CHARACTERS = 400
"""Longer values are signatures and recipient lists."""
MAX_RECEIVED_FIELDS = 15
MAX_OTHER_CHARACTERS = 800
"""The budget of all unusual and repeated fields, of which a sender can make up any number.

Under 1 message in 100 of the SpamAssassin corpus has more.
"""

_AUTHOR_FIELDS = frozenset(
    {"from", "to", "cc", "replyto", "messageid", "contenttype", "xmailer", "useragent"}
)
_USUAL_FIELDS = _AUTHOR_FIELDS | {
    "subject", "date", "sender", "returnpath", "deliveredto", "received", "receivedspf",
    "authenticationresults", "dkimsignature", "inreplyto", "references", "mimeversion",
    "contenttransferencoding", "precedence", "errorsto", "listid", "listunsubscribe",
    "listsubscribe", "listhelp", "listpost", "listarchive",
}  # fmt: skip
_USUAL_COUNTS = dict.fromkeys(_USUAL_FIELDS, 1) | {"received": MAX_RECEIVED_FIELDS}
_SUBJECT_TAG = re.compile(SUBJECT_TAG)
_NOT_ALPHANUMERIC = re.compile("[^a-z0-9]")
_ADDRESS = re.compile(r"(?<![^\s<])[^\s<>@]++@[^\s<>]++")
_DATE_SHAPE = bytes.maketrans(
    b"0123456789abcdefghijklmnopqrstuvwxyzADFJMNOSTW", b"0" * 10 + b"a" * 36
)

Fields = list[tuple[str, str]]


class Header(NamedTuple):
    """Normalised text of the fields."""

    lines: list[str]
    """Each field, after a label of letters and digits."""
    subject: str
    sender: str
    """The From address."""
    author: str
    """The fields that the sender's own software wrote."""
    from_field: str
    """The whole value that `sender` is taken from."""


class _Role(NamedTuple):
    """How one kind of header field is used as evidence."""

    label: str
    """Empty for a field that is not evidence."""
    reshape: Callable[[str], str] | None = None
    is_own: bool = False
    """The sender wrote it."""


def gather_header(fields: Fields) -> Header:
    """Collect the evidence of a decoded header."""
    subjects: list[str] = []
    authored: list[str] = []
    lines: list[str] = []
    others: list[str] = []
    from_field, room = None, _USUAL_COUNTS.copy()
    for name, written in _within_budget(fields):
        label, reshape, is_own = _role(name)
        if label:
            value = reshape(written) if reshape else written
            if left := room.get(label):
                room[label] = left - 1
            (lines if left else others).append(f"field{label} {value}")
            if is_own:
                (subjects if label == "subject" else authored).append(value)
                if label == "from" and from_field is None:
                    from_field = value
    sender = ["", *_ADDRESS.findall(from_field or "")][-1].casefold()
    lines += _shortest(others)
    return Header(lines, " ".join(subjects), sender, "\n".join(authored), from_field or "")


def _shortest(lines: list[str]) -> list[str]:
    """Return as many of the lines as fit into `MAX_OTHER_CHARACTERS`."""
    if sum(map(len, lines)) <= MAX_OTHER_CHARACTERS:
        return lines
    lines = sorted(lines, key=len)
    return lines[: bisect_right(list(accumulate(map(len, lines))), MAX_OTHER_CHARACTERS)]


def _within_budget(fields: Fields) -> Fields:
    """Return at most `MAX_FIELDS` fields, the sender's first. Odd values are normalised."""
    if len(fields) > MAX_FIELDS:
        fields = [field for field in fields if _role(field[0]).label]
        fields.sort(key=lambda field: _role(field[0]).label not in _USUAL_FIELDS)
        fields = sorted(fields, key=lambda field: not _role(field[0]).is_own)[:MAX_FIELDS]
    values = [value for _, value in fields]
    if max(map(len, values), default=0) <= MAX_FIELD_CHARACTERS and not without_plain_ascii(
        "".join(values)
    ):
        return fields
    return [
        (name, value)
        if len(value) <= MAX_FIELD_CHARACTERS and value.isascii() and value.isprintable()
        else (name, visible_line(value, MAX_FIELD_CHARACTERS, MAX_FIELD_CHARACTERS))
        for name, value in fields
    ]


@lru_cache(maxsize=1024)
def _role(field_name: str) -> _Role:
    name = field_name.lower().rstrip()
    label = "" if is_annotation(name) else _NOT_ALPHANUMERIC.sub("", name)[:MAX_FIELD_CHARACTERS]
    if label == "subject":
        return _Role(label, _without_tags, is_own=True)
    if label in _AUTHOR_FIELDS:
        return _Role(label, _single_spaced, is_own=True)
    # Junk folders are recent and archives old, so dates would teach that new mail is spam.
    if label.endswith("received"):
        return _Role(label, _without_date)
    return _Role(label, _date_shape if label.endswith(("date", "time")) else None)


def _single_spaced(value: str) -> str:
    return " ".join(value.split())


def _without_tags(subject: str) -> str:
    return _SUBJECT_TAG.sub("", _single_spaced(subject)).strip()


def _without_date(received: str) -> str:
    return received.rsplit(";", 1)[0]


def _date_shape(date: str) -> str:
    return date.encode().translate(_DATE_SHAPE).decode()
