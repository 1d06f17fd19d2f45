"""Divide a model's cap between its files, so that the cap also holds while they are written.

A transaction's pages lie in the write-ahead log and in the ledger at once, and a new table is
written beside the old one. So a part of the cap stays spare, and long work is done in steps.
"""

from typing import NamedTuple

from spamfilter.bayes.counts import TABLE_BYTES

_SPARE_SHARE, _SPARE_BYTES = 1 / 8, 2_000_000
"""Of what the table leaves, and on top of that. From a cap of 200 MB, a second table fits in."""
_STEP_SHARE = 1 / 50
"""Of the cap. A step also rewrites rows and indexes, which may take as much again."""


class Budget(NamedTuple):
    """The sizes that follow from a cap."""

    megabytes: int

    @property
    def cap_bytes(self) -> int:
        """The most that the site's files may take together."""
        return self.megabytes * 1_000_000

    @property
    def room_bytes(self) -> int:
        """The room for the site's messages."""
        return int((self.cap_bytes - TABLE_BYTES) * (1 - _SPARE_SHARE)) - _SPARE_BYTES

    @property
    def step_bytes(self) -> int:
        """How much one transaction of a long run may write or overwrite."""
        return int(self.cap_bytes * _STEP_SHARE)

    def holds_two_tables(self, stored_bytes: int) -> bool:
        """Tell whether a second table fits beside messages of this size and a step's log."""
        return stored_bytes + 2 * (TABLE_BYTES + self.step_bytes) <= self.cap_bytes
