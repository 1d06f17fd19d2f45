"""What we remember about accounts: how far each folder has been read, and each message's record.

Changes wait in memory until `commit`, which callers run once the model has learned from them. A
kill in between only repeats lessons. The file lives beside the model, and is in its exports.
"""

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from spamfilter.imap.decisions import DeliveryKey, Location, Record, State
from spamfilter.imap.errors import AlreadyWatchedError
from spamfilter.ownership import create_if_missing
from spamfilter.store import journal as stored
from spamfilter.store.journal import TRAIN, WATCH

__all__ = ["TRAIN", "WATCH", "Cursor", "Journal"]

_SELECT_RECORDS = "SELECT identity, trace, account, state, in_junk, origin FROM records"


class Cursor(NamedTuple):
    """How far one command has read one folder."""

    validity: int
    next_uid: int = 1
    deferred: tuple[tuple[int, float], ...] = ()
    """Lower UIDs to look at again, each with the Unix time at which to give up."""
    taught: str = ""
    """For `train`: the label that the folder was given. If that changes, it is read again."""
    backlog_end: int = 0
    """For `watch`: lower UIDs were there before its first look."""
    sheltered_end: int = 0
    """For `watch`: lower UIDs stay in the inbox, as they may be rescues that we did not see."""
    marked: tuple[tuple[int, int], ...] = ()
    """For `train`: the deferred UIDs that wait for their marks to change, each with its marks."""
    has_read_marks: bool = False
    """For `train`: some message of the account has been seen marked as read."""


class Journal:
    """One account's view of the file. With `dry_run`, nothing is written or locked."""

    def __init__(self, folder: Path, account: str, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self._folder = folder
        self._account = account
        self._cursors: dict[tuple[str, str], Cursor] = {}
        self._records: dict[bytes, dict[DeliveryKey, Record]] = {}
        self._explained = partial(stored.explained, folder)
        self._database = stored.connect(folder, create=not dry_run)

    def close(self) -> None:
        """Release the file, and drop what was not committed."""
        self._database.close()

    def restored_at(self) -> float:
        """Return the Unix time at which the model was last imported, or 0."""
        with self._explained():
            return stored.restored_at(self._database)

    def cursor(self, command: str, folder: str) -> Cursor | None:
        """Return a folder's cursor, if the command has been there."""
        if cursor := self._cursors.get((command, folder)):
            return cursor
        query = "SELECT json FROM cursors WHERE account = ? AND command = ? AND folder = ?"
        with self._explained():
            row = self._database.execute(query, (self._account, command, folder)).fetchone()
            if row is None:
                return None
            return msgspec.convert(tuple(Cursor(**json.loads(row[0]))), Cursor)

    def set_cursor(self, command: str, folder: str, cursor: Cursor) -> None:
        """Replace a folder's cursor."""
        if cursor != self.cursor(command, folder):
            self._cursors[command, folder] = cursor

    def recall(self, key: DeliveryKey) -> tuple[Record | None, frozenset[State]]:
        """Return a delivery's record, and the states of the same message's other deliveries."""
        found = self._select("identity = ?", key.identity)
        for other, record in self._records.get(key.identity, {}).items():
            found[other, self._account] = record
        own = found.pop((key, self._account), None)
        return own, frozenset(record.state for record in found.values())

    def remember(self, key: DeliveryKey, record: Record) -> None:
        """Replace a delivery's record."""
        self._records.setdefault(key.identity, {})[key] = record

    def open_moves(self) -> dict[DeliveryKey, Record]:
        """Return the committed records of moves that are not known to be complete."""
        found = self._select("account = ? AND origin IS NOT NULL", self._account)
        return {key: record for (key, _), record in found.items()}

    def commit(self) -> None:
        """Make all changes durable, or none."""
        if self.dry_run or not (self._cursors or self._records):
            return
        cursors = (
            (self._account, *name, json.dumps(_without_defaults(cursor)))
            for name, cursor in self._cursors.items()
        )
        records = (
            (*key, self._account, state.value, *(place and json.dumps(place) for place in places))
            for deliveries in self._records.values()
            for key, (state, *places) in deliveries.items()
        )
        with self._explained(), self._database:
            self._database.executemany("REPLACE INTO cursors VALUES (?, ?, ?, ?)", cursors)
            self._database.executemany("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", records)
        self._cursors, self._records = {}, {}

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until no other process is deciding about this account's mail."""
        with self._locked("turn", fcntl.LOCK_EX):
            yield

    @contextmanager
    def sole_watcher(self) -> Iterator[None]:
        """Be the account's one watcher, or raise `AlreadyWatchedError`."""
        with self._locked("watch", fcntl.LOCK_EX | fcntl.LOCK_NB):
            yield

    @contextmanager
    def _locked(self, purpose: str, mode: int) -> Iterator[None]:
        if self.dry_run:
            yield
            return
        digest = hashlib.sha256(self._account.encode()).hexdigest()[:16]
        path = self._folder / f"imap-{digest}-{purpose}.lock"
        with self._explained():
            create_if_missing(path)
            file = path.open("ab")
        with file:
            try:
                fcntl.flock(file, mode)
            except BlockingIOError:
                raise AlreadyWatchedError(
                    f"another process is watching {self._account}; stop it, or leave it to do so"
                ) from None
            yield

    def _select(self, condition: str, value: object) -> dict[tuple[DeliveryKey, str], Record]:
        with self._explained():
            rows = self._database.execute(f"{_SELECT_RECORDS} WHERE {condition}", (value,))
            return {
                (DeliveryKey(identity, trace), account): Record(
                    State(state), *(place and Location(*json.loads(place)) for place in places)
                )
                for identity, trace, account, state, *places in rows
            }


def _without_defaults(cursor: Cursor) -> dict[str, object]:
    defaults = Cursor._field_defaults
    return {name: value for name, value in cursor._asdict().items() if value != defaults.get(name)}
