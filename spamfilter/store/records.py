"""What the ledger holds: a record of each message, and a summary for the site and each user."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from spamfilter.bayes import tuning
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import TOKENIZER_VERSION

SITE = b""
"""The user name of the site's own model."""
ROW_BYTES, FEATURES_ROW_BYTES = 200, 1_800
"""What a message takes of the file, and what its features take beyond their size: at most."""
CONTACTS_BYTES = 200
"""What the contacts of a sent message take, with three recipients."""
MAX_COUNT = 1 << 29
"""Far above any real count, and safe to add to in 32 bits."""
MAX_UNIX_TIME = 1 << 35


class Column(NamedTuple):
    """How each store keeps one field of a `Record`."""

    sqlite: str
    postgres: str = "integer"
    maximum: int | None = MAX_COUNT
    """An import refuses a number that is above this, or negative."""


class Record(NamedTuple):
    """The ledger's row: all that is true of a learned message on every host.

    The SQLite table, the PostgreSQL table and the line of an export are all derived from it.
    """

    user: bytes
    identity: bytes
    label: Annotated[Label, Column("TEXT NOT NULL CHECK (label IN ('ham', 'spam'))", "text", None)]
    inferred: Annotated[int, Column("INTEGER NOT NULL", maximum=1)]
    tokenizer_version: Annotated[int, Column("INTEGER NOT NULL")]
    learned_at: Annotated[int, Column("INTEGER NOT NULL", "bigint", MAX_UNIX_TIME)]
    """Unix time."""
    error: Annotated[int | None, Column("INTEGER")]
    """The model's error on it, in the unit of the counts. None until it has been weighed."""
    header_weight: Annotated[int, Column("INTEGER NOT NULL DEFAULT 0")]
    content_weight: Annotated[int, Column("INTEGER NOT NULL DEFAULT 0")]
    features: bytes | None
    """Empty once pruned. None in a change that leaves them as they are."""
    contacts: Sequence[int] = ()


COLUMNS: dict[str, Column] = {
    name: hint.__metadata__[0]
    for name, hint in Record.__annotations__.items()
    if hasattr(hint, "__metadata__")
}
"""The fields between the key and the features, which are a plain column in every store."""


class Entry(NamedTuple):
    """How a message is taught."""

    label: Label
    inferred: bool
    """The label came from a folder's name, not from the user."""
    tokenizer_version: int = TOKENIZER_VERSION
    contacts: frozenset[int] = frozenset()
    """Only ham that the user sent has any: see `mail.contacts`."""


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
    max_megabytes: int = tuning.DEFAULT_MAX_MEGABYTES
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
