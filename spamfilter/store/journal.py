"""The file of the IMAP journal, and its rows in an export. `imap.journal` gives them meaning."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import astuple

from spamfilter.errors import ModelError, ModelFormatError, cause_of
from spamfilter.ownership import create_if_missing

FILE_NAME = "imap.sqlite3"
FORMAT_VERSION = 1
"""Kept in SQLite's `user_version`."""
BUSY_TIMEOUT_SECONDS = 60
TRAIN, WATCH = "train", "watch"
"""The commands, which have a cursor each."""
MAX_CURSOR_BYTES = 1 << 23
"""Keeps a line within an export's limit. The folder of a longer cursor is simply read again."""

_IMPORT = "import"
"""The command of the one row of `cursors` that is no account's. It holds the time of the import."""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS cursors (
    account TEXT, command TEXT, folder TEXT, json TEXT NOT NULL,
    PRIMARY KEY (account, command, folder)
);
CREATE TABLE IF NOT EXISTS records (
    identity BLOB, trace BLOB, account TEXT, state TEXT NOT NULL, in_junk TEXT, origin TEXT,
    PRIMARY KEY (identity, trace, account)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS moving ON records (account) WHERE origin IS NOT NULL;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class CursorLine(msgspec.Struct, tag="imap-cursor", forbid_unknown_fields=True):
    """A row of `cursors`: how far a command has read a folder."""

    account: str
    command: str
    folder: str
    json: str


class RecordLine(msgspec.Struct, tag="imap-record", forbid_unknown_fields=True):
    """A row of `records`: who put a message where it is."""

    identity: bytes
    trace: bytes
    account: str
    state: str
    in_junk: str | None
    origin: str | None


Line = CursorLine | RecordLine


def connect(folder: Path, *, create: bool) -> sqlite3.Connection:
    """Open the journal in a model's folder. One that is missing and not created is empty."""
    path = folder / FILE_NAME
    with explained(folder):
        if create:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            create_if_missing(path)
        database = sqlite3.connect(
            path if path.exists() else ":memory:", timeout=BUSY_TIMEOUT_SECONDS
        )
        try:
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ModelFormatError(
                    f"{path} has format {version}, newer than this release's {FORMAT_VERSION}; "
                    "upgrade spamfilter, or name another --model"
                )
            if version == 0:
                database.executescript(_SCHEMA)
        except BaseException:
            database.close()
            raise
    return database


def lines(folder: Path) -> list[Line]:
    """Read the rows that belong in an export."""
    with closing(connect(folder, create=False)) as database, explained(folder):
        database.execute("BEGIN")
        cursors = database.execute(
            "SELECT * FROM cursors WHERE command != ? AND length(json) < ? ORDER BY 1, 2, 3",
            (_IMPORT, MAX_CURSOR_BYTES),
        )
        records = database.execute("SELECT * FROM records ORDER BY 1, 2, 3")
        return [*(CursorLine(*row) for row in cursors), *(RecordLine(*row) for row in records)]


def restore(folder: Path, exported: Sequence[Line]) -> None:
    """Add an export's rows, and note the time, as mail may have been moved since the export.

    What this host knows of the accounts is still true, and stays. Only the cursors of `train` go
    back with the model, so that what it has lost is learned again.
    """
    try:
        _merge(folder, exported)
    except ModelFormatError as error:
        if not isinstance(error.__cause__, sqlite3.DatabaseError):
            raise
        with explained(folder):
            (folder / FILE_NAME).unlink()  # damaged, and an import is the remedy
        _merge(folder, exported)


def restored_at(database: sqlite3.Connection) -> float:
    """Return the Unix time of the last import, or 0."""
    row = database.execute("SELECT json FROM cursors WHERE command = ?", (_IMPORT,)).fetchone()
    return float(row[0]) if row else 0


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn a failure of the file, or a row that makes no sense, into a one-line error."""
    path = folder / FILE_NAME
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise ModelError(
            f"cannot use {path} ({cause_of(error)}); "
            "check its folder's permissions and the free space"
        ) from error
    except (sqlite3.DatabaseError, ValueError, TypeError) as error:
        raise ModelFormatError(
            f"{path} is damaged ({error}); "
            "import an export, or check Junk for legitimate mail and delete the file"
        ) from error


def _merge(folder: Path, exported: Sequence[Line]) -> None:
    now = CursorLine("", _IMPORT, "", json.dumps(time.time()))
    cursors = (astuple(line) for line in (now, *exported) if isinstance(line, CursorLine))
    records = (astuple(line) for line in exported if isinstance(line, RecordLine))
    with closing(connect(folder, create=True)) as database, explained(folder), database:
        database.execute("DELETE FROM cursors WHERE command != ?", (WATCH,))
        database.executemany("INSERT OR IGNORE INTO cursors VALUES (?, ?, ?, ?)", cursors)
        database.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?)", records)
