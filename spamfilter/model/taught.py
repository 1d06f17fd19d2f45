"""Fetch taught messages for comparing, and read no more of the ledger than is asked for."""

from spamfilter.bayes import tuning
from spamfilter.bayes.copies import Sketches
from spamfilter.bayes.sources import SpamSample
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger


class TaughtMail:
    """The messages of the site or of one user. It serves until the ledger changes."""

    def __init__(self, folder: Folder, ledger: Ledger, *, watches_all: bool) -> None:
        self._folder, self._user = folder, ledger.user
        self.is_users = bool(ledger.user)
        limit = tuning.WATCHED_WHILE_YOUNG if watches_all else tuning.WATCHED
        self.watched = {
            label: Sketches(ledger.sketches(label, limit, only_errors=not watches_all))
            for label in Label
        }
        """The sketches of the messages whose label the counts may not know."""
        self._searched = dict(self.watched) if watches_all else {}
        self._spam_sample: SpamSample | None = None

    def sketches(self, label: Label) -> Sketches:
        """Return the watched sketches, and as many others as are quick to search."""
        if label not in self._searched:
            with self._folder.reading(self._user) as ledger:
                rows = ledger.sketches(label, tuning.SEARCHED, only_errors=False) if ledger else []
            self._searched[label] = Sketches(rows)
        return self._searched[label]

    def spam_sample(self) -> SpamSample:
        """Return a sample of the spam."""
        if self._spam_sample is None:
            with self._folder.reading(self._user) as ledger:
                sample = ledger.fair_sample(Label.SPAM, tuning.SAMPLED_SPAM) if ledger else ()
                self._spam_sample = SpamSample([features for features, _ in sample])
        return self._spam_sample

    def features(self, row_id: int) -> Features | None:
        """Return a sketched message's features, unless it is gone."""
        with self._folder.reading(self._user) as ledger:
            return ledger.features(row_id) if ledger and ledger.has_features(row_id) else None

    def label_of(self, raw: bytes) -> Label | None:
        """Tell how this very message was taught."""
        from spamfilter.mail.identity import identify  # noqa: PLC0415 - few messages need it

        rows = self._folder.find_all(self._user, [identify(raw)])
        return next((row.entry.label for row in rows.values()), None)
