"""A model's folder: its ledger's connection, its transactions and its locks."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from spamfilter.errors import ModelBusyError, ModelError
from spamfilter.store import database, revision, sweeping, table, wal
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import SITE

EMPTYING_SECONDS, ERASING_SECONDS = 0.02, 5
"""How long a commit waits for the readers of the write-ahead log, and how long forgetting does.
After that the log is left to the next commit or `sync`, or to the last process that closes it."""
STEP_SECONDS = 2
"""How long a step of long work waits for them, as the next step would make the log longer."""


class Folder:
    """Opens the ledger when there is one. Only `writing` creates it."""

    def __init__(
        self, path: str | os.PathLike[str], wait_seconds: float = database.BUSY_TIMEOUT_SECONDS
    ) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        self.name = str(self.path)
        """The model's location as it may be shown."""
        self._file = database.LedgerFile(self.path, wait_seconds)
        self.exists()  # a broken model fails here, not at its first use

    def exists(self) -> bool:
        """Tell whether training has created the model."""
        with database.explained(self.path, "open"):
            return self._file.connection() is not None

    def close(self) -> None:
        """Release the ledger. The next use opens it again."""
        self._file.close()

    def sync(self) -> None:
        """Catch up with other hosts, of which a folder of its own has none, and with the log."""
        with suppress(OSError, sqlite3.DatabaseError):  # reading does not depend on it
            self._file.empty_log(0)

    def version(self, user: bytes) -> object:
        """Return what differs after any commit, and from the site's for a user with a layer."""
        with database.explained(self.path, "read"):
            connection = self._file.connection()
            return connection and table.version(self.path, Ledger(connection, user))

    def find_all(self, user: bytes, identities: Sequence[bytes]) -> dict[bytes, Row]:
        """Tell how those of these messages were taught that are known."""
        with self.reading(user) as ledger:
            return ledger.find_all(identities) if ledger else {}

    @contextmanager
    def reading(self, user: bytes = SITE) -> Iterator[Ledger | None]:
        """See one version of the ledger, without waiting for anyone."""
        with database.explained(self.path, "read"):
            if connection := self._file.connection():
                ledger = Ledger(connection, user)
                with ledger.transaction(writing=False):
                    yield ledger
            else:
                yield None

    @contextmanager
    def writing(
        self, user: bytes = SITE, *, is_last: bool = True, erase: bool = False
    ) -> Iterator[Ledger]:
        """Change the ledger durably. With `erase`, no file keeps a copy of what was deleted.

        Unless it `is_last` of its run, free pages are kept for the next transaction to fill.
        """
        with database.explained(self.path, "write"):
            self._file.thaw()
            if not self._file.connection():
                _create(self.path)
            if not (connection := self._file.connection()):
                raise ModelError(f"the model in {self.path} vanished as it was created; try again")
            connection.execute("PRAGMA cache_size = -4000")  # kB: the indexes of a full model
            ledger = Ledger(connection, user)
            with self._transaction(ledger):
                revision.advance(ledger)
                database.upgrade(connection)
                yield ledger
            if table.leftovers(self.path, ledger):
                with ledger.transaction(writing=True):
                    table.delete(table.leftovers(self.path, ledger))
            if erase:
                self._file.empty_log(ERASING_SECONDS)
            with suppress(sqlite3.OperationalError, ModelBusyError):  # it is durable in the log
                if self._file.empty_log(EMPTYING_SECONDS if is_last else STEP_SECONDS):
                    self._sweep(shrink=is_last)

    @contextmanager
    def _transaction(self, ledger: Ledger) -> Iterator[None]:
        with ledger.transaction(writing=True), self._file.unreplaced():
            wal.mark(ledger, self._file.path)
            yield

    def _sweep(self, *, shrink: bool) -> None:
        """Sweep until all is done, or until a slow reader keeps the log from being emptied."""
        while (connection := self._file.connection()) and sweeping.is_due(
            connection, shrink=shrink
        ):
            with self._transaction(Ledger(connection)):
                sweeping.step(connection)
            if not self._file.empty_log(STEP_SECONDS):
                return

    @contextmanager
    def refitting(self, *, wait: bool) -> Iterator[bool]:
        """Take the turn to refit, and tell whether we have it. It ends with its process."""
        with database.explained(self.path, "lock"):
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                yield _lock(descriptor, wait=wait)
            finally:
                os.close(descriptor)


def _create(path: Path) -> None:
    from spamfilter.store import creation  # noqa: PLC0415 - hooks need not load it

    with suppress(creation.AlreadyCreatedError), creation.creating(path):
        pass


def _lock(descriptor: int, *, wait: bool) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
