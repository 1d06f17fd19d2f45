"""The ledger's queries: one row for each learned message, and one for each user's summary."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spamfilter.bayes.counts import UNIT, Weights
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store.facts import HAS_SENDERS
from spamfilter.store.records import COLUMNS, SITE, Entry, Record, State

if TYPE_CHECKING:
    from spamfilter.bayes.trainer import Weighing

HASH_TYPE = "<u4"
MESSAGE_TABLES = ("messages", "features", "contacts")
TABLE_NOTE = "table"
"""Names the scoring table's file."""

CONTACTS = "(SELECT group_concat(contact) FROM contacts WHERE id = messages.id)"
"""A column of a query on `messages`, which `contacts_in` reads."""

_IS_SENT = "EXISTS (SELECT 1 FROM contacts WHERE id = messages.id)"
_ROW = (
    f"id, label, inferred, tokenizer_version, {CONTACTS}, size, error,"
    " header_in_table OR content_in_table, header_weight, content_weight"
)
_INSERT = (
    f"INSERT INTO messages (user, identity, size, {', '.join(COLUMNS)})"
    f" VALUES (?, ?, ?{', ?' * len(COLUMNS)})"
)
_MAX_PARAMETERS = 900
_KEPT = "FROM messages WHERE user = ? AND label = ? AND size"
_AHEAD = "header_weight != header_in_table OR content_weight != content_in_table"


class Row(NamedTuple):
    """A learned message as this host's ledger has it, without its features."""

    id: int
    entry: Entry
    size: int
    """Bytes of its features, and 0 once they are pruned."""
    error: int | None
    is_in_table: bool
    """The table's file holds weight of it, which need not be its weight now."""
    weights: Weights

    @property
    def is_waiting(self) -> bool:
        """It has not been weighed yet."""
        return self.error is None

    @property
    def is_weightless(self) -> bool:
        """It has been weighed, and has neither weight nor an error that was taken for a slip."""
        return self.error == 0 and not any(self.weights)


class Weighted(NamedTuple):
    """What one message adds to the counts."""

    id: int
    label: Label
    weights: Weights


