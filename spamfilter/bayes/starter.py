"""The starter model: what is known about the wording of spam before the user teaches anything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.bayes.counts import (
    SMOOTHING,
    UNIT,
    Breakdown,
    Table,
    evidence_of,
    length_factor,
)
from spamfilter.features.tokenizer import Features, wording


class Starter(NamedTuple):
    """Summed weights of common body words and word pairs."""

    features: Features
    rows: NDArray[np.int32]
    """(ham, spam) weights, in the order of `features`."""

    def log_odds(self, features: Features) -> float:
        """Score a message by its body alone."""
        said = wording(features)
        return tuning.STARTER_INTERCEPT + _scale(said) * float(evidence_of(self._rows(said)).sum())

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""
        rows = self._rows(features)
        evidence = _scale(wording(features)) * evidence_of(rows)
        return Breakdown(tuning.STARTER_INTERCEPT, evidence, (rows + SMOOTHING) / UNIT, {})

    def _rows(self, features: Features) -> Table:
        places = self.features.searchsorted(features)
        is_known: NDArray[np.bool_] = self.features.take(places, mode="clip") == features
        return self.rows.take(places, axis=0, mode="clip") * is_known[:, None]


def _scale(said: Features) -> float:
    return tuning.STARTER_SLOPE * length_factor(len(said), tuning.STARTER_LENGTH_POWER)
