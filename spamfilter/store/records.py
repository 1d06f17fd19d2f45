"""What the ledger holds, and what teaching a message does to its entry."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import TOKENIZER_VERSION
from spamfilter.store.limits import DEFAULT_MAX_MEGABYTES

SITE = b""
"""The user name of the site's own model."""
ROW_BYTES, FEATURES_ROW_BYTES = 200, 1_800
"""What a message takes of the file, and what its features take beyond their size: at most."""
CONTACTS_BYTES = 200
"""What the contacts of a sent message take, with three recipients."""


class Lesson(NamedTuple):
    """A message to learn."""

    raw: bytes
    label: str
    """`"ham"` or `"spam"`."""
    inferred: bool = False
    """The label is a guess, such as from a folder's name, and yields to one that the user gave."""
    sent: bool = False
    """The user sent this ham, so its recipients and the answers to it are never called spam."""


class Entry(NamedTuple):
    """How a message is taught."""

    label: Label
    inferred: bool
    """The label came from a folder's name, not from the user."""
    tokenizer_version: int = TOKENIZER_VERSION
    contacts: frozenset[int] = frozenset()
    """Only ham that the user sent has any: see `mail.contacts`."""


class Outcome(StrEnum):
    """What teaching one message did."""

    LEARNED = "learned"
    RELABELLED = "relabelled"
    KNOWN = "known"
    OUTRANKED = "outranked"
    """The user's own label stands against an inferred one."""
    CONFLICT = "conflict"
    """The same run gave the message both labels; it is kept as spam."""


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


def _none_of_each() -> dict[Label, int]:
    return dict.fromkeys(Label, 0)


@dataclass(slots=True)
class State:
    """The ledger's summary, committed with every change."""

    messages: dict[Label, int] = field(default_factory=_none_of_each)
    waiting: dict[Label, int] = field(default_factory=_none_of_each)
    """Those of them that have no weights yet."""
    pruned: dict[Label, int] = field(default_factory=_none_of_each)
    """Those of them that are known only by identity and label."""
    sent: int = 0
    """Those of them that have contacts."""
    feature_bytes: int = 0
    weight: int = 0
    """Of all messages."""
    skew: int = 0
    """Spam weight less ham weight, of what was added lately without the other class."""
    removed: int = 0
    """Weight taken out since the last refit."""
    bars: list[float] | None = None
    """The guard's. None in format 1, and for a user whom the site's serve."""
    unmeasured: int = 0
    """Messages learned or removed since the bars were measured."""
    max_megabytes: int = DEFAULT_MAX_MEGABYTES
    pruned_at: int | None = None
    """Unix time."""
    stamp: str = ""
    """Differs after each change."""

    @property
    def weighed(self) -> dict[Label, int]:
        """The messages that the counts stand for."""
        return {label: self.messages[label] - self.waiting[label] for label in Label}

    @property
    def stored_bytes(self) -> int:
        """The room that the messages take. All hosts agree on it, and other users have no say."""
        messages = sum(self.messages.values())
        kept = messages - sum(self.pruned.values())
        rows = messages * ROW_BYTES + kept * FEATURES_ROW_BYTES + self.sent * CONTACTS_BYTES
        return self.feature_bytes + rows
