"""Whole rows, out of one ledger and into another: for backups, and for other hosts."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spamfilter.bayes.copies import sketch
from spamfilter.store.ledger import CONTACTS, HASH_TYPE, MESSAGE_TABLES, Ledger, contacts_in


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
    contacts: list[int]
    features: bytes | None
    """Empty once pruned. None leaves them as they are."""


FACTS = Record._fields[2:-1]
"""What is sent again with every change to a message."""
_COLUMNS = ", ".join(FACTS[:-1])  # the contacts have a table of their own


def records(connection: sqlite3.Connection) -> Iterator[Record]:
    """Yield every message, in an order that is the same on every host."""
    query = (
        f"SELECT user, identity, {_COLUMNS}, {CONTACTS}, coalesce(hashes, x'')"
        " FROM messages LEFT JOIN features USING (id) ORDER BY user, identity"
    )
    return map(_record, connection.execute(query))


def record(
    connection: sqlite3.Connection, user: bytes, identity: bytes, *, whole: bool
) -> Record | None:
    """Read one message, with its features if `whole`."""
    features = "coalesce((SELECT hashes FROM features WHERE id = messages.id), x'')"
    query = (
        f"SELECT user, identity, {_COLUMNS}, {CONTACTS}, {features if whole else 'NULL'}"
        " FROM messages WHERE user = ? AND identity = ?"
    )
    row = connection.execute(query, (user, identity)).fetchone()
    return row and _record(row)


def _record(row: tuple[Any, ...]) -> Record:
    return Record._make((*row[:-2], contacts_in(row[-2]), row[-1]))


def put(connection: sqlite3.Connection, new: Record) -> None:
    """Add a message or, without features, change it. The summaries are the caller's job."""
    user, identity, *facts, contacts, features = new
    ledger = Ledger(connection, user)
    places = ", ".join("?" * len(facts))
    if features is None:
        query = f"UPDATE messages SET ({_COLUMNS}) = ({places}) WHERE user = ? AND identity = ?"
        connection.execute(query, (*facts, user, identity))
        if contacts and (row := ledger.find(identity)):
            ledger.add_contacts(row.id, contacts)
        return
    row_id = connection.execute(
        f"INSERT INTO messages (user, identity, size, {_COLUMNS}) VALUES (?, ?, ?, {places})",
        (user, identity, len(features), *facts),
    ).lastrowid
    ledger.add_contacts(row_id or 0, contacts)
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
    for name in (*MESSAGE_TABLES, "states"):
        connection.execute(f"DELETE FROM {name}")
