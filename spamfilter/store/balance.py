"""Keep the site's weights in balance as messages come and go.

A new message is weighed against the model as it stands. When the model has moved too far that way,
a refit chooses all weights afresh. A refit depends only on which messages have which label, so
neither order nor mistakes outlive it.
"""

from bisect import bisect
from collections.abc import Container
from itertools import accumulate
from typing import NamedTuple

from spamfilter.bayes import guard, trainer
from spamfilter.bayes.counts import Counts, Weights
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features
from spamfilter.store import database
from spamfilter.store.ledger import Ledger, Row
from spamfilter.store.records import FEATURES_ROW_BYTES, Entry, State
from spamfilter.store.reference import load_reference
from spamfilter.store.table import TABLE_BYTES
from spamfilter.store.update import Update

FEW_MESSAGES = 10
# All are shares of the model, so refits grow rarer as they grow longer.
MAX_WAITING = 0.25
"""Of a class. More new messages than this are learned by a refit."""
MAX_SKEW = 0.03
"""Of the weight. At 0.1, reporting only spam loses four times the ham."""
MAX_REMOVED = 0.02
SKEW_LEFT = 0.8
"""After a message of the other class, since a mixed stream corrects itself."""
PRUNED_TO, PRUNED_ENOUGH = 0.8, 0.9
"""Of the room under the cap: the aim, and the point up to which no weight is given up for it."""
SPARED_SHARE = 0.25
"""Of a class's room."""
MAX_UNMEASURED = 0.05
"""Of the messages. When more have come or gone, the guard's bars are measured again."""
MEASURED_SPAM = 1_500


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
    spam = ledger.fair_sample(Label.SPAM, MEASURED_SPAM if counts.table.any() else 0)
    return guard.measure_bars(counts, state.weighed, spam, load_reference())


def refit_is_due(state: State) -> bool:
    """Tell whether the weights have drifted, or too many messages wait for theirs."""
    return _many_wait(state) or abs(state.skew) > MAX_SKEW * state.weight


def _many_wait(state: State) -> bool:
    return any(state.waiting[label] > MAX_WAITING * state.weighed[label] for label in Label)


class SiteUpdate(Update):
    """Changes the ledger, its summary and the counts together."""

    def __init__(self, ledger: Ledger, state: State, counts: Counts, *, settle: bool) -> None:
        super().__init__(ledger, state)
        self._settles = settle
        self.counts = counts
        self._lost_weight = False
        self.table_is_outdated = False
        """The table's file holds weight that the ledger no longer has."""

    def finish(self, *, erase: bool) -> None:
        """Leave a model that is safe to read, and under its cap. A refit may still be due."""
        state = self.state
        # The weights that were chosen beside a forgotten message are a trace of it.
        self._make_up_for_loss(0 if erase else MAX_REMOVED)
        room = state.max_megabytes * 1_000_000 - TABLE_BYTES - database.MAX_LOG_BYTES
        if self._settles:
            self._weigh_waiting()
        if state.stored_bytes > room:
            self._fit_into(room)
        if self._settles:  # until then, new messages will fill the free pages
            database.shrink(self.ledger.connection)
        has_moved = state.unmeasured > MAX_UNMEASURED * sum(state.messages.values())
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
        # Pruning takes the weightless by identity, from the top.
        place = 1 - int.from_bytes(identity) / 256 ** len(identity)
        is_doomed = place * state.messages[label] < state.pruned[label]
        if is_doomed and not self._settles and self._is_easy(features, label):
            self.ledger.insert_pruned(identity, entry)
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
            doubt = trainer.doubt_after(state.weighed, trainer.NEW_DOUBT)
            weighing = trainer.teach(self.counts, self.ledger.features(row_id), label, doubt)
        self.ledger.add_weighings([(row_id, weighing)])
        if (label is Label.SPAM) != (state.skew > 0):
            state.skew = int(state.skew * SKEW_LEFT)
        added = sum(weighing.weights)
        state.skew += added if label is Label.SPAM else -added
        state.weight += added
        state.waiting[label] -= 1
        state.unmeasured += 1

    def _take_out(self, row: Row) -> None:
        super()._take_out(row)
        self.state.unmeasured += 1
        self.table_is_outdated |= row.is_in_table
        if any(row.weights):
            negated = Weights().plus(row.weights, -1)
            self.counts.add_message(self.ledger.features(row.id), row.entry.label, negated)
            self.state.weight -= sum(row.weights)
            self.state.removed += sum(row.weights)
            self._lost_weight = True

    def _pruning_order(self, label: Label, room_bytes: float) -> list[Row]:
        """Spare a random sample, as what is easy now may be needed beside mail still to come."""
        rows = super()._pruning_order(label, room_bytes)
        sizes = {row.id: row.size + FEATURES_ROW_BYTES for row in rows}
        members = self.ledger.shuffled(label)
        count = bisect(list(accumulate(map(sizes.__getitem__, members))), SPARED_SHARE * room_bytes)
        spared = set(members[:count])
        return sorted(rows, key=lambda row: row.id in spared)

    def _make_up_for_loss(self, allowed_share: float) -> None:
        """Readers must never see much weight taken out and the balance not restored."""
        if self._lost_weight and self.state.removed > allowed_share * self.state.weight:
            self._refit()

    def _fit_into(self, room_bytes: int) -> None:
        """Prune what weighs nothing. That is usually enough, and needs no refit."""
        self._pass_easy()
        if not _many_wait(self.state):
            self._prune(PRUNED_TO * room_bytes, only_weightless=True)
        if self.state.stored_bytes > PRUNED_ENOUGH * room_bytes:
            if any(self.state.waiting.values()):
                self._refit()
            self._prune(PRUNED_TO * room_bytes)
            self._make_up_for_loss(MAX_REMOVED)

    def _pass_easy(self) -> None:
        """End the wait of the messages that would get no weight."""
        for label in Label:
            easy = [
                (row_id, trainer.Weighing())
                for row_id in self.ledger.waiting(label)
                if self._is_easy(self.ledger.features(row_id), label)
            ]
            self.ledger.add_weighings(easy)
            self.state.waiting[label] -= len(easy)
