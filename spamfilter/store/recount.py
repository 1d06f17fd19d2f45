"""Count the ledger's messages afresh for a textbook model, which has no table on disk."""

from spamfilter.bayes.method import Method
from spamfilter.bayes.textbook import Textbook
from spamfilter.store.ledger import Ledger


class Recount:
    """Follows a ledger. New messages are added, and after a removal it starts again."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._textbook = Textbook(method)
        self._last_id = 0

    def latest(self, ledger: Ledger | None) -> Textbook:
        """Return the model for the ledger as the open transaction sees it."""
        if ledger is None:
            return self._textbook
        added = ledger.added_after(self._last_id)
        counted, state = sum(self._textbook.messages.values()), ledger.state()
        if counted + len(added) != sum(state.messages.values()) - sum(state.pruned.values()):
            self._textbook, added = Textbook(self._method), ledger.added_after(0)
        for row_id, label in added:
            self._textbook.add(ledger.features(row_id), label)
            self._last_id = row_id
        return self._textbook
