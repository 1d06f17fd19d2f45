"""Open the ledger's SQLite file, and turn its failures into errors that name a remedy."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spamfilter.errors import ModelBusyError, ModelError, ModelFormatError, cause_of
from spamfilter.store import facts, wal
from spamfilter.store.records import COLUMNS

LEDGER_NAME = "ledger.sqlite3"
FORMAT_VERSION = 2
"""Kept in SQLite's `user_version`."""
APPLICATION_ID = int.from_bytes(b"spmf")
BUSY_TIMEOUT_SECONDS = 600
"""How long one trainer waits for another; a refit of a full model takes seconds."""

_TABLES_OF_FORMAT_2 = (
    "contacts (id INTEGER, contact INTEGER, PRIMARY KEY (id, contact)) WITHOUT ROWID",
    facts.TABLE,
    # Pruned messages whose features are still to be overwritten: see `sweeping`.
    "discarded (id INTEGER PRIMARY KEY, size INTEGER NOT NULL)",
)
_ADDED_IN_FORMAT_2 = (
    *(f"CREATE TABLE IF NOT EXISTS main.{table}" for table in _TABLES_OF_FORMAT_2),
    "CREATE INDEX IF NOT EXISTS main.by_contact ON contacts (contact)",
    f"CREATE INDEX IF NOT EXISTS main.{facts.BY_TOPIC}",
    "CREATE INDEX IF NOT EXISTS main.by_time ON messages (user, learned_at) WHERE size",
    "PRAGMA user_version = 2",
)
# SQLite looks in an attached database last, so this serves only until a writer upgrades the file.
_STAND_IN_FOR_FORMAT_1 = "ATTACH ':memory:' AS stand_in;" + "".join(
    f"CREATE TABLE stand_in.{table};" for table in _TABLES_OF_FORMAT_2
)
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so readers can follow by it
    user BLOB NOT NULL,                   -- empty for the site's model
    identity BLOB NOT NULL,
    {", ".join(f"{name} {column.sqlite}" for name, column in COLUMNS.items())},
    size INTEGER NOT NULL,                -- bytes of its features; 0 once they are pruned
    header_in_table INTEGER NOT NULL DEFAULT 0, -- the weights that the scoring table's file holds
    content_in_table INTEGER NOT NULL DEFAULT 0,
    UNIQUE (user, identity)
);
-- Apart, so that changing a weight does not rewrite kilobytes.
CREATE TABLE features (id INTEGER PRIMARY KEY, sketch BLOB NOT NULL, hashes BLOB NOT NULL);
CREATE TABLE states (user BLOB PRIMARY KEY, json TEXT NOT NULL, layer BLOB NOT NULL);
-- What is true of this folder alone, and is neither exported nor shared.
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE INDEX kept ON messages (user, label, identity) WHERE size;
CREATE INDEX by_error ON messages (user, label, error, learned_at) WHERE size;
CREATE INDEX ahead_of_table ON messages (id)
    WHERE header_weight != header_in_table OR content_weight != content_in_table;
{";".join(_ADDED_IN_FORMAT_2)};
COMMIT;
"""
_SESSION = """
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON; -- text can be rebuilt from n-gram hashes
PRAGMA wal_autocheckpoint = 0; -- each writer empties the log itself
PRAGMA cache_size = -256; -- kB. A hook reads each page once, and fresh memory is slow.
"""


def damaged(folder: Path, cause: object) -> ModelFormatError:
    """Describe a model that cannot be understood."""
    return ModelFormatError(
        f"the model in {folder} is damaged ({cause}); "
        "move the folder away, and then import a backup or train again"
    )


@contextmanager
def explained(folder: Path, action: str) -> Iterator[None]:
    """Raise a `ModelError` for any failure of the disk or the database."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        if wal.is_damage(error):
            raise damaged(folder, error) from error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise ModelBusyError(
                f"another process is holding the model in {folder}; try again when it has finished"
            ) from error
        raise ModelError(
            f"cannot {action} the model in {folder} ({cause_of(error)}); "
            "check that it is a folder, its permissions and the free space, or name another --model"
        ) from error


