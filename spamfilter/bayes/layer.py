"""A user's layer: counts that are added to the site's.

People mostly report only spam, so a layer is fitted beside a sample of the site's own mail, which
keeps common words where they were. It holds only features of the user's own messages. That
is not safe enough: until the user has taught both classes, a layer takes mail no further than
unsure, unless it comes from a reported sender or is a near copy of a report.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamfilter.bayes import copies, trainer
from spamfilter.bayes.classifier import Classifier, trust
from spamfilter.bayes.counts import SLOTS, Breakdown, Counts, Table, slots_of
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

Taught = Sequence[tuple[Features, Label]]

PASSES = 3
MIN_SENDER_REPORTS, MAX_SENDER_REPORTS = 2, 5
"""Each adds 1 to the log-odds. One alone could be a slip, or a forged address."""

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
    sketches: copies.Sketches

    def log_odds(self, features: Features) -> float:
        """Return the natural logarithm of the odds that the message is spam."""
        log_odds = self._layered.log_odds(features)
        ham, spam = self.sketches.from_same_sender(features)
        if spam >= MIN_SENDER_REPORTS and not ham:
            log_odds += min(spam, MAX_SENDER_REPORTS)
        elif log_odds > 0 and trust(self.messages) < 1:
            log_odds = min(log_odds, max(self.site.log_odds(features), 0))
        return self.sketches.adjusted(log_odds, features)

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""
        terms = self._layered.breakdown(features)
        moved = self.log_odds(features) - self._layered.log_odds(features)
        terms.others["related to your reports" if moved > 0 else "your layer's limits"] = moved
        return terms

    @cached_property
    def _layered(self) -> Classifier:
        return replace(
            self.site,
            counts=LayeredCounts(self.site.counts, self.layer),
            messages={label: self.site.messages[label] + self.messages[label] for label in Label},
        )


class _Draft(Counts):
    """A copy of the site's counts, in which only the open slots change."""

    def __init__(self, site: Counts) -> None:
        super().__init__(site.table.copy())
        self.open = np.zeros(SLOTS, np.bool_)

    def add(self, features: Features, label: Label, weight: int) -> None:
        super().add(features[self.open[slots_of(features)]], label, weight)


def fit_layer(site: Counts, own: Taught, anchors: Taught) -> tuple[Layer, list[float]]:
    """Learn the user's messages on top of the site's counts. `anchors` are the site's messages.

    Also return the error on each of the user's before it was learned, or the site's if greater.
    """
    draft, errors = _Draft(site), [0.0] * len(own)
    # As in a refit, one class alone teaches nothing.
    has_both = {label for _, label in (*own, *anchors)} == set(Label)
    for number in range(PASSES * has_both):
        is_learned = True
        for index, (features, label) in enumerate(own):
            error = trainer.error_of(draft.score(features), label)
            if number == 0:
                by_site = site.score(features)  # 0 while the site knows nothing
                errors[index] = max(error, trainer.error_of(by_site, label) if by_site else 0)
            if error:
                is_learned = False
                draft.open[slots_of(features)] = True
                trainer.teach(draft, features, label, trainer.NO_DOUBT)
        if is_learned:
            break
        for features, label in anchors:
            trainer.teach(draft, features, label, trainer.NEW_DOUBT)
    slots = np.flatnonzero(draft.open)
    return Layer(slots.astype(np.int32), draft.table[slots] - site.table[slots]), errors
