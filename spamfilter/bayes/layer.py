"""A user's layer: counts that are added to the site's.

It holds only features of the user's own messages, and `layering` fits it beside the site's mail.
That is not safe enough: until the user has taught both classes, a layer takes mail no further than
unsure. Only `model.judge` does, for copies of the reports and for senders that recur in them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamfilter.bayes import guard
from spamfilter.bayes.classifier import Assessment, Classifier, trust
from spamfilter.bayes.counts import Breakdown, Counts, Table, slots_of
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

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
