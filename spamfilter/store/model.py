"""The site's model: read it as a classifier, or change it in a transaction."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakSet

from spamfilter.bayes.classifier import Classifier, trust
from spamfilter.bayes.counts import Counts
from spamfilter.bayes.guard import USUAL_BARS
from spamfilter.bayes.review import Judge
from spamfilter.bayes.verdict import Label
from spamfilter.store import balance, table
from spamfilter.store.archive import LedgerArchive
from spamfilter.store.balance import SiteUpdate
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import SITE, State
from spamfilter.store.reference import load_reference
from spamfilter.store.starter import load_starter

HAM_FOR_SURE_SPAM = 50
"""With less, calibration can leave even a spam without error unsure."""


class Model:
    """Follows the ledger, whoever changes it. Only `update` creates a model."""

    user = SITE

    def __init__(self, folder: Folder, *, starter: bool, max_megabytes: int | None = None) -> None:
        self.folder = folder
        self._starter = starter
        self._max_megabytes = max_megabytes
        self.has_contacts = False
        """Whether the site or any user had taught sent mail when a classifier was last made."""
        self._state = State()
        self._loaded: object = None
        self._counts: Counts | None = None
        self._classifier: Classifier | None = None
        self.archives: list[LedgerArchive] = []
        """The one that goes with the last classifier, if there is a ledger."""
        self._lent: WeakSet[Classifier] = WeakSet()
        """The classifiers that callers still hold. An update changes the counts in place unless one
        of these has them, as copying them takes longer than most updates."""

    def judge(self) -> Judge:
        """Return a judge for the latest commit."""
        return Judge(self.classifier(), self.archives)

    def classifier(self) -> Classifier:
        """Return a classifier for the latest commit. No later update changes it."""
        if unchanged := self.unchanged_for(SITE):
            return unchanged
        with self.folder.reading() as ledger:
            return self.classifier_in(ledger)

    def unchanged_for(self, user: bytes) -> Classifier | None:
        """Return the last classifier if it still serves this user, which one query can tell.

        Our version is the site's, so it never equals that of a user who has a layer.
        """
        if self._classifier and self._loaded == self.folder.version(user):
            return self._lend(self._classifier)
        return None

    def classifier_in(self, ledger: Ledger | None) -> Classifier:
        """Do the same inside a transaction."""
        counts = self._catch_up(ledger)
        self.has_contacts = ledger is not None and ledger.has_contacts()
        if self._classifier is None:
            young = trust(self._state.weighed) < 1
            of_all = young or self._state.weighed[Label.HAM] < HAM_FOR_SURE_SPAM
            bars, self.archives = USUAL_BARS, []
            if ledger:
                bars = tuple(self._state.bars or balance.measure_bars(ledger, self._state, counts))
                self.archives = [LedgerArchive(self.folder, ledger, watches_all=of_all)]
            self._classifier = Classifier(
                counts,
                self._state.weighed,
                load_reference(),
                bars,
                load_starter() if young and self._starter else None,
            )
        return self._lend(self._classifier)

    def _lend(self, classifier: Classifier) -> Classifier:
        # A copy, as our own would stay in `_lent` for ever.
        lent = replace(classifier)
        self._lent.add(lent)
        return lent

    @contextmanager
    def update(self, *, settle: bool = True, erase: bool = False) -> Iterator[SiteUpdate]:
        """Change the model: wholly and durably, or not at all.

        Without `settle`, new messages may wait for a later update to weigh them. With `erase`, no
        file keeps a trace of what was deleted.
        """
        with self._updating(settle=settle, erase=erase) as update:
            yield update
        if settle:
            self._refit_while_due(update.added)

    def store_cap(self) -> None:
        """Apply a newly given cap. Each update of the site does so too, but none of a user's."""
        if self._max_megabytes:
            with self.folder.reading() as ledger:
                stored = ledger.state() if ledger else State()
            if stored.max_megabytes != self._max_megabytes:
                with self.update():
                    pass

    def _refit_while_due(self, added: list[int]) -> None:
        """Refit outside the write lock, so that others go on learning."""
        is_due = balance.refit_is_due(self._state)
        while is_due:
            # A few messages do without the refit of another process, and many wait for theirs.
            with self.folder.refitting(wait=len(added) > balance.FEW_MESSAGES) as is_our_turn:
                if not is_our_turn:
                    with self._updating(settle=False, erase=False) as update:
                        update.weigh(added)
                    return
                with self.folder.reading() as ledger:
                    refit = (
                        ledger and balance.refit_is_due(ledger.state()) and balance.refit(ledger)
                    )
                if refit:
                    with self._updating(settle=True, erase=False) as update:
                        update.adopt(refit)
            # Others may have left a refit to us until just now.
            self.folder.sync()
            with self.folder.reading() as ledger:
                is_due = ledger is not None and balance.refit_is_due(ledger.state())

    @contextmanager
    def _updating(self, *, settle: bool, erase: bool) -> Iterator[SiteUpdate]:
        try:
            with self.folder.writing(erase=erase) as ledger:
                if any(lent.counts is self._counts for lent in self._lent):
                    self._counts = None  # work on counts of our own
                counts = self._catch_up(ledger)
                update = SiteUpdate(ledger, self._state, counts, settle=settle)
                self._state.max_megabytes = self._max_megabytes or self._state.max_megabytes
                yield update
                update.finish(erase=erase)
                self._counts = update.counts
                is_outdated = update.table_is_outdated
                table.save(self.folder.path, ledger, self._counts, is_outdated=is_outdated)
                self._state.stamp = os.urandom(8).hex()
                ledger.save_state(self._state)
                self._loaded = self._version(ledger)
        except BaseException:
            self._counts = None  # memory is ahead of the ledger
            raise
        finally:
            self._classifier = None

    def _catch_up(self, ledger: Ledger | None) -> Counts:
        if self._counts is None or self._loaded != self._version(ledger):
            self._state = ledger.state() if ledger else State()
            self._counts = table.load_counts(self.folder.path, ledger) if ledger else Counts()
            self._loaded, self._classifier = self._version(ledger), None
        return self._counts

    def _version(self, ledger: Ledger | None) -> object:
        return ledger and table.version(self.folder.path, ledger)
