"""One transaction's changes to the messages of the site or of a user, and to their summary."""

import time

from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import CONTACTS_BYTES, ROW_BYTES, Entry, State, revise

MAX_IDENTITY_SHARE = 0.25
"""Of the room. Past it, the oldest pruned messages are unknown again."""
SENT_BYTES = ROW_BYTES + CONTACTS_BYTES
"""What is left of a sent message after pruning."""


class Update:
    """Records, removes and prunes messages. Subclasses keep the counts in step."""

    def __init__(self, ledger: Ledger, state: State) -> None:
        self.ledger = ledger
        self.state = state
        self.added: list[int] = []

    def learn(self, identity: bytes, taught: Entry, features: Features, sketch: bytes) -> None:
        """Record a message. It counts once it has been weighed."""
        old = self.ledger.find(identity)
        _, entry = revise(old.entry if old else None, taught)
        outdated = old and old.entry.tokenizer_version != entry.tokenizer_version
        if old and old.size and old.entry.label is entry.label and not outdated:
            if old.entry != entry:
                self.ledger.amend(old.id, entry)
                self.state.sent += bool(entry.contacts) - bool(old.entry.contacts)
            return
        if old:
            self._delete(old)
        self._add(identity, entry, features, sketch)
        self.state.messages[entry.label] += 1
        self.state.sent += bool(entry.contacts)

    def forget(self, identity: bytes) -> bool:
        """Remove a message, and tell whether it was known."""
        old = self.ledger.find(identity)
        if old:
            self._delete(old)
        return old is not None

    def _add(self, identity: bytes, entry: Entry, features: Features, sketch: bytes) -> None:
        self.added.append(self.ledger.insert(identity, entry, features, sketch))
        self.state.waiting[entry.label] += 1
        self.state.feature_bytes += features.nbytes

    def _prune(self, room_bytes: float, *, only_weightless: bool = False, spared: int = 0) -> None:
        """Drop the features of messages, always from the class that takes more.

        `spared` sent messages keep their rows and contacts on top of the room.
        """
        state = self.state
        queues = {label: self._pruning_order(label, room_bytes / 2)[::-1] for label in Label}
        sizes = {label: sum(row.size for row in queues[label]) for label in Label}
        allowed = int(MAX_IDENTITY_SHARE * room_bytes / ROW_BYTES) + spared
        room_bytes += spared * SENT_BYTES

        def surplus() -> int:
            return max(sum(state.pruned.values()) - allowed, 0)

        while state.stored_bytes - surplus() * ROW_BYTES > room_bytes and any(queues.values()):
            label = max(Label, key=sizes.__getitem__)
            row = queues[label].pop()
            if only_weightless and not row.is_weightless:
                break
            self._take_out(row)
            self.ledger.prune(row.id)
            sizes[label] -= row.size
            state.pruned[label] += 1
            state.pruned_at = int(time.time())
        for row in self.ledger.oldest_pruned(surplus()) if surplus() else ():
            self._delete(row)

    def _pruning_order(self, label: Label, room_bytes: float) -> list[Row]:  # noqa: ARG002
        return self.ledger.lightest_first(label)

    def _delete(self, row: Row) -> None:
        self._take_out(row)
        self.ledger.delete(row.id)
        self.state.messages[row.entry.label] -= 1
        self.state.sent -= bool(row.entry.contacts)
        self.state.pruned[row.entry.label] -= not row.size

    def _take_out(self, row: Row) -> None:
        """Prepare for the loss of a message's features."""
        self.state.waiting[row.entry.label] -= row.is_waiting
        self.state.feature_bytes -= row.size
