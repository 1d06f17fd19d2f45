"""Whole rows, out of one ledger and into another: for backups, and for other hosts."""

import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy as np

from spamfilter.bayes.copies import sketch
from spamfilter.store.facts import HAS_SENDERS
from spamfilter.store.ledger import CONTACTS, HASH_TYPE, MESSAGE_TABLES, Ledger, contacts_in
from spamfilter.store.records import COLUMNS, Record

_COLUMNS = ", ".join(COLUMNS)
_FEATURES = "coalesce((SELECT hashes FROM features WHERE id = messages.id AND size), x'')"


def records(connection: sqlite3.Connection) -> Iterator[Record]:
    """Yield every message, in an order that is the same on every host."""
    query = (
        f"SELECT user, identity, {_COLUMNS}, {_FEATURES}, {CONTACTS}"
        " FROM messages ORDER BY user, identity"
    )
    return map(_record, connection.execute(query))


def record(
    connection: sqlite3.Connection, user: bytes, identity: bytes, *, whole: bool
) -> Record | None:
    """Read one message, with its features if `whole`."""
    query = (
        f"SELECT user, identity, {_COLUMNS}, {_FEATURES if whole else 'NULL'}, {CONTACTS}"
        " FROM messages WHERE user = ? AND identity = ?"
    )
    row = connection.execute(query, (user, identity)).fetchone()
    return row and _record(row)


def _record(row: tuple[Any, ...]) -> Record:
    return Record._make((*row[:-1], contacts_in(row[-1])))


def put(connection: sqlite3.Connection, new: Record) -> None:
    """Add a message or, without features, change it. The summaries are the caller's job."""
    user, identity, *values, features, contacts = new
    ledger = Ledger(connection, user)
    if features is not None:
        ledger.insert(new, features and sketch(np.frombuffer(features, HASH_TYPE)))
        return
    places = ", ".join("?" * len(values))
    query = f"UPDATE messages SET ({_COLUMNS}) = ({places}) WHERE user = ? AND identity = ?"
    connection.execute(query, (*values, user, identity))
    if contacts and (row := ledger.find(identity)):
        ledger.add_contacts(row.id, contacts)


def drop(connection: sqlite3.Connection, user: bytes, identity: bytes) -> bool:
    """Remove a message if it is there, and tell whether the table's file holds its weight."""
    ledger = Ledger(connection, user)
    if row := ledger.find(identity):
        ledger.delete(row.id)
    return row is not None and row.is_in_table


def is_empty(connection: sqlite3.Connection) -> bool:
    """Tell whether there is no message and no entry of a list."""
    query = f"SELECT EXISTS (SELECT 1 FROM messages) OR {HAS_SENDERS}"
    return not connection.execute(query).fetchone()[0]


def clear(connection: sqlite3.Connection) -> None:
    """Remove all messages, summaries and facts."""
    for name in (*MESSAGE_TABLES, "states", "facts"):
        connection.execute(f"DELETE FROM {name}")
