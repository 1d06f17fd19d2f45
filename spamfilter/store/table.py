"""The scoring table's file: written once, then mapped by every reader.

The ledger names the file and says which weights it holds. A file is whole before the ledger names
it and never changes, so a reader sees all of an update or none, without waiting.
"""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from spamfilter.bayes.counts import SLOTS, Counts, Table
from spamfilter.bayes.verdict import Label
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import State

_PREFIX = "table-"


def new_name(table: Table) -> str:
    """Return a name that no table has had. It ends in the table's checksum."""
    return f"{_PREFIX}{os.urandom(8).hex()}-{_checksum(table)}"


def _checksum(table: Table) -> str:
    # A plain sum finds damage at the speed of memory.
    return f"{table.view(np.uint64).sum():016x}"


def size_bytes(state: State) -> int:
    """Return the size of a model's table."""
    return SLOTS * 2 * np.int32().nbytes if state.table else 0


def load_counts(folder: Path, ledger: Ledger, state: State) -> Counts:
    """Return counts equal to the ledger's sum. Changing them changes no file."""
    mapped = _map(folder / state.table) if state.table else None
    counts = Counts() if mapped is None else Counts(mapped)
    if state.table and mapped is None:
        _add(counts, ledger, ledger.in_table())
        # Only saves the next reader this work, so a read-only model does without.
        with suppress(OSError):
            write(folder, state.table, counts.table)
    _add(counts, ledger, ledger.ahead_of_table())
    counts.totals = state.totals.copy()
    return counts


def _add(counts: Counts, ledger: Ledger, weights: list[tuple[int, Label, int]]) -> None:
    for row_id, label, weight in weights:
        counts.add(ledger.features(row_id), label, weight)


def _map(path: Path) -> Table | None:
    try:
        table: Table = np.asarray(np.memmap(path, np.int32, mode="c")).reshape(SLOTS, 2)
    except (OSError, ValueError):
        return None
    return table if path.name.endswith(_checksum(table)) else None


def write(folder: Path, name: str, table: Table) -> None:
    """Store a table durably, closed to other users."""
    draft = folder / f"{name}.{os.urandom(4).hex()}.draft"
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("wb") as file:
            file.write(table.data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / name)
    finally:
        draft.unlink(missing_ok=True)


def remove_all_but(folder: Path, name: str | None) -> None:
    """Delete older tables and those of killed trainers. The caller holds the write lock."""
    for path in folder.glob(f"{_PREFIX}*"):
        if path.name != name:
            path.unlink(missing_ok=True)