class LedgerFile:
    """A connection that follows its file, also when that is replaced or only readable."""

    def __init__(self, folder: Path, wait_seconds: float) -> None:
        self.path = folder / LEDGER_NAME
        self._folder = folder
        self._wait_seconds = wait_seconds
        self._connection: sqlite3.Connection | None = None
        self._is_frozen = False
        self._opened_as: tuple[int, ...] = ()
        self._side_files = (0, 0)

    def connection(self) -> sqlite3.Connection | None:
        """Connect, or return None if nothing has been learned here. Creates no model.

        SQLite does not notice a backup that is copied over its file. So each change that another
        process makes to the file gets a new connection.
        """
        try:
            if self._connection is None or self._is_outdated(self._connection):
                self._open()
        except FileNotFoundError:
            self._disconnect()
        return self._connection

    @property
    def _is_writable(self) -> bool:
        """We have the rights to change the file."""
        return os.access(self._folder, os.W_OK) and os.access(self.path, os.W_OK)

    def thaw(self) -> None:
        """Try again for a connection that can write, as there may be room or rights by now."""
        if self._is_frozen:
            self._disconnect()

    def close(self) -> None:
        """Release the file."""
        # Closing applies the log, which must not happen to a file that has just been replaced.
        with suppress(OSError, sqlite3.DatabaseError, ModelError):
            if self._connection and wal.size_bytes(self.path) > 0:
                self.connection()
        self._disconnect()

    @contextmanager
    def unreplaced(self) -> Iterator[None]:
        """Fail a write transaction if its file is deleted or replaced before the block ends."""
        # Only a checkpoint may write to the file, and an empty log has none to come.
        is_settled = wal.size_bytes(self.path) <= 0

        def identity() -> tuple[int, int] | None:
            with suppress(FileNotFoundError):
                found = os.stat(self.path)
                return found.st_ino, found.st_mtime_ns if is_settled else 0
            return None

        before = identity()
        yield
        if not before or before[0] != self._opened_as[0] or identity() != before:
            raise ModelBusyError(
                f"the model in {self._folder} was replaced or deleted during training; train again"
            )

    def empty_log(self, wait_seconds: float) -> bool:
        """Move the write-ahead log into the file, and tell whether the file is the whole ledger."""
        connection = self.connection() if wal.size_bytes(self.path) > 0 else None
        if connection and not self._is_frozen:
            wal.empty(connection, wait_seconds)
            with suppress(FileNotFoundError):  # our own change needs no new connection
                self._opened_as = self._opened_as[:1] + self._signature()[1:]
        return wal.size_bytes(self.path) <= 0

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _is_outdated(self, connection: sqlite3.Connection) -> bool:
        found = self._signature(), wal.side_files(self.path)
        return found != (self._opened_as, self._side_files) and not connection.in_transaction

    def _signature(self) -> tuple[int, ...]:
        return (*wal.signature(self.path), self._is_frozen and wal.size_bytes(self.path))

    def _open(self) -> None:
        inode, size, _ = wal.signature(self.path)
        if not size:  # perhaps a copy has just begun, and SQLite would delete the log that we share
            raise damaged(self._folder, f"{LEDGER_NAME} is empty")
        if self._opened_as[:1] != (inode,) or self._side_files != wal.side_files(self.path):
            self._disconnect()  # first, as a process's connections share their index and its locks
        try:
            self._open_as(is_frozen=self._must_do_without_log())
        except sqlite3.OperationalError as error:
            # A full disk has no room for the log's index.
            if "SHM" not in error.sqlite_errorname or wal.size_bytes(self.path) > 0:
                raise
            self._open_as(is_frozen=True)

    def _must_do_without_log(self) -> bool:
        """Overrule a foreign log, or tell that we lack the rights to do so or to begin a log."""
        if not self._is_writable:
            return wal.size_bytes(self.path) < 0 or wal.is_foreign(self.path)
        while wal.is_foreign(self.path):
            wal.overrule(self.path)
        return False

    def _open_as(self, *, is_frozen: bool) -> None:
        self._is_frozen, self._opened_as = is_frozen, self._opened_as[:1]
        signature = self._signature()
        mode = "immutable=1" if is_frozen else "mode=rw"
        connection = wal.connect(self.path, mode, self._wait_seconds)
        try:
            _check_format(connection, self._folder)
            if _lacks_tables(connection):
                connection.executescript(_STAND_IN_FOR_FORMAT_1)
            connection.executescript(_SESSION)
        except BaseException:
            connection.close()
            raise
        self._disconnect()  # only now, or SQLite would delete the log and begin another
        self._connection, self._opened_as = connection, signature
        self._side_files = wal.side_files(self.path)


def format_of(connection: sqlite3.Connection) -> int:
    """Return the file's format version."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def upgrade(connection: sqlite3.Connection) -> None:
    """Bring the file to this release's format, inside the caller's write transaction."""
    if _lacks_tables(connection):
        for statement in _ADDED_IN_FORMAT_2:
            connection.execute(statement)


def size_bytes(connection: sqlite3.Connection) -> int:
    """Return the size of the file."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(connection.execute(query).fetchone()[0])


def structural_fault(connection: sqlite3.Connection) -> str | None:
    """Read the whole file, and name the first thing that cannot be."""
    [(verdict,)] = connection.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        return str(verdict).splitlines()[-1]
    mismatch = connection.execute(
        "SELECT 1 FROM messages LEFT JOIN features USING (id)"
        " WHERE size AND size != coalesce(length(hashes), 0)"
    )
    return "a message has lost its features" if mismatch.fetchone() else None


def _lacks_tables(connection: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM main.sqlite_master WHERE name = 'discarded'"
    return connection.execute(query).fetchone() is None


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = connection.execute(query).fetchone()
    if application != APPLICATION_ID or version < 1:
        raise damaged(folder, f"{LEDGER_NAME} is not a spamfilter ledger")
    if version > FORMAT_VERSION:
        raise ModelFormatError(
            f"the model in {folder} has format {version}, newer than this release's "
            f"{FORMAT_VERSION}; upgrade spamfilter, or name another --model"
        )
