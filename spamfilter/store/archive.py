"""Give a review the taught messages that it asks for, and read no more of the ledger than that."""

from spamfilter.bayes.copies import Sketches
from spamfilter.bayes.sources import Witnesses
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger

WATCHED_WHILE_YOUNG, WATCHED = 10_000, 250
"""Messages of each class that all mail is compared with: at first all, later the errors."""
SEARCHED = 2_500
"""Messages of each class that a review searches: the errors, and then the latest."""
WITNESSES = 200


class LedgerArchive:
    """The messages of the site or of one user. It serves until the ledger changes."""

    def __init__(self, folder: Folder, ledger: Ledger, *, watches_all: bool) -> None:
        self._folder, self._user = folder, ledger.user
        self.is_users = bool(ledger.user)
        limit = WATCHED_WHILE_YOUNG if watches_all else WATCHED
        self._watched = {
            label: Sketches(ledger.sketches(label, limit, only_errors=not watches_all))
            for label in Label
        }
        self._searched = dict(self._watched) if watches_all else {}
        self._witnesses: Witnesses | None = None

    def watched(self, label: Label) -> Sketches:
        """Return the sketches of the messages whose label the counts may not know."""
        return self._watched[label]

    def sketches(self, label: Label) -> Sketches:
        """Return those, and as many others as are quick to search."""
        if label not in self._searched:
            with self._folder.reading(self._user) as ledger:
                rows = ledger.sketches(label, SEARCHED, only_errors=False) if ledger else []
            self._searched[label] = Sketches(rows)
        return self._searched[label]

    def witnesses(self) -> Witnesses:
        """Return a sample of the spam."""
        if self._witnesses is None:
            with self._folder.reading(self._user) as ledger:
                sample = ledger.fair_sample(Label.SPAM, WITNESSES) if ledger else ()
                self._witnesses = Witnesses([features for features, _ in sample])
        return self._witnesses

    def features(self, row_id: int) -> Features | None:
        """Return a sketched message's features, unless it is gone."""
        with self._folder.reading(self._user) as ledger:
            return ledger.features(row_id) if ledger and ledger.has_features(row_id) else None

    def label_of(self, raw: bytes) -> Label | None:
        """Tell how this very message was taught."""
        from spamfilter.mail.identity import identify  # noqa: PLC0415 - few messages need it

        rows = self._folder.find_all(self._user, [identify(raw)])
        return next((row.entry.label for row in rows.values()), None)
