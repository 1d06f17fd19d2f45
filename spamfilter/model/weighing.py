"""Weigh the site's messages, and keep their weights in balance as messages come and go.

A new message is weighed against the model as it stands. When the model has moved too far that way,
a refit chooses all weights afresh. A refit depends only on which messages have which label, so
neither order nor mistakes outlive it.
"""

from collections.abc import Container
from typing import NamedTuple

from spamfilter.bayes import guard, trainer, tuning
from spamfilter.bayes.counts import Counts, Weights
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.model import pruning
from spamfilter.model.update import Update
from spamfilter.store.budget import Budget
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import Entry, State
from spamfilter.store.shipped import load_control_ham, load_reference


class Refit(NamedTuple):
    """New weights for the messages up to `last_id`."""

    fit: trainer.Fit[int]
    last_id: int


def refit(ledger: Ledger) -> Refit:
    """Choose all weights afresh. This only reads."""
    ids = {label: ledger.shuffled(label) for label in Label}
    last_id = max(max(members, default=0) for members in ids.values())
    return Refit(trainer.refit(ids, ledger.features), last_id)


def measure_bars(ledger: Ledger, state: State, counts: Counts) -> guard.Bars:
    """Set the guard's bars for the site's counts. This only reads."""
    spam = ledger.fair_sample(Label.SPAM, tuning.MEASURED_SPAM if state.weight else 0)
    return guard.measure_bars(counts, state.weighed, spam, load_reference(), load_control_ham())


def refit_is_due(state: State) -> bool:
    """Tell whether the weights have drifted, or too many messages wait for theirs."""
    return _many_wait(state) or abs(state.skew) > tuning.MAX_SKEW_SHARE * state.weight


def _many_wait(state: State) -> bool:
    kept = {label: state.weighed[label] - state.pruned[label] for label in Label}
    return any(state.waiting[label] > tuning.MAX_WAITING_SHARE * kept[label] for label in Label)


class SiteUpdate(Update):
    """Changes the ledger, its summary and the counts together.

    New messages wait for their weights until the transaction that `is_last` of its run.
    """

    def __init__(self, ledger: Ledger, state: State, counts: Counts, *, is_last: bool) -> None:
        super().__init__(ledger, state)
        self._is_last = is_last
        self.counts = counts
        self._lost_weight = False
        self.table_is_outdated = False
        """The table's file holds weight that the ledger no longer has."""

    def finish(self, *, erase: bool) -> None:
        """Leave a model that is safe to read, and under its cap. A refit may still be due."""
        state = self.state
        is_small = sum(state.messages.values()) <= tuning.SMALL_MODEL_MESSAGES
        self._refit_after_removal(0 if erase and is_small else tuning.MAX_REMOVED_SHARE)
        room = Budget(state.max_megabytes).room_bytes
        if self._is_last:
            self._weigh_waiting()
        if state.stored_bytes > room:
            self._fit_into(room)
        has_moved = state.unmeasured > tuning.MAX_UNMEASURED_SHARE * sum(state.messages.values())
        if state.bars is None or (has_moved and not refit_is_due(state)):
            state.bars, state.unmeasured = list(measure_bars(self.ledger, state, self.counts)), 0

    def weigh(self, row_ids: Container[int]) -> None:
        """Weigh these messages now, if they wait, though a refit is due."""
        for row_id, label in self._waiting():
            if row_id in row_ids:
                self._weigh(row_id, label)

    def adopt(self, new: Refit) -> None:
        """Take the weights of a refit that began before this transaction."""
        kept = {row_id for label in Label for row_id in self.ledger.shuffled(label)}
        self._adopt(new if kept.issuperset(new.fit.weighings) else refit(self.ledger))

    def _add(self, identity: bytes, entry: Entry, features: Features, sketch: bytes) -> None:
        """In a long run, do not write the features that the next pruning would drop."""
        label, state = entry.label, self.state
        is_doomed = pruning.would_prune_if_weightless(identity, label, state)
        if is_doomed and not self._is_last and self._is_easy(features, label):
            self.ledger.insert_new(identity, entry, features[:0], b"")
            state.pruned[label] += 1
        else:
            super()._add(identity, entry, features, sketch)

    def _is_easy(self, features: Features, label: Label) -> bool:
        return not trainer.error_of(self.counts.score(features), label)

    def _refit(self) -> None:
        self._adopt(refit(self.ledger))

    def _adopt(self, new: Refit) -> None:
        self.ledger.replace_weighings(new.fit.weighings, new.last_id)
        self.counts = new.fit.counts
        self.state.waiting = {label: len(self.ledger.waiting(label)) for label in Label}
        self.state.weight = sum(sum(weights) for _, weights in new.fit.weighings.values())
        self.state.skew = self.state.removed = 0
        self.state.bars = None
        self.table_is_outdated = True

    def _weigh_waiting(self) -> None:
        if _many_wait(self.state):
            return
        for row_id, label in self._waiting():
            self._weigh(row_id, label)
            if refit_is_due(self.state):
                return

    def _waiting(self) -> list[tuple[int, Label]]:
        return trainer.interleave({label: self.ledger.waiting(label) for label in Label})

    def _weigh(self, row_id: int, label: Label) -> None:
        state, weighing = self.state, trainer.Weighing()
        if all(state.weighed.values()):
            slip_score = trainer.slip_score_for(state.weighed, tuning.NEW_SLIP_SCORE)
            weighing = trainer.teach(self.counts, self.ledger.features(row_id), label, slip_score)
        self.ledger.add_weighings([(row_id, weighing)])
        if (label is Label.SPAM) != (state.skew > 0):
            state.skew = int(state.skew * tuning.SKEW_LEFT)
        added = sum(weighing.weights)
        state.skew += added if label is Label.SPAM else -added
        state.weight += added
        state.waiting[label] -= 1
        state.unmeasured += 1

    def take_out(self, row: Row) -> None:
        """Also take the message's weights out of the counts."""
        super().take_out(row)
        self.state.unmeasured += 1
        self.table_is_outdated |= row.is_in_table
        if any(row.weights):
            negated = Weights().plus(row.weights, -1)
            self.counts.add_message(self.ledger.features(row.id), row.entry.label, negated)
            self.state.weight -= sum(row.weights)
            self.state.removed += sum(row.weights)
            self._lost_weight = True

    def _refit_after_removal(self, allowed_share: float) -> None:
        """Refit within this transaction, so that no reader sees counts with much weight missing."""
        if self._lost_weight and self.state.removed > allowed_share * self.state.weight:
            self._refit()

    def _fit_into(self, room_bytes: int) -> None:
        """Prune what weighs nothing. That is usually enough, and needs no refit."""
        self._settle_easy()
        if not _many_wait(self.state):
            pruning.prune(self, tuning.PRUNED_TO_SHARE * room_bytes, only_weightless=True)
        if self.state.stored_bytes > tuning.PRUNED_ENOUGH_SHARE * room_bytes:
            if any(self.state.waiting.values()):
                self._refit()
            pruning.prune(self, tuning.PRUNED_TO_SHARE * room_bytes)
            self._refit_after_removal(tuning.MAX_REMOVED_SHARE)

    def _settle_easy(self) -> None:
        """Mark the waiting messages that would get no weight as weighed, so they can be pruned."""
        for label in Label:
            easy = [
                (row_id, trainer.Weighing())
                for row_id in self.ledger.waiting(label)
                if self._is_easy(self.ledger.features(row_id), label)
            ]
            self.ledger.add_weighings(easy)
            self.state.waiting[label] -= len(easy)
