"""Open the ledger's SQLite file, and turn its failures into errors that name a remedy."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spamfilter.errors import ModelBusyError, ModelError, ModelFormatError

LEDGER_NAME = "ledger.sqlite3"
FORMAT_VERSION = 1
"""Kept in SQLite's `user_version`."""
APPLICATION_ID = int.from_bytes(b"spmf")
BUSY_TIMEOUT_SECONDS = 600
"""How long one trainer waits for another; a refit of a full model takes seconds."""

_SCHEMA = (
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        identity BLOB NOT NULL UNIQUE,
        label TEXT NOT NULL CHECK (label IN ('ham', 'spam')),
        inferred INTEGER NOT NULL,
        tokenizer_version INTEGER NOT NULL,
        learned_at INTEGER NOT NULL,            -- Unix time
        sketch BLOB NOT NULL,
        weight INTEGER,                         -- NULL until it has been weighed
        table_weight INTEGER NOT NULL DEFAULT 0 -- the part that the scoring table's file holds
    )""",
    # Apart, so that changing a weight does not rewrite kilobytes.
    "CREATE TABLE features (id INTEGER PRIMARY KEY, hashes BLOB NOT NULL)",
    "CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL)",
    "CREATE INDEX by_label ON messages (label, identity)",
    "CREATE INDEX by_weight ON messages (label, weight)",
    "CREATE INDEX ahead_of_table ON messages (id) WHERE weight != table_weight",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def damaged(folder: Path, cause: object) -> ModelFormatError:
    """Describe a model that cannot be understood."""
    return ModelFormatError(
        f"the model in {folder} is damaged ({cause}); "
        "restore it from a backup, or move the folder away and train again"
    )


@contextmanager
def explained(folder: Path, action: str) -> Iterator[None]:
    """Raise a `ModelError` for any failure of the disk or the database."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        code = _primary_code(error)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise damaged(folder, error) from error
        if code == sqlite3.SQLITE_BUSY:
            raise ModelBusyError(
                f"another process is holding the model in {folder}; try again when it has finished"
            ) from error
        raise ModelError(
            f"cannot {action} the model in {folder} ({getattr(error, 'strerror', None) or error}); "
            "check that it is a folder, its permissions and the free space, or name another --model"
        ) from error


def _primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def open_existing(folder: Path) -> sqlite3.Connection | None:
    """Connect, or return None if nothing has been learned there. Creates no model."""
    path = folder / LEDGER_NAME
    try:
        path.stat()
    except FileNotFoundError:
        return None
    # SQLite reads a WAL database through two side files. Where they are absent and we cannot make
    # them, no trainer is at work and the main file is whole.
    frozen = not os.access(folder, os.W_OK) and not Path(f"{path}-wal").exists()
    connection = _connect(path, "immutable=1" if frozen else "mode=rw")
    try:
        if _has_schema(connection, folder):
            return connection
    except BaseException:
        connection.close()
        raise
    connection.close()
    return None


def create(folder: Path) -> None:
    """Make an empty model, closed to other users, unless another process just has."""
    path = folder / LEDGER_NAME
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    connection = _connect(path, "mode=rw")
    try:
        connection.execute("PRAGMA page_size = 16384")
        _enter_wal_mode(connection)
        connection.execute("BEGIN IMMEDIATE")
        if not _has_schema(connection, folder):
            for statement in _SCHEMA:
                connection.execute(statement)
        connection.execute("COMMIT")
    finally:
        connection.close()


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    # This statement ignores the busy timeout when two processes create a model at once.
    deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _has_schema(connection: sqlite3.Connection, folder: Path) -> bool:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != APPLICATION_ID or version < 1:
        raise damaged(folder, f"{LEDGER_NAME} is not a spamfilter ledger")
    if version > FORMAT_VERSION:
        raise ModelFormatError(
            f"the model in {folder} has format {version}, newer than this release's "
            f"{FORMAT_VERSION}; upgrade spamfilter, or name another --model"
        )
    return True
