"""Choose what a model gives up to stay within its room.

A pruned message loses its features and its weights. Its identity and label stay, so that training
on the same folder again does not learn it anew.
"""

import time
from bisect import bisect
from itertools import accumulate

from spamfilter.bayes import tuning
from spamfilter.bayes.verdict import Label
from spamfilter.model.update import Update
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import CONTACTS_BYTES, FEATURES_ROW_BYTES, ROW_BYTES, SITE, State

SENT_BYTES = ROW_BYTES + CONTACTS_BYTES
"""What is left of a sent message after pruning."""


def prune(
    update: Update, room_bytes: float, *, only_weightless: bool = False, spared_sent: int = 0
) -> None:
    """Drop the features of the lightest messages, always from the class that takes more room.

    So many `spared_sent` messages keep their rows and contacts on top of the room.
    """
    ledger, state = update.ledger, update.state
    queues = {label: _first_to_go(ledger, label, room_bytes / 2)[::-1] for label in Label}
    sizes = {label: sum(row.size for row in queues[label]) for label in Label}
    max_pruned = int(tuning.MAX_IDENTITY_SHARE * room_bytes / ROW_BYTES) + spared_sent
    room_bytes += spared_sent * SENT_BYTES

    def surplus() -> int:
        return max(sum(state.pruned.values()) - max_pruned, 0)

    while state.stored_bytes - surplus() * ROW_BYTES > room_bytes and any(queues.values()):
        label = max(Label, key=sizes.__getitem__)
        row = queues[label].pop()
        if only_weightless and not row.is_weightless:
            break
        update.take_out(row)
        ledger.prune(row.id)
        sizes[label] -= row.size
        state.pruned[label] += 1
        state.pruned_at = int(time.time())
    for row in ledger.oldest_pruned(surplus()) if surplus() else ():
        update.delete(row)


def would_prune_if_weightless(identity: bytes, label: Label, state: State) -> bool:
    """Tell whether a new message falls among those that pruning takes: the highest identities."""
    place = 1 - int.from_bytes(identity) / 256 ** len(identity)
    return bool(place * state.messages[label] < state.pruned[label])


def _first_to_go(ledger: Ledger, label: Label, room_bytes: float) -> list[Row]:
    """List a class in the order of pruning.

    The site spares a random sample, as what is easy now may be needed beside mail still to come.
    """
    rows = ledger.lightest_first(label)
    if ledger.user != SITE:
        return rows
    sizes = {row.id: row.size + FEATURES_ROW_BYTES for row in rows}
    members = ledger.shuffled(label)
    taken = list(accumulate(map(sizes.__getitem__, members)))
    spared = set(members[: bisect(taken, tuning.SPARED_SHARE * room_bytes)])
    return sorted(rows, key=lambda row: row.id in spared)
