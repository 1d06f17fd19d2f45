"""Tell a ledger that was trained further from one that took its place."""

import os
from typing import NamedTuple

from spamfilter.store.ledger import Ledger

_NOTE = "revision"


class Revision(NamedTuple):
    """How far one folder's ledger has come."""

    origin: str
    """Chosen at random when the model is created or imported."""
    commits: int

    def replaces(self, earlier: "Revision") -> bool:
        """Tell whether no training leads from the earlier revision to this one."""
        return self.origin != earlier.origin or self.commits < earlier.commits


def of(ledger: Ledger) -> Revision:
    """Read a ledger's revision. One of format 1 has no origin."""
    origin, _, commits = ledger.note(_NOTE).partition(" ")
    return Revision(origin, int(commits) if commits.isdecimal() else 0)


def advance(ledger: Ledger) -> None:
    """Count the current transaction."""
    origin, commits = of(ledger)
    ledger.set_note(_NOTE, f"{origin} {commits + 1}")


def begin_anew(ledger: Ledger) -> None:
    """Record that the ledger's messages owe nothing to what it held before."""
    ledger.set_note(_NOTE, f"{os.urandom(8).hex()} 0")
