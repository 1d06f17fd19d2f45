"""The ledger's queries: one row for each learned message, and one for the summary."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store.records import Entry, State

_HASH_TYPE = "<u4"


class Row(NamedTuple):
    """A learned message."""

    id: int
    entry: Entry
    weight: int


class DamagedLedgerError(sqlite3.DatabaseError):
    """SQLite read a row that cannot be ours."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class Ledger:
    """Reads and writes rows. Keeping them consistent is the caller's job."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute
        self._run("PRAGMA synchronous = FULL")
        # Text can be rebuilt from n-gram hashes, so what is forgotten is overwritten.
        self._run("PRAGMA secure_delete = ON")

    def close(self) -> None:
        """Release the database."""
        self._connection.close()

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """See one version of the ledger. Only writers wait, and only for each other."""
        self._run("BEGIN IMMEDIATE" if writing else "BEGIN")
        with self._connection:
            yield

    def version(self) -> int:
        """Return a number that changes when another connection commits."""
        return int(self._run("PRAGMA data_version").fetchone()[0])

    def erase_log(self) -> None:
        """Empty the write-ahead log, which holds old copies of deleted rows."""
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def size_bytes(self) -> int:
        """Return the size of the database."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._run(query).fetchone()[0])

    def state(self) -> State:
        """Read the summary."""
        row = self._run("SELECT json FROM state").fetchone()
        if row is None:
            return State()
        try:
            stored = json.loads(row[0])
            for name in ("messages", "fitted", "totals"):
                stored[name] = {label: int(stored[name][label]) for label in Label}
            return State(**stored | {"calibration": Calibration(*stored["calibration"])})
        except (ValueError, LookupError, TypeError) as error:
            raise DamagedLedgerError("its summary is unreadable") from error

    def save_state(self, state: State) -> None:
        """Write the summary."""
        self._run("REPLACE INTO state VALUES (1, ?)", (json.dumps(asdict(state)),))

    def find(self, identity: bytes) -> Row | None:
        """Look a message up."""
        row = self._run(
            "SELECT id, label, inferred, tokenizer_version, weight"
            " FROM messages WHERE identity = ?",
            (identity,),
        ).fetchone()
        return row and Row(row[0], Entry(Label(row[1]), bool(row[2]), row[3]), row[4] or 0)

    def insert(self, identity: bytes, entry: Entry, features: Features, sketch: bytes) -> None:
        """Record a message, not yet weighed."""
        row_id = self._run(
            "INSERT INTO messages (identity, label, inferred, tokenizer_version, learned_at,"
            " sketch) VALUES (?, ?, ?, ?, ?, ?)",
            (
                identity,
                entry.label.value,
                entry.inferred,
                entry.tokenizer_version,
                int(time.time()),
                sketch,
            ),
        ).lastrowid
        hashes = features.astype(_HASH_TYPE, copy=False).tobytes()
        self._run("INSERT INTO features VALUES (?, ?)", (row_id, hashes))

    def confirm(self, row_id: int) -> None:
        """Record that the user gave the label that had been inferred."""
        self._run("UPDATE messages SET inferred = 0 WHERE id = ?", (row_id,))

    def delete(self, row_id: int) -> None:
        """Remove a message."""
        self._run("DELETE FROM messages WHERE id = ?", (row_id,))
        self._run("DELETE FROM features WHERE id = ?", (row_id,))

    def features(self, row_id: int) -> Features:
        """Read a message's features."""
        row = self._run("SELECT hashes FROM features WHERE id = ?", (row_id,)).fetchone()
        try:
            return np.frombuffer(row[0], _HASH_TYPE)
        except (TypeError, ValueError) as error:
            raise DamagedLedgerError("a message's features are unreadable") from error

    def sketches(self, label: Label, limit: int) -> bytes:
        """Read the sketches of a class's heaviest and then latest messages, end to end."""
        rows = self._run(
            "SELECT sketch FROM messages WHERE label = ? ORDER BY weight DESC, id DESC LIMIT ?",
            (label.value, limit),
        )
        return b"".join(sketch for (sketch,) in rows)

    def shuffled(self, label: Label) -> list[int]:
        """List a class by identity: an order that no interface and no date has a say in."""
        rows = self._run(
            "SELECT id FROM messages WHERE label = ? ORDER BY identity", (label.value,)
        )
        return [row_id for (row_id,) in rows]

    def added_after(self, row_id: int) -> list[tuple[int, Label]]:
        """List the messages recorded after this one, in order."""
        rows = self._run("SELECT id, label FROM messages WHERE id > ? ORDER BY id", (row_id,))
        return [(later_id, Label(label)) for later_id, label in rows]

    def unweighed(self, label: Label) -> list[int]:
        """List, in the same order, the messages of a class that wait for a weight."""
        rows = self._run(
            "SELECT id FROM messages INDEXED BY by_weight"
            " WHERE label = ? AND weight IS NULL ORDER BY identity",
            (label.value,),
        )
        return [row_id for (row_id,) in rows]

    def set_weight(self, row_id: int, weight: int) -> None:
        """Give a waiting message its weight."""
        self._run("UPDATE messages SET weight = ? WHERE id = ?", (weight, row_id))

    def replace_weights(self, weights: Mapping[int, int]) -> None:
        """Give these messages these weights, and all others none."""
        self._run("UPDATE messages SET weight = 0 WHERE weight IS NOT 0")
        self._connection.executemany(
            "UPDATE messages SET weight = ?2 WHERE id = ?1", weights.items()
        )

    def in_table(self) -> list[tuple[int, Label, int]]:
        """List the weights that the scoring table's file holds, as (id, label, weight)."""
        return self._weights("table_weight FROM messages WHERE table_weight != 0")

    def ahead_of_table(self) -> list[tuple[int, Label, int]]:
        """List the weights added since that file was written."""
        return self._weights("weight - table_weight FROM messages WHERE weight != table_weight")

    def mark_table_written(self) -> None:
        """Record that a new file holds all weights."""
        self._run("UPDATE messages SET table_weight = weight WHERE weight != table_weight")

    def _weights(self, selection: str) -> list[tuple[int, Label, int]]:
        rows = self._run(f"SELECT id, label, {selection}")
        return [(row_id, Label(label), weight) for row_id, label, weight in rows]
