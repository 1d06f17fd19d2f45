"""A model's folder: its ledger's connection, its transactions and its locks."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spamfilter.errors import ModelError
from spamfilter.store import database, table
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import SITE


class Folder:
    """Opens the ledger when there is one. Only `writing` creates it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        self.name = str(self.path)
        """The model's location as it may be shown."""
        self._file = database.LedgerFile(self.path)
        self.exists()  # a broken model fails here, not at its first use

    def exists(self) -> bool:
        """Tell whether training has created the model."""
        with database.explained(self.path, "open"):
            return self._file.connection() is not None

    def close(self) -> None:
        """Release the ledger. The next use opens it again."""
        self._file.close()

    def sync(self) -> None:
        """Fetch what other hosts have learned. A folder of its own has none."""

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
    def writing(self, user: bytes = SITE, *, erase: bool = False) -> Iterator[Ledger]:
        """Change the ledger durably. With `erase`, no file keeps a copy of what was deleted."""
        with database.explained(self.path, "write"):
            self._file.thaw()
            if not self._file.connection():
                database.create(self.path)
            if not (connection := self._file.connection()):
                raise ModelError(f"the model in {self.path} vanished as it was created; try again")
            connection.execute("PRAGMA cache_size = -4000")  # kB: the indexes of a full model
            ledger = Ledger(connection, user)
            with ledger.transaction(writing=True):
                database.upgrade(connection)
                yield ledger
            if table.leftovers(self.path, ledger):
                with ledger.transaction(writing=True):
                    for path in table.leftovers(self.path, ledger):
                        path.unlink(missing_ok=True)
            database.empty_log(connection, self.path, surely=erase)

    @contextmanager
    def refitting(self, *, wait: bool) -> Iterator[bool]:
        """Take the turn to refit, and tell whether we have it. It ends with its process."""
        with database.explained(self.path, "lock"):
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                yield _lock(descriptor, wait=wait)
            finally:
                os.close(descriptor)


def _lock(descriptor: int, *, wait: bool) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
