"""Overwrite the features of pruned messages and give free pages back, a step at a time.

Either writes as many bytes to the log as it frees. So neither is part of the transaction that calls
for it, and any later writer finishes what a killed one has left.
"""

import sqlite3

from spamfilter.store.budget import Budget
from spamfilter.store.ledger import Ledger

_KEPT_FREE_PAGES = 64
"""The next lessons fill so few again, which spares a correction a second transaction."""


def is_due(connection: sqlite3.Connection, *, shrink: bool) -> bool:
    """Tell whether there is a step to take. Without `shrink`, free pages are kept for reuse."""
    if connection.execute("SELECT 1 FROM discarded LIMIT 1").fetchone():
        return True
    return shrink and _free_pages(connection) > _KEPT_FREE_PAGES


def step(connection: sqlite3.Connection) -> None:
    """Take one step, inside the caller's write transaction."""
    left = Budget(Ledger(connection).state().max_megabytes).step_bytes
    discarded = connection.execute("SELECT id, size FROM discarded").fetchall()
    for row_id, size in discarded:
        connection.execute("DELETE FROM features WHERE id = ?", (row_id,))
        connection.execute("DELETE FROM discarded WHERE id = ?", (row_id,))
        if (left := left - size) <= 0:
            break
    if not discarded:
        [(page_bytes,)] = connection.execute("PRAGMA page_size")
        # Python steps a statement without columns only once, and each step frees one page.
        for _ in range(min(_free_pages(connection), left // page_bytes)):
            connection.execute("PRAGMA incremental_vacuum(1)")


def _free_pages(connection: sqlite3.Connection) -> int:
    """Count those that can be given back: none, if someone has switched that off."""
    [(free,)] = connection.execute("PRAGMA freelist_count")
    return int(free) if free and connection.execute("PRAGMA auto_vacuum").fetchone()[0] else 0
