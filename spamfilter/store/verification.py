"""Check that a model's files are sound, and agree with each other."""

from pathlib import Path

import numpy as np

from spamfilter.store import database, table
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger


def verify(folder: Folder) -> None:
    """Raise `ModelFormatError` unless the file is sound and all sums equal their rows."""
    with folder.reading() as ledger:
        if ledger and (fault := _first_fault(folder.path, ledger)):
            raise database.damaged(folder.path, fault)


def _first_fault(path: Path, ledger: Ledger) -> str | None:
    if fault := database.structural_fault(ledger.connection):
        return fault
    for user in ledger.users():
        own = Ledger(ledger.connection, user)
        if (state := own.state()) != own.tallied(state):
            return "its summary differs from its messages"
    if not np.array_equal(table.load_counts(path, ledger).table, table.sum_ledger(ledger).table):
        return "its counts differ from its ledger"
    return None
