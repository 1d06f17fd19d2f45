"""Keep the ledger's write-ahead log empty, and never apply it to another ledger.

SQLite pairs a file with its log (`-wal`) and the log's index (`-shm`) by name alone. When a backup
takes the file's place they still describe the old file, and would undo or damage the backup.
"""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from spamfilter.store.ledger import Ledger

_MARKS = "log"
"""A note with two random words: the file's mark before the log was begun, and its mark after."""


class _OvertakenError(Exception):
    """The file or its log changed while we were acting on what we had seen of them."""


def connect(path: Path, mode: str, wait_seconds: float = 45) -> sqlite3.Connection:
    """Open the file with its log, or as `immutable=1` without."""
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        timeout=wait_seconds,
        isolation_level=None,
        check_same_thread=False,
    )


def is_damage(error: BaseException) -> bool:
    """Tell whether SQLite failed over what a file holds."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def size_bytes(path: Path) -> int:
    """Return the size of a file's log, or -1 if there is none."""
    try:
        return os.stat(f"{path}-wal").st_size
    except FileNotFoundError:
        return -1


def signature(path: Path) -> tuple[int, int, int]:
    """Return the file's inode, and what changes when anyone writes to the file itself."""
    found = os.stat(path)
    return found.st_ino, found.st_size, found.st_ctime_ns


def side_files(path: Path) -> tuple[int, int]:
    """Return the inodes of a file's log and of the log's index, with 0 for a missing one."""
    return _inode(f"{path}-wal"), _inode(f"{path}-shm")


def mark(ledger: Ledger, path: Path) -> None:
    """Record in the log which file it continues. This must be a transaction's first change."""
    marks = _marks(ledger.connection)
    if size_bytes(path) <= 0:
        marks = [marks[-1], os.urandom(8).hex()]
    ledger.set_note(_MARKS, " ".join(marks))


def empty(connection: sqlite3.Connection, wait_seconds: float) -> None:
    """Move the log into the file, unless readers or a writer are in the way for too long."""
    deadline = time.monotonic() + wait_seconds
    # SQLite's own waiting for readers would hold up all trainers.
    [(usual_wait,)] = connection.execute("PRAGMA busy_timeout")
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        while not _checkpoint(connection) and time.monotonic() < deadline:
            time.sleep(0.002)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_wait}")


def is_foreign(path: Path) -> bool:
    """Tell whether the file is sound by itself, and its log or the index is another file's."""
    if not any(side_files(path)):
        return False
    # Read-only, as the last connection that can write applies the log when it closes.
    with closing(connect(path, "mode=ro")) as logged:
        logged.execute("BEGIN")  # no checkpoint takes the file past what we see
        try:
            marks = _marks(logged)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            marks = []
        if marks and size_bytes(path) <= 0:
            return False
        # A file that is unsound by itself may be halfway through a checkpoint, and need its log.
        with suppress(sqlite3.DatabaseError), closing(connect(path, "immutable=1")) as alone:
            return _marks(alone)[-1] not in marks and _is_sound(alone)
    return False


def overrule(path: Path) -> None:
    """Cancel a foreign log, by committing the file's own pages on top of it.

    Deleting the log instead would split the processes that have it open from those that come later.
    """
    seen, is_confirmed = signature(path), False

    def check(status: int, _left: int, _total: int) -> None:
        nonlocal is_confirmed
        if status == sqlite3.SQLITE_BUSY:
            raise TimeoutError("another process is holding it")
        if status == sqlite3.SQLITE_OK:
            # From the first page on we hold the write lock. Another process may have had it before.
            is_confirmed = is_confirmed or is_foreign(path)
            if not is_confirmed or signature(path) != seen:
                raise _OvertakenError

    # While this one is open, no failure of ours makes SQLite apply the log on closing.
    with closing(connect(path, "mode=ro")) as holder, closing(connect(path, "mode=rw")) as logged:
        for connection in (holder, logged):
            connection.execute("PRAGMA writable_schema = ON")  # lets the file outgrow the index
            connection.execute("PRAGMA user_version")
        with suppress(_OvertakenError), closing(connect(path, "immutable=1")) as alone:
            alone.backup(logged, pages=1, progress=check)
            empty(logged, 0)


def _inode(name: str) -> int:
    try:
        return os.stat(name).st_ino
    except FileNotFoundError:
        return 0


def _marks(connection: sqlite3.Connection) -> list[str]:
    return Ledger(connection).note(_MARKS).split() or ["unmarked"]


def _is_sound(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))


def _checkpoint(connection: sqlite3.Connection) -> bool:
    """Try once to empty the log, and tell whether that worked."""
    query = "PRAGMA wal_checkpoint(TRUNCATE)"
    try:
        return not connection.execute(query).fetchone()[0]
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    # The index remembers a longer file than the one that replaced it. Freeing a page corrects that.
    with Ledger(connection).transaction(writing=True):
        connection.execute("INSERT INTO notes VALUES ('filler', zeroblob(10000))")
        connection.execute("DELETE FROM notes WHERE name = 'filler'")
        connection.execute("PRAGMA incremental_vacuum(1)")
    return not connection.execute(query).fetchone()[0]
