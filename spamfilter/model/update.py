"""One transaction's changes to the messages of the site or of a user, and to their summary."""

from spamfilter.features.tokenizer import Features
from spamfilter.model.lessons import revise
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import Entry, State


class Update:
    """Records and removes messages. Subclasses keep the counts in step."""

    def __init__(self, ledger: Ledger, state: State) -> None:
        self.ledger = ledger
        self.state = state
        self.added: list[int] = []
        """The rows that this transaction has added."""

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
            self.delete(old)
        self._add(identity, entry, features, sketch)
        self.state.messages[entry.label] += 1
        self.state.sent += bool(entry.contacts)

    def forget(self, identity: bytes) -> bool:
        """Remove a message, and tell whether it was known."""
        old = self.ledger.find(identity)
        if old:
            self.delete(old)
        return old is not None

    def _add(self, identity: bytes, entry: Entry, features: Features, sketch: bytes) -> None:
        self.added.append(self.ledger.insert_new(identity, entry, features, sketch))
        self.state.waiting[entry.label] += 1
        self.state.feature_bytes += features.nbytes

    def delete(self, row: Row) -> None:
        """Remove a message's row."""
        self.take_out(row)
        self.ledger.delete(row.id)
        self.state.messages[row.entry.label] -= 1
        self.state.sent -= bool(row.entry.contacts)
        self.state.pruned[row.entry.label] -= not row.size

    def take_out(self, row: Row) -> None:
        """Stop counting a message whose features are about to be dropped."""
        self.state.waiting[row.entry.label] -= row.is_waiting
        self.state.feature_bytes -= row.size