class DamagedLedgerError(sqlite3.DatabaseError):
    """SQLite read a row that cannot be ours."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class Ledger:
    """Reads and writes one user's rows. Keeping them consistent is the caller's job."""

    def __init__(self, connection: sqlite3.Connection, user: bytes = SITE) -> None:
        self.connection = connection
        self.user = user
        self._run = connection.execute

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """See one version of the ledger. Only writers wait, and only for each other."""
        self._run("BEGIN IMMEDIATE" if writing else "BEGIN")
        with self.connection:
            yield

    def note(self, name: str) -> str:
        """Read a fact about this folder, or the empty string."""
        row = self._run("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def set_note(self, name: str, value: str) -> None:
        """Write a fact about this folder."""
        self._run("REPLACE INTO notes VALUES (?, ?)", (name, value))

    def glance(self) -> tuple[str | None, str | None, bool, bool]:
        """Read the site's summary, the table's name, and whether a layer and any list exist."""
        summary, table, has_layer, has_senders = self._run(
            "SELECT (SELECT json FROM states WHERE user = x''),"
            " (SELECT value FROM notes WHERE name = ?),"
            f" EXISTS (SELECT 1 FROM states WHERE user = ? AND user != x''), {HAS_SENDERS}",
            (TABLE_NOTE, self.user),
        ).fetchone()
        return summary, table, bool(has_layer), bool(has_senders)

    def state(self) -> State:
        """Read the summary."""
        row = self._run("SELECT json FROM states WHERE user = ?", (self.user,)).fetchone()
        if row is None:
            return State()
        try:
            stored = json.loads(row[0])
            for name in ("messages", "waiting", "pruned"):
                stored[name] = {label: int(stored[name][label]) for label in Label}
            return State(**stored)
        except (ValueError, LookupError, TypeError) as error:
            raise DamagedLedgerError("its summary is unreadable") from error

    def layer(self) -> bytes:
        """Read the counts of a user's layer."""
        row = self._run("SELECT layer FROM states WHERE user = ?", (self.user,)).fetchone()
        return bytes(row[0]) if row else b""

    def layer_bytes(self) -> int:
        """Return the size of those counts, without reading them."""
        row = self._run("SELECT length(layer) FROM states WHERE user = ?", (self.user,)).fetchone()
        return int(row[0]) if row else 0

    def last_learned_at(self) -> int | None:
        """Return the Unix time of the latest lesson. A pruned one is dated by its pruning."""
        query = "SELECT max(learned_at) FROM messages WHERE user = ? AND size"
        latest: int | None = self._run(query, (self.user,)).fetchone()[0]
        return max(latest or 0, self.state().pruned_at or 0) or None

    def save_state(self, state: State, layer: bytes = b"") -> None:
        """Write the summary."""
        self.put_summary(
            (json.dumps({f.name: getattr(state, f.name) for f in fields(state)}), layer)
        )

    def summary(self) -> tuple[str, bytes] | None:
        """Read the state and the layer as they are stored."""
        row = self._run("SELECT json, layer FROM states WHERE user = ?", (self.user,)).fetchone()
        return (row[0], row[1]) if row else None

    def put_summary(self, summary: tuple[str, bytes] | None) -> None:
        """Write them as they are stored, or remove them."""
        self._run("DELETE FROM states WHERE user = ?", (self.user,))
        if summary:
            self._run("INSERT INTO states VALUES (?, ?, ?)", (self.user, *summary))

    def tallied(self, state: State) -> State:
        """Return the summary with its sums taken afresh from the rows."""
        messages, waiting, pruned = (dict.fromkeys(Label, 0) for _ in range(3))
        size = weight = sent = 0
        for label, *sums, class_size, class_weight, class_sent in self._run(
            "SELECT label, count(*), sum(error IS NULL), sum(NOT size), sum(size),"
            f" sum(header_weight + content_weight), sum({_IS_SENT})"
            " FROM messages WHERE user = ? GROUP BY label",
            (self.user,),
        ):
            messages[label], waiting[label], pruned[label] = sums
            size, weight, sent = size + class_size, weight + class_weight, sent + class_sent
        return replace(
            state,
            messages=messages,
            waiting=waiting,
            pruned=pruned,
            sent=sent,
            feature_bytes=size,
            weight=weight,
        )

    def users(self) -> list[bytes]:
        """List all who have a summary, the site first."""
        return [user for (user,) in self._run("SELECT user FROM states ORDER BY user")]

    def find(self, identity: bytes) -> Row | None:
        """Look a message up."""
        query = f"SELECT {_ROW} FROM messages WHERE user = ? AND identity = ?"
        row = self._run(query, (self.user, identity)).fetchone()
        return row and _row(row)

    def find_all(self, identities: Sequence[bytes]) -> dict[bytes, Row]:
        """Look up many, and return those that are known."""
        found: dict[bytes, Row] = {}
        for start in range(0, len(identities), _MAX_PARAMETERS):
            some = identities[start : start + _MAX_PARAMETERS]
            among = f"identity IN ({','.join('?' * len(some))})"
            query = f"SELECT identity, {_ROW} FROM messages WHERE user = ? AND {among}"
            found |= {row[0]: _row(row[1:]) for row in self._run(query, (self.user, *some))}
        return found

    def identity_of(self, row_id: int) -> bytes:
        """Return a message's identity."""
        [(identity,)] = self._run("SELECT identity FROM messages WHERE id = ?", (row_id,))
        return bytes(identity)

    def given(self) -> list[tuple[bytes, int]]:
        """List the identity and id of each message that has features, and no inferred label."""
        query = "SELECT identity, id FROM messages WHERE user = ? AND size AND NOT inferred"
        return self._run(query, (self.user,)).fetchall()

    def has_contacts(self) -> bool:
        """Tell whether anyone's sent mail has been learned."""
        query = "SELECT 1 FROM contacts CROSS JOIN messages USING (id) LIMIT 1"
        return self._run(query).fetchone() is not None

    def known_contacts(self, contacts: Sequence[int]) -> set[int]:
        """Return those of these contacts that a sent message of this user or of the site has."""
        query = (
            f"SELECT column1 FROM (VALUES {','.join(['(?)'] * len(contacts))}) WHERE EXISTS ("
            " SELECT 1 FROM contacts CROSS JOIN messages USING (id)"
            " WHERE contact = column1 AND +user IN (?, x''))"
        )
        return {contact for (contact,) in self._run(query, (*contacts, self.user))}

    def add_contacts(self, row_id: int, contacts: Iterable[int]) -> None:
        """Record more of a message's contacts."""
        for contact in contacts:
            self._run("INSERT OR IGNORE INTO contacts VALUES (?, ?)", (row_id, contact))

    def insert(self, record: Record, sketch: bytes) -> int:
        """Add a message, and return its id. One without features is pruned, and needs no sketch."""
        user, identity, *values, features, contacts = record
        row_id = self._run(_INSERT, (user, identity, len(features or b""), *values)).lastrowid or 0
        self.add_contacts(row_id, contacts)
        if features:
            self._run("INSERT INTO features VALUES (?, ?, ?)", (row_id, sketch, features))
        return row_id

    def insert_new(self, identity: bytes, entry: Entry, features: Features, sketch: bytes) -> int:
        """Add a message learned just now: waiting for weights or, without features, pruned."""
        label, inferred, version, contacts = entry
        hashes = features.astype(HASH_TYPE, copy=False).tobytes()
        facts = (label, inferred, version, int(time.time()), None if hashes else 0, 0, 0)
        return self.insert(Record(self.user, identity, *facts, hashes, list(contacts)), sketch)

    def amend(self, row_id: int, entry: Entry) -> None:
        """Record that the user gave the label that had been inferred, or sent the message."""
        self._run("UPDATE messages SET inferred = ? WHERE id = ?", (entry.inferred, row_id))
        self.add_contacts(row_id, entry.contacts)

    def delete(self, row_id: int) -> None:
        """Remove a message."""
        for table in MESSAGE_TABLES:
            self._run(f"DELETE FROM {table} WHERE id = ?", (row_id,))

    def delete_user(self) -> None:
        """Remove all messages, and the summary."""
        rows = self._run("SELECT id FROM messages WHERE user = ?", (self.user,)).fetchall()
        for (row_id,) in rows:
            self.delete(row_id)
        self.put_summary(None)

    def prune(self, row_id: int) -> None:
        """Keep only that a message was learned, and as what. A sweep deletes its features."""
        self._run("INSERT INTO discarded SELECT id, size FROM messages WHERE id = ?", (row_id,))
        self._run(
            "UPDATE messages SET size = 0, error = 0, header_weight = 0, content_weight = 0,"
            " header_in_table = 0, content_in_table = 0 WHERE id = ?",
            (row_id,),
        )

    def features(self, row_id: int) -> Features:
        """Read a message's features."""
        row = self._run("SELECT hashes FROM features WHERE id = ?", (row_id,)).fetchone()
        try:
            return np.frombuffer(row[0], HASH_TYPE)
        except (TypeError, ValueError) as error:
            raise DamagedLedgerError("a message's features are unreadable") from error

    def has_features(self, row_id: int) -> bool:
        """Tell whether a message has been neither deleted nor pruned."""
        query = "SELECT 1 FROM messages WHERE id = ? AND size"
        return self._run(query, (row_id,)).fetchone() is not None

    def sketches(self, label: Label, limit: int, *, only_errors: bool) -> list[tuple[int, bytes]]:
        """Read the ids and sketches of a class's greatest errors, and then of its latest."""
        return self._run(
            f"SELECT id, sketch FROM (SELECT id {_KEPT} AND error >= ?"
            " ORDER BY error DESC, learned_at DESC, identity LIMIT ?)"
            " CROSS JOIN features USING (id)",
            (self.user, label, int(only_errors), limit),
        ).fetchall()

    def fair_sample(self, label: Label, count: int) -> Iterator[tuple[Features, Weights]]:
        """Read the first messages of a class by identity, which pruning spares, with weights."""
        query = f"SELECT id, header_weight, content_weight {_KEPT} ORDER BY identity LIMIT ?"
        for row_id, *weights in self._run(query, (self.user, label, count)).fetchall():
            yield self.features(row_id), Weights(*weights)

    def shuffled(self, label: Label) -> list[int]:
        """List a class by identity: an order that no interface and no date has a say in."""
        return self._ids(label, "ORDER BY identity")

    def waiting(self, label: Label) -> list[int]:
        """List, in the same order, the messages of a class that wait for their weights."""
        return self._ids(label, "AND error IS NULL ORDER BY +identity")

    def sample(self, label: Label, count: int) -> list[int]:
        """List the first weighed messages in the same order."""
        return self._ids(label, "AND +error IS NOT NULL ORDER BY identity LIMIT ?", count)

    def hardest(self, label: Label, count: int) -> list[int]:
        """List the messages of a class with the greatest errors."""
        return self._ids(label, "AND error > 0 ORDER BY error DESC, identity LIMIT ?", count)

    def lightest_first(self, label: Label) -> list[Row]:
        """List a class in the order of pruning. An error taken for a slip counts as weight."""
        order = "ORDER BY error IS NULL, header_weight + content_weight + 2 * error, identity DESC"
        return [
            _row(row) for row in self._run(f"SELECT {_ROW} {_KEPT} {order}", (self.user, label))
        ]

    def oldest_pruned(self, count: int) -> list[Row]:
        """List the pruned messages that were learned first: inferred, given, and then sent ones."""
        rows = self._run(
            f"SELECT {_ROW} FROM messages WHERE user = ? AND NOT size"
            f" ORDER BY {_IS_SENT}, inferred DESC, learned_at, identity LIMIT ?",
            (self.user, count),
        )
        return [_row(row) for row in rows]

    def added_after(self, row_id: int) -> list[tuple[int, Label]]:
        """List the messages with features that were recorded after this one, in order."""
        query = "SELECT id, label FROM messages WHERE id > ? AND +user = ? AND +size ORDER BY id"
        return [(later, Label(label)) for later, label in self._run(query, (row_id, self.user))]

    def add_weighings(self, weighings: Iterable[tuple[int, "Weighing"]]) -> None:
        """Add to these messages' weights, and note their errors."""
        self.connection.executemany(
            "UPDATE messages SET error = ?, header_weight = header_weight + ?,"
            " content_weight = content_weight + ? WHERE id = ?",
            ((round(error * UNIT), *weights, row_id) for row_id, (error, weights) in weighings),
        )

    def replace_weighings(self, weighings: Mapping[int, "Weighing"], last_id: int) -> None:
        """Give these messages these weights and others none. Those after `last_id` wait again."""
        self._run(
            "UPDATE messages SET header_weight = 0, content_weight = 0,"
            " error = CASE WHEN id <= ?2 THEN 0 END WHERE user = ?1 AND size"
            " AND (id > ?2 OR error IS NOT 0 OR header_weight OR content_weight)",
            (self.user, last_id),
        )
        self.add_weighings(weighings.items())

    def weighted(self) -> list[Weighted]:
        """List all weights. Only the site's messages have any."""
        return self._weights("header_weight", "content_weight", "header OR content")

    def in_table(self) -> list[Weighted]:
        """List the weights that the scoring table's file holds."""
        return self._weights("header_in_table", "content_in_table", "header OR content")

    def ahead_of_table(self) -> list[Weighted]:
        """List the weights added since that file was written."""
        return self._weights(
            "header_weight - header_in_table", "content_weight - content_in_table", _AHEAD
        )

    def mark_table_written(self) -> None:
        """Record that a new file holds all weights."""
        self._run(
            "UPDATE messages SET header_in_table = header_weight,"
            f" content_in_table = content_weight WHERE {_AHEAD}"
        )

    def _ids(self, label: Label, clauses: str, *values: int) -> list[int]:
        rows = self._run(f"SELECT id {_KEPT} {clauses}", (self.user, label, *values))
        return [row_id for (row_id,) in rows]

    def _weights(self, header: str, content: str, condition: str) -> list[Weighted]:
        rows = self._run(
            f"SELECT id, label, {header} AS header, {content} AS content"
            f" FROM messages WHERE {condition}"
        )
        return [Weighted(row_id, Label(label), Weights(*pair)) for row_id, label, *pair in rows]


def contacts_in(column: str | None) -> list[int]:
    """Read the value of the `CONTACTS` column, in ascending order."""
    return sorted(map(int, column.split(","))) if column else []


def _row(values: Sequence[Any]) -> Row:
    row_id, label, inferred, version, contacts, size, error, in_table, *weights = values
    entry = Entry(Label(label), bool(inferred), version, frozenset(contacts_in(contacts)))
    return Row(row_id, entry, size, error, bool(in_table), Weights(*weights))
