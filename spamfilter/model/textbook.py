"""Count the ledger's messages afresh for a textbook model, which has no table on disk."""

from spamfilter.bayes.method import Method
from spamfilter.bayes.textbook import Textbook
from spamfilter.store import revision
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger


class TextbookCache:
    """Keeps a textbook model equal to the ledger. After a removal it counts all messages again."""

    def __init__(self, folder: Folder, method: Method) -> None:
        self._folder = folder
        self._method = method
        self._textbook = Textbook(method)
        self._last_id = 0
        self._revision: revision.Revision | None = None

    def latest(self) -> Textbook:
        """Return the model for the latest commit. The first call reads the whole ledger."""
        with self._folder.reading() as ledger:
            earlier, self._revision = self._revision, revision.of(ledger) if ledger else None
            if earlier and (not self._revision or self._revision.replaces(earlier)):
                self._textbook, self._last_id = Textbook(self._method), 0
            if ledger:
                self._catch_up(ledger)
        return self._textbook

    def _catch_up(self, ledger: Ledger) -> None:
        added = ledger.added_after(self._last_id)
        counted, state = self._textbook.messages.sum(), ledger.state()
        if counted + len(added) != sum(state.messages.values()) - sum(state.pruned.values()):
            self._textbook, added = Textbook(self._method), ledger.added_after(0)
        for row_id, label in added:
            self._textbook.add(ledger.features(row_id), label)
            self._last_id = row_id
