"""The scoring table's file: written once, then mapped by every reader.

The ledger names the file and says which weights it holds. A file is durable before the ledger names
it and never changes, so a reader sees all of an update or none, without waiting.
"""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from spamfilter.bayes.counts import SLOTS, Counts, Table
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import State

_PREFIX = "table-"


def new_name() -> str:
    """Return a name that no table has had."""
    return f"{_PREFIX}{os.urandom(8).hex()}.npy"


def size_bytes(state: State) -> int:
    """Return the size of a model's table."""
    return SLOTS * 2 * np.int32().nbytes if state.table else 0


def load_counts(folder: Path, ledger: Ledger, state: State) -> Counts:
    """Return counts equal to the ledger's sum. Changing them changes no file."""
    mapped = _map(folder / state.table) if state.table else None
    counts = Counts() if mapped is None else Counts(mapped)
    if state.table and mapped is None:
        _add(counts, ledger, in_table=True)
        # Only saves the next reader this work, so a read-only model does without.
        with suppress(OSError):
            write(folder, state.table, counts.table)
    _add(counts, ledger, in_table=False)
    counts.totals = state.totals.copy()
    return counts


def _add(counts: Counts, ledger: Ledger, *, in_table: bool) -> None:
    for row_id, label, weight in ledger.in_table() if in_table else ledger.ahead_of_table():
        counts.add(ledger.features(row_id), label, weight)


def _map(path: Path) -> Table | None:
    try:
        table: Table = np.asarray(np.lib.format.open_memmap(path, mode="c"))
    except (OSError, ValueError):
        return None
    return table if table.shape == (SLOTS, 2) and table.dtype == np.int32 else None


def write(folder: Path, name: str, table: Table) -> None:
    """Store a table durably, closed to other users."""
    draft = folder / f"{name}.{os.urandom(4).hex()}.draft"
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("wb") as file:
            np.save(file, table)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / name)
    finally:
        draft.unlink(missing_ok=True)


def remove_all_but(folder: Path, name: str | None) -> None:
    """Delete older tables and those of killed trainers. The caller holds the write lock."""
    for path in folder.glob(f"{_PREFIX}*.npy*"):
        if path.name != name:
            path.unlink(missing_ok=True)
