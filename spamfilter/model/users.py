"""One user's model: the site's, under a layer of what that user taught."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from spamfilter.bayes import tuning
from spamfilter.bayes.classifier import trust
from spamfilter.bayes.counts import Counts
from spamfilter.bayes.guard import measure_bars
from spamfilter.bayes.layer import Layer, LayeredCounts, UserClassifier
from spamfilter.bayes.layering import Scored, fit_layer
from spamfilter.bayes.trainer import Weighing, interleave
from spamfilter.bayes.verdict import Label
from spamfilter.model.judge import Judge
from spamfilter.model.pruning import SENT_BYTES, prune
from spamfilter.model.site import SiteModel
from spamfilter.model.taught import TaughtMail
from spamfilter.model.update import Update
from spamfilter.store.ledger import DamagedLedgerError, Ledger, Row
from spamfilter.store.shipped import load_control_ham, load_reference
from spamfilter.store.votes import Votes


class UserModel:
    """Reads a layer afresh for each use, so that users cost no memory."""

    def __init__(self, site: SiteModel, user: bytes) -> None:
        self.folder = site.folder
        self.user = user
        self._site = site

    def judge(self) -> Judge:
        """Return a judge for the latest commit."""
        if cached := self._site.cached_for(self.user):
            return self._site.judge_with(cached, self.user)
        with self.folder.reading(self.user) as ledger:
            site = self._site.classifier_in(ledger and Ledger(ledger.connection))
            if ledger is None or not any((own := ledger.state()).weighed.values()):
                return self._site.judge_with(site, self.user)
            try:
                layer = Layer.from_bytes(ledger.layer())
            except ValueError as error:
                raise DamagedLedgerError("a user's layer is unreadable") from error
            return self._site.judge_with(
                UserClassifier(site, layer, own.weighed, tuple(own.bars) if own.bars else None),
                self.user,
                TaughtMail(self.folder, ledger, watches_all=True),
            )

    def step_bytes(self) -> float:
        """Set no limit to one update, since a layer comes on top of the cap."""
        return math.inf

    @contextmanager
    def update(self, *, is_last: bool = True, erase: bool = False) -> Iterator[Update]:
        """Change the layer: wholly and durably, or not at all. No message is left waiting."""
        with self.folder.writing(self.user, is_last=is_last, erase=erase) as ledger:
            update = _LayerUpdate(ledger, ledger.state())
            yield update
            site = Ledger(ledger.connection)
            counts = self._site.classifier_in(site).counts
            update.finish(counts, partial(self._anchors, site, counts))

    def _anchors(self, site: Ledger, counts: Counts) -> Scored:
        """Return the site's messages that layers are fitted beside, which all users share."""
        if self._site.anchors is None:
            # Ham last, so that it is corrected last.
            ids = [(i, label) for label in (Label.SPAM, Label.HAM) for i in _anchors(site, label)]
            self._site.anchors = Scored(counts, [(site.features(i), label) for i, label in ids])
        return self._site.anchors


class _LayerUpdate(Update):
    def delete(self, row: Row) -> None:
        """Also take back the message's vote."""
        Votes(self.ledger.connection).retract(self.ledger.user, self.ledger.identity_of(row.id))
        super().delete(row)

    def finish(self, site: Counts, anchors: Callable[[], Scored]) -> None:
        """Fit the layer, and keep within its room by pruning what was easiest to learn."""
        layer = self._fit(site, anchors)
        if self.state.stored_bytes > tuning.LAYER_BYTES + self.state.sent * SENT_BYTES:
            prune(self, tuning.PRUNED_TO_SHARE * tuning.LAYER_BYTES, spared_sent=self.state.sent)
            layer = self._fit(site, anchors)
        if any(self.state.messages.values()):
            self.ledger.save_state(self.state, layer.to_bytes())
        else:
            self.ledger.put_summary(None)

    def _fit(self, site: Counts, anchors: Callable[[], Scored]) -> Layer:
        ledger = self.ledger
        new = dict(interleave({label: ledger.waiting(label) for label in Label}))
        every = interleave({label: ledger.shuffled(label) for label in Label})
        # New messages come last, so that their errors are those that the user saw.
        every.sort(key=lambda entry: entry[0] in new)
        own = [(ledger.features(row_id), label) for row_id, label in every]
        layer, weighings = fit_layer(site, Scored(site, own), anchors)
        # Pruning goes by these errors. Corrections get the upper half, so bulk mail goes first.
        is_correction = len(new) <= tuning.FEW_MESSAGES
        ledger.add_weighings(
            (row_id, Weighing(error and (error + is_correction) / 2))
            for (row_id, _), (error, _) in zip(every, weighings, strict=True)
            if row_id in new
        )
        self.state.waiting = dict.fromkeys(Label, 0)
        self.state.bars = None
        if trust(self.state.messages) == 1:  # from now on, the layer can convict
            spam = [
                (features, weights)
                for (features, label), (_, weights) in zip(own, weighings, strict=True)
                if label is Label.SPAM
            ]
            site_ledger = Ledger(ledger.connection)
            spam += site_ledger.fair_sample(Label.SPAM, tuning.ANCHORS // 2)
            of_site = site_ledger.state().weighed
            messages = {label: of_site[label] + self.state.messages[label] for label in Label}
            counts = LayeredCounts(site, layer)
            self.state.bars = list(
                measure_bars(counts, messages, spam, load_reference(), load_control_ham())
            )
        return layer


def _anchors(site: Ledger, label: Label) -> list[int]:
    hardest = site.hardest(label, tuning.ANCHORS // 2)
    return list(dict.fromkeys(site.sample(label, tuning.ANCHORS // 2) + hardest))
