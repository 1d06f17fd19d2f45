"""One transaction's changes, and the one way to keep the weights in balance: refitting.

Learning records a message without a weight; forgetting and relabelling take a weight out. `settle`
then weighs the new messages against the model as it stands, unless the model has moved so far from
its last refit that all weights are chosen afresh. A refit depends only on which messages have which
label, so neither order nor old mistakes outlive it.
"""

from spamfilter.bayes import trainer
from spamfilter.bayes.counts import Counts
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import Entry, State, revise

# Both are shares of the model, so refits grow rarer as they grow longer.
REFIT_GROWTH = 0.5
"""Refit when a class has grown or shrunk by this share."""
REFIT_DISTURBANCE = 0.02
"""Refit when this share of the weight is one-sided or removed. At 0.05, ham is lost."""


class Update:
    """Changes the ledger, its summary and the counts together."""

    def __init__(self, ledger: Ledger, state: State, counts: Counts) -> None:
        self._ledger = ledger
        self._state = state
        self.counts = counts
        self.table_is_outdated = False
        """The table's file holds weight that the ledger no longer has."""

    def learn(self, identity: bytes, taught: Entry, features: Features, sketch: bytes) -> None:
        """Record a message. It counts once it has been settled."""
        old = self._ledger.find(identity)
        _, entry = revise(old.entry if old else None, taught)
        if old and old.entry._replace(inferred=entry.inferred) == entry:
            if old.entry != entry:
                self._ledger.confirm(old.id)
            return
        if old:
            self._remove(old)
        self._ledger.insert(identity, entry, features, sketch)
        self._state.messages[entry.label] += 1

    def forget(self, identity: bytes) -> bool:
        """Remove a message, and tell whether it was known."""
        old = self._ledger.find(identity)
        if old:
            self._remove(old)
        return old is not None

    def settle(self) -> None:
        """Weigh every waiting message, whoever recorded it, and restore the balance."""
        waiting = {label: self._ledger.unweighed(label) for label in Label}
        for row_id, label in trainer.interleave(waiting):
            if self._refit_is_due():
                break
            self._weigh(row_id, label)
        if self._refit_is_due():
            self._refit()

    def _remove(self, row: Row) -> None:
        if row.weight:
            self.counts.add(self._ledger.features(row.id), row.entry.label, -row.weight)
            self._state.removed += row.weight
            self.table_is_outdated = True
        self._ledger.delete(row.id)
        self._state.messages[row.entry.label] -= 1

    def _weigh(self, row_id: int, label: Label) -> None:
        weight = 0
        if all(self._state.fitted.values()):
            weight, _ = trainer.teach(self.counts, self._ledger.features(row_id), label)
        self._ledger.set_weight(row_id, weight)
        self._state.skew += weight if label is Label.SPAM else -weight

    def _refit_is_due(self) -> bool:
        state = self._state
        disturbance = abs(state.skew) + state.removed
        sizes = ((state.messages[label], state.fitted[label]) for label in Label)
        return disturbance > REFIT_DISTURBANCE * sum(self.counts.totals.values()) or any(
            max(pair) > (1 + REFIT_GROWTH) * min(pair) for pair in sizes
        )

    def _refit(self) -> None:
        fit = trainer.refit(
            {label: self._ledger.shuffled(label) for label in Label}, self._ledger.features
        )
        self._ledger.replace_weights(fit.weights)
        self.counts = fit.counts
        self._state.calibration = fit.calibration
        self._state.fitted = self._state.messages.copy()
        self._state.skew = self._state.removed = 0
        self.table_is_outdated = True
