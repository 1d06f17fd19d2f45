"""Open the ledger's SQLite file, and turn its failures into errors that name a remedy."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from spamfilter.errors import ModelBusyError, ModelError, ModelFormatError, cause_of

LEDGER_NAME = "ledger.sqlite3"
FORMAT_VERSION = 2
"""Kept in SQLite's `user_version`."""
APPLICATION_ID = int.from_bytes(b"spmf")
BUSY_TIMEOUT_SECONDS = 600
"""How long one trainer waits for another; a refit of a full model takes seconds."""
MAX_LOG_BYTES = 3_000_000
"""A longer write-ahead log is emptied after the commit, if no reader is in the way."""
ERASING_SECONDS = 5
"""How long forgetting waits for readers of the log. After that, it goes with the last of them."""

_CONTACTS = "contacts (id INTEGER, contact INTEGER, PRIMARY KEY (id, contact)) WITHOUT ROWID"
_ADDED_IN_FORMAT_2 = (
    f"CREATE TABLE main.{_CONTACTS}",
    "CREATE INDEX main.by_contact ON contacts (contact)",
    "PRAGMA user_version = 2",
)
# SQLite looks in an attached database last, so this serves only until a writer upgrades the file.
_STAND_IN_FOR_FORMAT_1 = f"ATTACH ':memory:' AS stand_in; CREATE TABLE stand_in.{_CONTACTS};"
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so readers can follow by it
    user BLOB NOT NULL,                   -- empty for the site's model
    identity BLOB NOT NULL,
    label TEXT NOT NULL CHECK (label IN ('ham', 'spam')),
    inferred INTEGER NOT NULL,
    tokenizer_version INTEGER NOT NULL,
    learned_at INTEGER NOT NULL,          -- Unix time
    size INTEGER NOT NULL,                -- bytes of its features; 0 once they are pruned
    error INTEGER,                        -- NULL until it has been weighed
    header_weight INTEGER NOT NULL DEFAULT 0,
    content_weight INTEGER NOT NULL DEFAULT 0,
    header_in_table INTEGER NOT NULL DEFAULT 0, -- what the scoring table's file holds of them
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
PRAGMA journal_mode = WAL;
"""
_SESSION = """
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON; -- text can be rebuilt from n-gram hashes
PRAGMA wal_autocheckpoint = 500;
PRAGMA cache_size = -256; -- kB. A hook reads each page once, and fresh memory is slow.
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
            f"cannot {action} the model in {folder} ({cause_of(error)}); "
            "check that it is a folder, its permissions and the free space, or name another --model"
        ) from error


class LedgerFile:
    """A connection that follows its file, also when that is replaced or only readable."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = os.fspath(folder / LEDGER_NAME)
        self._connection: sqlite3.Connection | None = None
        self._is_frozen = False
        self._opened_as: object = None

    def connection(self) -> sqlite3.Connection | None:
        """Connect, or return None if nothing has been learned here. Creates no model."""
        try:
            if self._connection is None or self._opened_as != self._signature():
                self._open()
        except FileNotFoundError:
            self.close()
        return self._connection

    def thaw(self) -> None:
        """Try again for a connection that can write, as there may be room or rights by now."""
        if self._is_frozen:
            self.close()

    def close(self) -> None:
        """Release the file."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def _signature(self) -> object:
        found = os.stat(self._path)
        return (found.st_ino, self._is_frozen and (found.st_mtime_ns, _log_bytes(self._folder)))

    def _open(self) -> None:
        self.close()
        # SQLite reads a WAL database through two side files. Where they are absent no trainer is
        # at work and the main file is whole, so a read-only model can do without them.
        writable = os.access(self._folder, os.W_OK) and os.access(self._path, os.W_OK)
        try:
            self._open_as(is_frozen=not writable and _log_bytes(self._folder) < 0)
        except sqlite3.OperationalError as error:
            # So can a full disk.
            if "SHM" not in error.sqlite_errorname or _log_bytes(self._folder) > 0:
                raise
            self._open_as(is_frozen=True)

    def _open_as(self, *, is_frozen: bool) -> None:
        self._is_frozen = is_frozen
        self._opened_as = self._signature()
        connection = _connect(Path(self._path), "immutable=1" if is_frozen else "mode=rw")
        try:
            if _checked_format(connection, self._folder) == 1:
                connection.executescript(_STAND_IN_FOR_FORMAT_1)
            connection.executescript(_SESSION)
        except BaseException:
            connection.close()
            raise
        self._connection = connection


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


def format_of(connection: sqlite3.Connection) -> int:
    """Return the file's format version."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def upgrade(connection: sqlite3.Connection) -> None:
    """Bring the file to this release's format, inside the caller's write transaction."""
    if format_of(connection) == 1:
        for statement in _ADDED_IN_FORMAT_2:
            connection.execute(statement)


def size_bytes(connection: sqlite3.Connection) -> int:
    """Return the size of the file."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(connection.execute(query).fetchone()[0])


def shrink(connection: sqlite3.Connection) -> None:
    """Give the free pages back to the file system."""
    # Python steps a statement without columns only once, and each step frees one page.
    [(free,)] = connection.execute("PRAGMA freelist_count")
    for _ in range(free):
        connection.execute("PRAGMA incremental_vacuum(1)")


def empty_log(connection: sqlite3.Connection, folder: Path, *, surely: bool) -> None:
    """Empty the write-ahead log, which holds old copies of rows: `surely`, or if it is long."""
    if not surely and _log_bytes(folder) <= MAX_LOG_BYTES:
        return
    deadline = time.monotonic() + ERASING_SECONDS * surely
    # SQLite's own waiting for readers would hold up all trainers.
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        query = "PRAGMA wal_checkpoint(TRUNCATE)"
        while connection.execute(query).fetchone()[0] and time.monotonic() < deadline:
            time.sleep(0.02)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_SECONDS * 1_000}")


def _log_bytes(folder: Path) -> int:
    """Return -1 if there is no log."""
    try:
        return os.stat(f"{folder}/{LEDGER_NAME}-wal").st_size
    except FileNotFoundError:
        return -1


def structural_fault(connection: sqlite3.Connection) -> str | None:
    """Read the whole file, and name the first thing that cannot be."""
    [(verdict,)] = connection.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        return str(verdict).splitlines()[-1]
    mismatch = connection.execute(
        "SELECT 1 FROM messages LEFT JOIN features USING (id)"
        " WHERE size != coalesce(length(hashes), 0)"
    )
    return "a message has lost its features" if mismatch.fetchone() else None


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _checked_format(connection: sqlite3.Connection, folder: Path) -> int:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = connection.execute(query).fetchone()
    if application != APPLICATION_ID or version < 1:
        raise damaged(folder, f"{LEDGER_NAME} is not a spamfilter ledger")
    if version > FORMAT_VERSION:
        raise ModelFormatError(
            f"the model in {folder} has format {version}, newer than this release's "
            f"{FORMAT_VERSION}; upgrade spamfilter, or name another --model"
        )
    return int(version)
