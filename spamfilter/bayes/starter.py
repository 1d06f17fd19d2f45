"""The starter model: what is known about the wording of spam before the user teaches anything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.counts import log_likelihood_ratio, per_length
from spamfilter.features.tokenizer import Features, wording

CALIBRATION = Calibration(slope=6.4, intercept=-0.5)
"""Flatter and lower than its own old mail would allow, as today's ham resembles that spam."""

# Above the usual half, so that a long newsletter does not become spam by its length.
_LENGTH_POWER = 0.75


class Starter(NamedTuple):
    """Summed weights of common body words and word pairs."""

    features: Features
    rows: NDArray[np.int32]
    """(ham, spam) weights, in the order of `features`."""

    def log_odds(self, features: Features) -> float:
        """Score a message by its body alone."""
        said = wording(features)
        places = self.features.searchsorted(said)
        known = places[self.features.take(places, mode="clip") == said]
        evidence = log_likelihood_ratio(self.rows.take(known, axis=0))
        return CALIBRATION.log_odds(per_length(evidence, len(said), _LENGTH_POWER))
