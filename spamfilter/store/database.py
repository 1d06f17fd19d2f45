"""Open the ledger's SQLite file, and turn its failures into errors that name a remedy."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from spamfilter.errors import ModelBusyError, ModelError, ModelFormatError

LEDGER_NAME = "ledger.sqlite3"
FORMAT_VERSION = 1
"""Kept in SQLite's `user_version`."""
APPLICATION_ID = int.from_bytes(b"spmf")
BUSY_TIMEOUT_SECONDS = 600
"""How long one trainer waits for another; a refit of a full model takes seconds."""

_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- never reused, so readers can follow by it
    identity BLOB NOT NULL UNIQUE,
    label TEXT NOT NULL CHECK (label IN ('ham', 'spam')),
    inferred INTEGER NOT NULL,
    tokenizer_version INTEGER NOT NULL,
    learned_at INTEGER NOT NULL,            -- Unix time
    sketch BLOB NOT NULL,
    weight INTEGER,                         -- NULL until it has been weighed
    table_weight INTEGER NOT NULL DEFAULT 0 -- the part that the scoring table's file holds
);
-- Apart, so that changing a weight does not rewrite kilobytes.
CREATE TABLE features (id INTEGER PRIMARY KEY, hashes BLOB NOT NULL);
CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
CREATE INDEX by_label ON messages (label, identity);
CREATE INDEX by_weight ON messages (label, weight);
CREATE INDEX ahead_of_table ON messages (id) WHERE weight != table_weight;
COMMIT;
PRAGMA journal_mode = WAL;
"""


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
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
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


def open_existing(folder: Path) -> sqlite3.Connection | None:
    """Connect, or return None if nothing has been learned there. Creates no model."""
    path = folder / LEDGER_NAME
    try:
        path.stat()
    except FileNotFoundError:
        return None
    # SQLite reads a WAL database through two side files. Where they are absent no trainer is at
    # work and the main file is whole, so a read-only model can do without them.
    writable = os.access(folder, os.W_OK) and os.access(path, os.W_OK)
    frozen = not writable and not Path(f"{path}-wal").exists()
    connection = _connect(path, "immutable=1" if frozen else "mode=rw")
    try:
        _check_format(connection, folder)
    except BaseException:
        connection.close()
        raise
    return connection


def create(folder: Path) -> None:
    """Make an empty model, closed to other users, unless another process just has."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Built aside, so that a ledger without its schema can only be a damaged one.
    draft = folder / f"{LEDGER_NAME}.{os.urandom(4).hex()}.draft"
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with closing(_connect(draft, "mode=rw")) as connection:
            connection.executescript(_SCHEMA)
        with suppress(FileExistsError):
            os.link(draft, folder / LEDGER_NAME)
    finally:
        with suppress(OSError):
            draft.unlink()


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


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
