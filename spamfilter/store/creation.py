"""Build a new model aside, and move it into place whole, while others may be doing the same."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from spamfilter.durability import sync_folder
from spamfilter.errors import ModelBusyError
from spamfilter.ownership import create_if_missing, hand_over
from spamfilter.store import database, revision, wal
from spamfilter.store.ledger import Ledger

_DRAFT_PREFIX = "ledger.draft-"
_DRAFT_PREFIX_OF_FORMAT_1 = "ledger.import-"
_ATTEMPTS = 5


class AlreadyCreatedError(ModelBusyError):
    """Another process was quicker, and its model stays."""


@contextmanager
def creating(folder: Path) -> Iterator[tuple[Path, Ledger]]:
    """Yield a draft's folder and its empty ledger, which become the model unless the block fails.

    So a ledger without its schema can only be a damaged one. The model is closed to other users.
    """
    was_missing = not folder.exists()
    try:
        with _draft_in(folder) as draft:
            create_if_missing(path := draft / database.LEDGER_NAME)
            with closing(wal.connect(path, "mode=rw")) as connection:
                # Nobody reads it yet, and through a log every page would be written twice.
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.executescript(database.SCHEMA)
                with (ledger := Ledger(connection)).transaction(writing=True):
                    wal.mark(ledger, path)
                    revision.begin_anew(ledger)
                    yield draft, ledger
                connection.execute("PRAGMA journal_mode = WAL")
            _move(draft, folder)
    except BaseException:
        if was_missing:
            with suppress(OSError):  # another process may have begun to use it
                folder.rmdir()
        raise
    if was_missing:
        sync_folder(folder.parent)


def remove_abandoned_drafts(folder: Path) -> None:
    """Delete the drafts of killed processes. A living process holds a lock on its own."""
    for prefix in (_DRAFT_PREFIX, _DRAFT_PREFIX_OF_FORMAT_1):
        for draft in folder.glob(f"{prefix}*"):
            with suppress(OSError), _locked(draft, fcntl.LOCK_NB):
                shutil.rmtree(draft)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    remove_abandoned_drafts(folder)
    with ExitStack() as stack:
        # Until we hold the lock, others can take the draft, or the empty folder, for abandoned.
        for attempts_left in reversed(range(_ATTEMPTS)):
            draft = folder / f"{_DRAFT_PREFIX}{os.urandom(8).hex()}"
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.mkdir(mode=0o700)
                hand_over(stack.enter_context(_locked(draft)), folder)
                draft.stat()
                break
            except FileNotFoundError:
                if not attempts_left:
                    raise
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        yield draft


@contextmanager
def _locked(draft: Path, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(draft, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield descriptor
    finally:
        os.close(descriptor)


def _move(draft: Path, folder: Path) -> None:
    try:
        os.link(draft / database.LEDGER_NAME, folder / database.LEDGER_NAME)
    except FileExistsError:
        raise AlreadyCreatedError(
            f"another process has just created the model in {folder}; "
            "import again with --replace, or name another --model"
        ) from None
    for file in draft.iterdir():
        if file.name != database.LEDGER_NAME:
            file.replace(folder / file.name)
    sync_folder(folder)
