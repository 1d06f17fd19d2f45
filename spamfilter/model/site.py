"""The site's model: read it as a classifier, or change it in a transaction."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from spamfilter.bayes import tuning
from spamfilter.bayes.classifier import Classifier, Scorer, trust
from spamfilter.bayes.counts import Counts
from spamfilter.bayes.guard import USUAL_BARS, Bars
from spamfilter.bayes.starter import advice_scale
from spamfilter.bayes.verdict import Label
from spamfilter.model import correspondents
from spamfilter.model.judge import Judge
from spamfilter.model.taught import TaughtMail
from spamfilter.store import bars as bars_file
from spamfilter.store import facts, table
from spamfilter.store.budget import Budget
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import SITE, State
from spamfilter.store.shipped import load_reference, load_starter

if TYPE_CHECKING:
    from spamfilter.bayes.layering import Scored
    from spamfilter.model.weighing import SiteUpdate


class SiteModel:
    """Keeps the counts in memory equal to the ledger, whoever changes it."""

    user = SITE

    def __init__(self, folder: Folder, *, starter: bool, max_megabytes: int | None = None) -> None:
        self.folder = folder
        self._starter = starter
        self._max_megabytes = max_megabytes
        self._has_contacts = False
        """Whether the site or any user had taught sent mail when a classifier was last made."""
        self.has_senders = False
        """Whether anyone's list had an entry then."""
        self._state = State()
        self._loaded: object = None
        self._counts: Counts | None = None
        self._classifier: Classifier | None = None
        self._taught: list[TaughtMail] = []
        """Goes with the last classifier, and is empty while there is no ledger."""
        self.anchors: Scored | None = None
        """Kept here by `users` for the last classifier's counts, as they take long to score."""
        self._lent: WeakSet[Classifier] = WeakSet()
        """The classifiers that callers still hold. An update changes the counts in place unless one
        of these has them, since copying 17 MB would double the time of a single lesson."""

    def judge(self) -> Judge:
        """Return a judge for the latest commit."""
        return self.judge_with(self.classifier(), SITE)

    def judge_with(self, scorer: Scorer, user: bytes, *own: TaughtMail) -> Judge:
        """Return a judge with this scorer, the site's mail as of the last classifier, and more."""
        spare = partial(correspondents.reason_to_spare, self.folder, user)
        return Judge(scorer, [*self._taught, *own], spare if self._has_contacts else None)

    def classifier(self) -> Classifier:
        """Return a classifier for the latest commit. No later update changes it."""
        if cached := self.cached_for(SITE):
            return cached
        with self.folder.reading() as ledger:
            return self.classifier_in(ledger)

    def cached_for(self, user: bytes) -> Classifier | None:
        """Return the cached classifier, or None if the site has changed or the user has a layer."""
        if self._classifier and self._loaded == self.folder.version(user):
            return self._lend(self._classifier)
        return None

    def classifier_in(self, ledger: Ledger | None) -> Classifier:
        """Return a classifier for the version that an open transaction sees."""
        counts = self._catch_up(ledger)
        self._has_contacts = ledger is not None and ledger.has_contacts()
        self.has_senders = ledger is not None and facts.has_senders(ledger.connection)
        if self._classifier is None:
            self.anchors = None
            young = trust(self._state.weighed) < 1
            of_all = young or self._state.weighed[Label.HAM] < tuning.YOUNG_HAM
            bars, self._taught = USUAL_BARS, []
            if ledger:
                bars = tuple(self._state.bars or self._missing_bars(ledger, counts))
                self._taught = [TaughtMail(self.folder, ledger, watches_all=of_all)]
            self._classifier = Classifier(
                counts,
                self._state.weighed,
                load_reference(),
                bars,
                load_starter() if self._starter and advice_scale(self._state.weighed) else None,
            )
        return self._lend(self._classifier)

    def _missing_bars(self, ledger: Ledger, counts: Counts) -> Bars:
        """Measure the bars of a model that 0.1.0 trained, once for all its readers."""
        path, stamp = self.folder.path, self._state.stamp
        if not self._state.weight:
            return USUAL_BARS
        if not (bars := bars_file.load(path, stamp)):
            from spamfilter.model import weighing  # noqa: PLC0415 - hooks need not load it

            bars = weighing.measure_bars(ledger, self._state, counts)
            bars_file.save(path, stamp, bars)
        return bars

    def _lend(self, classifier: Classifier) -> Classifier:
        # A copy, as our own would stay in `_lent` for ever.
        lent = replace(classifier)
        self._lent.add(lent)
        return lent

    @contextmanager
    def update(self, *, is_last: bool = True, erase: bool = False) -> Iterator["SiteUpdate"]:
        """Change the model: wholly and durably, or not at all.

        Unless it `is_last` of its run, new messages wait for a later update to weigh them. With
        `erase`, no file keeps a trace of what was deleted. Only this creates a model.
        """
        with self._updating(is_last=is_last, erase=erase) as update:
            yield update
        if is_last:
            self._refit_while_due(update.added)

    def step_bytes(self) -> float:
        """Return how many bytes of messages one update may add, for the cap to hold meanwhile."""
        return Budget(self._max_megabytes or self._stored_megabytes()).step_bytes

    def _stored_megabytes(self) -> int:
        with self.folder.reading() as ledger:
            return (ledger.state() if ledger else State()).max_megabytes

    def store_cap(self) -> None:
        """Apply a newly given cap. Each update of the site does so too, but none of a user's."""
        if self._max_megabytes and self._max_megabytes != self._stored_megabytes():
            with self.update():
                pass

    def _refit_while_due(self, added: list[int]) -> None:
        """Refit outside the write lock, so that others go on learning."""
        from spamfilter.model import weighing  # noqa: PLC0415

        is_due = weighing.refit_is_due(self._state)
        while is_due:
            # A few messages do without the refit of another process, and many wait for theirs.
            with self.folder.refitting(wait=len(added) > tuning.FEW_MESSAGES) as is_our_turn:
                if not is_our_turn:
                    with self._updating(is_last=False, erase=False) as update:
                        update.weigh(added)
                    return
                with self.folder.reading() as ledger:
                    refit = (
                        ledger and weighing.refit_is_due(ledger.state()) and weighing.refit(ledger)
                    )
                if refit:
                    with self._updating(is_last=True, erase=False) as update:
                        update.adopt(refit)
            # Others may have left a refit to us until just now.
            self.folder.sync()
            with self.folder.reading() as ledger:
                is_due = ledger is not None and weighing.refit_is_due(ledger.state())

    @contextmanager
    def _updating(self, *, is_last: bool, erase: bool) -> Iterator["SiteUpdate"]:
        from spamfilter.model import weighing  # noqa: PLC0415

        try:
            with self.folder.writing(is_last=is_last, erase=erase) as ledger:
                if any(lent.counts is self._counts for lent in self._lent):
                    self._counts = None  # work on counts of our own
                counts = self._catch_up(ledger)
                if self._state.bars is None:
                    bars_file.delete(self.folder.path)
                update = weighing.SiteUpdate(ledger, self._state, counts, is_last=is_last)
                self._state.max_megabytes = self._max_megabytes or self._state.max_megabytes
                yield update
                update.finish(erase=erase)
                self._counts = update.counts
                self._state.stamp = os.urandom(8).hex()
                ledger.save_state(self._state)
                is_outdated = update.table_is_outdated
                table.save(self.folder.path, ledger, self._counts, is_outdated=is_outdated)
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
