"""The starter model: what is known about the wording of spam before the user teaches anything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.counts import (
    SMOOTHING,
    UNIT,
    Breakdown,
    Table,
    each_ratio,
    length_scale,
    log_likelihood_ratio,
)
from spamfilter.features.tokenizer import Features, wording

SLOPE, INTERCEPT = 0.03, -0.5
"""Flatter and lower than its own old mail would allow, as today's ham resembles that spam."""

# Above the usual one, so that a long newsletter does not become spam by its length.
_LENGTH_POWER = 0.75


class Starter(NamedTuple):
    """Summed weights of common body words and word pairs."""

    features: Features
    rows: NDArray[np.int32]
    """(ham, spam) weights, in the order of `features`."""

    def log_odds(self, features: Features) -> float:
        """Score a message by its body alone."""
        said = wording(features)
        return INTERCEPT + _scale(said) * log_likelihood_ratio(self._rows(said))

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""
        rows = self._rows(features)
        evidence = _scale(wording(features)) * each_ratio(rows)
        return Breakdown(INTERCEPT, evidence, (rows + SMOOTHING) / UNIT, {})

    def _rows(self, features: Features) -> Table:
        places = self.features.searchsorted(features)
        is_known: NDArray[np.bool_] = self.features.take(places, mode="clip") == features
        return self.rows.take(places, axis=0, mode="clip") * is_known[:, None]


def _scale(said: Features) -> float:
    return SLOPE * length_scale(len(said), _LENGTH_POWER)
