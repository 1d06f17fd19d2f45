"""What a lesson is, and which of two labels for one message stands."""

from enum import StrEnum
from typing import NamedTuple

from spamfilter.store.records import Entry


class Lesson(NamedTuple):
    """A message to learn."""

    raw: bytes
    label: str
    """`"ham"` or `"spam"`."""
    inferred: bool = False
    """The label is a guess, such as from a folder's name, and yields to one that the user gave."""
    sent: bool = False
    """The user sent this ham, so its recipients and the answers to it are never called spam."""


class Outcome(StrEnum):
    """What teaching one message did."""

    LEARNED = "learned"
    RELABELLED = "relabelled"
    KNOWN = "known"
    OUTRANKED = "outranked"
    """The user's own label stands against an inferred one."""
    CONFLICT = "conflict"
    """The same run gave the message both labels; it is kept as spam."""
    GTUBE = "gtube"
    """It holds the GTUBE test string, and is never learned."""


def revise(old: Entry | None, taught: Entry) -> tuple[Outcome, Entry]:
    """Return the outcome of teaching a message, and its entry afterwards."""
    if old is None:
        return Outcome.LEARNED, taught
    if old.label is taught.label:
        return Outcome.KNOWN, taught._replace(
            inferred=old.inferred and taught.inferred, contacts=old.contacts | taught.contacts
        )
    if taught.inferred and not old.inferred:
        return Outcome.OUTRANKED, old
    return Outcome.RELABELLED, taught
