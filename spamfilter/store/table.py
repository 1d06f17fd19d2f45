"""The scoring table's file: written once, then mapped by every reader.

The ledger names the file and says which weights it holds. A file is whole before the ledger names
it and never changes, so a reader sees all of an update or none, without waiting.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from spamfilter.bayes.counts import SLOTS, TABLE_BYTES, Counts, Table
from spamfilter.durability import replacing
from spamfilter.ownership import hand_over
from spamfilter.store.budget import Budget
from spamfilter.store.ledger import TABLE_NOTE, Ledger, Weighted

MAX_AHEAD_OF_TABLE = 32
"""Each reader adds this many changed messages itself, before a trainer rewrites the whole table."""

_PREFIX = "table-"


def load_counts(folder: Path, ledger: Ledger) -> Counts:
    """Return counts equal to the ledger's sum. Changing them changes no file."""
    name = ledger.note(TABLE_NOTE)
    mapped = _map(folder / name) if name else None
    counts = Counts() if mapped is None else Counts(mapped)
    if name and mapped is None:
        _add(counts, ledger, ledger.in_table())
        # Only saves the next reader this work, so a read-only model does without. Any other
        # table is a trainer's, which is about to take this one's place.
        with suppress(OSError):
            if not leftovers(folder, ledger):
                _write(folder / name, counts.table)
    _add(counts, ledger, ledger.ahead_of_table())
    return counts


def sum_ledger(ledger: Ledger) -> Counts:
    """Return the same counts without the help of a file."""
    counts = Counts()
    _add(counts, ledger, ledger.weighted())
    return counts


def lags(ledger: Ledger) -> bool:
    """Tell whether readers have too much to add to the file's counts."""
    return len(ledger.ahead_of_table()) > MAX_AHEAD_OF_TABLE


def save(folder: Path, ledger: Ledger, counts: Counts, *, is_outdated: bool) -> None:
    """Write a new table if readers need one. `is_outdated`: the old one holds deleted weight."""
    if is_outdated or lags(ledger):
        name = ""
        if counts.table.any():
            name = f"{_PREFIX}{os.urandom(8).hex()}-{_checksum(counts.table)}"
            _write(folder / name, counts.table, _in_the_way(folder, ledger))
        ledger.set_note(TABLE_NOTE, name)
        ledger.mark_table_written()


def version(folder: Path, ledger: Ledger) -> object:
    """Return what changes with the counts that a user sees. It needs no transaction."""
    _, name, *_ = glance = ledger.glance()
    # Also if the file is tampered with, as reading a cut mapping would crash.
    with suppress(OSError):
        if name:
            found = os.stat(f"{folder}/{name}")
            return glance, found.st_ino, found.st_size, found.st_mtime_ns
    return glance


def size_bytes(ledger: Ledger) -> int:
    """Return the size of a model's table. There is none while all weights are zero."""
    return TABLE_BYTES if ledger.note(TABLE_NOTE) else 0


def leftovers(folder: Path, ledger: Ledger) -> list[Path]:
    """List older tables and those of killed trainers. Deleting them needs the write lock."""
    name = ledger.note(TABLE_NOTE)
    return [path for path in _tables_in(folder) if path.name != name]


def delete(paths: Iterable[Path]) -> None:
    """Delete tables. Readers that have mapped one go on with it."""
    for path in paths:
        path.unlink(missing_ok=True)


def _in_the_way(folder: Path, ledger: Ledger) -> list[Path]:
    """List the tables that must go before a new one is written, for the cap to hold.

    Until the commit, a reader that starts has to sum the ledger. So the current table goes only
    where two do not fit, which is under a small cap.
    """
    state = Ledger(ledger.connection).state()
    if Budget(state.max_megabytes).holds_two_tables(state.stored_bytes):
        return leftovers(folder, ledger)
    return _tables_in(folder)


def _tables_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name.startswith(_PREFIX)]


def _add(counts: Counts, ledger: Ledger, weighted: list[Weighted]) -> None:
    for row_id, label, weights in weighted:
        counts.add_message(ledger.features(row_id), label, weights)


def _checksum(table: Table) -> str:
    # A plain sum finds damage at the speed of memory.
    return f"{table.view(np.uint64).sum():016x}"


def _map(path: Path) -> Table | None:
    try:
        table: Table = np.asarray(np.memmap(path, np.int32, mode="c")).reshape(SLOTS, 2)
    except (OSError, ValueError):
        return None
    return table if path.name.endswith(_checksum(table)) else None


def _write(path: Path, table: Table, instead_of: Iterable[Path] = ()) -> None:
    with replacing(path) as file:
        hand_over(file.fileno(), path.parent)
        delete(instead_of)  # only now, so that readers see the draft in their place
        file.write(table.data)
