"""Whole rows, out of one ledger and into another: for backups, and for other hosts."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.copies import sketch
from spamfilter.store.ledger import HASH_TYPE, Ledger


class Record(NamedTuple):
    """All that is true of a learned message on every host."""

    user: bytes
    identity: bytes
    label: str
    inferred: int
    tokenizer_version: int
    learned_at: int
    error: int | None
    header_weight: int
    content_weight: int
    features: bytes | None
    """Empty once pruned. None leaves them as they are."""


FACTS = Record._fields[2:-1]
"""The columns of these names."""
_FACTS = ", ".join(FACTS)


def records(connection: sqlite3.Connection) -> Iterator[Record]:
    """Yield every message, in an order that is the same on every host."""
    query = (
        f"SELECT user, identity, {_FACTS}, coalesce(hashes, x'')"
        " FROM messages LEFT JOIN features USING (id) ORDER BY user, identity"
    )
    return map(Record._make, connection.execute(query))


def record(
    connection: sqlite3.Connection, user: bytes, identity: bytes, *, whole: bool
) -> Record | None:
    """Read one message, with its features if `whole`."""
    features = "coalesce((SELECT hashes FROM features WHERE id = messages.id), x'')"
    query = (
        f"SELECT user, identity, {_FACTS}, {features if whole else 'NULL'}"
        " FROM messages WHERE user = ? AND identity = ?"
    )
    row = connection.execute(query, (user, identity)).fetchone()
    return row and Record._make(row)


def put(connection: sqlite3.Connection, new: Record) -> None:
    """Add a message or, without features, change it. The summaries are the caller's job."""
    user, identity, *facts, features = new
    places = ", ".join("?" * len(facts))
    if features is None:
        query = f"UPDATE messages SET ({_FACTS}) = ({places}) WHERE user = ? AND identity = ?"
        connection.execute(query, (*facts, user, identity))
        return
    row_id = connection.execute(
        f"INSERT INTO messages (user, identity, size, {_FACTS}) VALUES (?, ?, ?, {places})",
        (user, identity, len(features), *facts),
    ).lastrowid
    if features:
        summary = sketch(np.frombuffer(features, HASH_TYPE))
        connection.execute("INSERT INTO features VALUES (?, ?, ?)", (row_id, summary, features))


def drop(connection: sqlite3.Connection, user: bytes, identity: bytes) -> bool:
    """Remove a message if it is there, and tell whether the table's file holds its weight."""
    ledger = Ledger(connection, user)
    if row := ledger.find(identity):
        ledger.delete(row.id)
    return row is not None and row.is_in_table


def clear(connection: sqlite3.Connection) -> None:
    """Remove all messages and summaries."""
    for name in ("messages", "features", "states"):
        connection.execute(f"DELETE FROM {name}")
