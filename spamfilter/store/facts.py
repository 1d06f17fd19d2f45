"""What the ledger holds beside the messages: small values, each under a kind, a user and a key.

Backups and shared models carry every kind in the same way. `model` gives them their meaning.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

TABLE = (
    "facts (kind TEXT, user BLOB, key BLOB, value BLOB NOT NULL, PRIMARY KEY (kind, user, key))"
    " WITHOUT ROWID"
)
_MAX_PARAMETERS = 900


class Kind(StrEnum):
    """What a fact's key and value are."""

    SENDER = "sender"
    """An entry of a list, and the label that it gives: `ham` for allow and `spam` for block."""
    VOTE = "vote"
    """The identity of one of the user's messages, and its topic: see `model.promotion`."""
    DUE = "due"
    """A topic whose votes have changed since the site's model last followed them."""
    SETTING = "setting"
    """The name of a setting that the site remembers, and its value."""


HAS_SENDERS = f"EXISTS (SELECT 1 FROM facts WHERE kind = '{Kind.SENDER}')"
"""A column of any query."""
BY_TOPIC = f"by_topic ON facts (kind, value) WHERE kind = '{Kind.VOTE}'"


class Fact(NamedTuple):
    """One row."""

    kind: str
    user: bytes
    key: bytes
    value: bytes | None
    """None in a change that deletes it."""


class Facts:
    """Reads and writes the facts of one kind, for one user."""

    def __init__(self, connection: sqlite3.Connection, kind: Kind, user: bytes) -> None:
        self._connection = connection
        self._owner = (kind.value, user)

    def get(self, key: bytes) -> bytes | None:
        """Look one up."""
        return self.among([key]).get(key)

    def among(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Look many up, and return those that exist."""
        found: dict[bytes, bytes] = {}
        for start in range(0, len(keys), _MAX_PARAMETERS):
            some = keys[start : start + _MAX_PARAMETERS]
            found |= self._select(f"AND key IN ({','.join('?' * len(some))})", *some)
        return found

    def all(self) -> dict[bytes, bytes]:
        """Read all, in the order of their keys."""
        return self._select("ORDER BY key")

    def has_any(self) -> bool:
        """Tell whether there is one."""
        return bool(self._select("LIMIT 1"))

    def put(self, keys: Iterable[bytes], value: bytes | None) -> None:
        """Give these keys a value, or with None delete them."""
        put(self._connection, (Fact(*self._owner, key, value) for key in keys))

    def _select(self, clause: str, *values: bytes) -> dict[bytes, bytes]:
        query = f"SELECT key, value FROM facts WHERE kind = ? AND user = ? {clause}"
        return dict(self._connection.execute(query, (*self._owner, *values)))


def put(connection: sqlite3.Connection, changes: Iterable[Fact]) -> None:
    """Add, change or delete facts."""
    for fact in changes:
        if fact.value is None:
            connection.execute("DELETE FROM facts WHERE (kind, user, key) = (?, ?, ?)", fact[:3])
        else:
            connection.execute("REPLACE INTO facts VALUES (?, ?, ?, ?)", fact)


def every(connection: sqlite3.Connection) -> Iterator[Fact]:
    """Yield all facts, in an order that is the same on every host."""
    return map(Fact._make, connection.execute("SELECT * FROM facts ORDER BY kind, user, key"))


def tally(connection: sqlite3.Connection, kind: Kind) -> dict[tuple[bytes, bytes], int]:
    """Count the facts of a kind, by user and value."""
    query = "SELECT user, value, count(*) FROM facts WHERE kind = ? GROUP BY user, value"
    return {(user, value): count for user, value, count in connection.execute(query, (kind.value,))}


def has_senders(connection: sqlite3.Connection) -> bool:
    """Tell whether anyone's list has an entry."""
    return bool(connection.execute(f"SELECT {HAS_SENDERS}").fetchone()[0])
