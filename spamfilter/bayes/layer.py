"""A user's layer: counts that are added to the site's.

People mostly report only spam, so a layer is fitted beside a sample of the site's own mail, which
keeps common words where they were. It holds only features of the user's own messages. That
is not safe enough: until the user has taught both classes, a layer takes mail no further than
unsure. Only `model.judge` does, for copies of the reports and for senders that recur in them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import guard, trainer, tuning
from spamfilter.bayes.classifier import Assessment, Classifier, trust
from spamfilter.bayes.counts import SLOTS, Breakdown, Counts, Table, Weights, slots_of
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

Taught = Sequence[tuple[Features, Label]]

_ENTRY = np.dtype("<i4")


class Layer(NamedTuple):
    """The slots that a layer adds to, in order, and what it adds."""

    slots: Table
    rows: Table

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Layer":
        """Read what `to_bytes` wrote, or raise ValueError."""
        numbers = np.frombuffer(stored, _ENTRY).reshape(3, -1)
        return cls(numbers[0], numbers[1:].T)

    def to_bytes(self) -> bytes:
        """Write the slots, then the ham weights, then the spam weights."""
        return np.vstack((self.slots, self.rows.T)).astype(_ENTRY).tobytes()


class LayeredCounts(Counts):
    """Reads as the sum of the site's counts and a layer."""

    def __init__(self, site: Counts, layer: Layer) -> None:
        super().__init__(site.table)
        self._layer = layer

    def rows(self, features: Features) -> Table:
        """Return the (ham, spam) weights of each feature."""
        rows, slots = super().rows(features), slots_of(features).astype(_ENTRY)
        if len(self._layer.slots):
            places = self._layer.slots.searchsorted(slots)
            found = self._layer.slots.take(places, mode="clip") == slots
            rows[found] += self._layer.rows[places[found]]
        return rows


@dataclass(frozen=True, eq=False)
class UserClassifier:
    """Scores by the site's counts with a user's layer, within the limit that protects ham."""

    site: Classifier
    layer: Layer
    messages: Mapping[Label, int]
    """The user's own."""
    bars: guard.Bars | None
    """None while the site's serve."""

    @property
    def counts(self) -> Counts:
        """The site's counts with the layer."""
        return self._layered.counts

    def assess(self, features: Features) -> Assessment:
        """Score a message."""
        layered = self._layered.assess(features)
        if layered.log_odds <= 0 or trust(self.messages) == 1:
            return layered
        by_site = self.site.assess(features)
        return by_site._replace(log_odds=min(layered.log_odds, max(by_site.log_odds, 0)))

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of the assessed log-odds."""
        terms = self._layered.breakdown(features)
        moved = self.assess(features).log_odds - self._layered.assess(features).log_odds
        terms.others["your layer has too few lessons to say more"] = moved
        return terms

    @cached_property
    def _layered(self) -> Classifier:
        return replace(
            self.site,
            counts=LayeredCounts(self.site.counts, self.layer),
            messages={label: self.site.messages[label] + self.messages[label] for label in Label},
            bars=self.bars or self.site.bars,
        )


class _Draft(Counts):
    """A copy of the site's counts, in which only the open slots change."""

    def __init__(self, site: Counts) -> None:
        super().__init__(site.table.copy())
        self.open = np.zeros(SLOTS, np.bool_)

    def add(self, features: Features, label: Label, weights: int | NDArray[np.int32]) -> None:
        is_open = self.open.take(slots_of(features))
        super().add(features, label, np.multiply(weights, is_open, dtype=np.int32))


def fit_layer(
    site: Counts, own: Taught, read_anchors: Callable[[], Taught]
) -> tuple[Layer, list[trainer.Weighing]]:
    """Learn the user's messages on top of the site's counts, beside anchors: the site's messages.

    Also return each of the user's weights, and its first error or the site's if that is greater.
    """
    if not any(trainer.error_of(site.score(features), label) for features, label in own):
        return Layer.from_bytes(b""), [trainer.Weighing()] * len(own)
    anchors = read_anchors()
    draft, errors, weights = _Draft(site), [0.0] * len(own), [Weights()] * len(own)
    # As in a refit, one class alone teaches nothing.
    has_both = {label for _, label in (*own, *anchors)} == set(Label)
    for number in range(tuning.LAYER_PASSES * has_both):
        is_learned = True
        for index, (features, label) in enumerate(own):
            error = trainer.error_of(draft.score(features), label)
            if number == 0:
                by_site = site.score(features)  # 0 while the site knows nothing
                errors[index] = max(error, trainer.error_of(by_site, label) if by_site else 0)
            if error:
                is_learned = False
                draft.open[slots_of(features)] = True
                added = trainer.teach(draft, features, label, trainer.BELIEVE_ALL).weights
                weights[index] = weights[index].plus(added)
        if is_learned:
            break
        # As in a refit, only those with an error are weighed again.
        anchors = [
            (features, label)
            for features, label in anchors
            if trainer.teach(draft, features, label, tuning.NEW_SLIP_SCORE).error
        ]
    slots = np.flatnonzero(draft.open)
    layer = Layer(slots.astype(np.int32), draft.table[slots] - site.table[slots])
    return layer, list(map(trainer.Weighing, errors, weights))
