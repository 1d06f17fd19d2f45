"""Map scores to log-odds that mean what they say (Platt scaling)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MIN_SPAM_SHARE, MAX_SPAM_SHARE = 0.2, 0.5
"""People teach the classes in any ratio, so it counts only this far, and never against ham."""

_PRIOR_PRECISION = np.array([1.0, 0.1])  # of the slope and the intercept
_NEWTON_STEPS = 30


class Calibration(NamedTuple):
    """A straight line from score to log-odds. The defaults are the prior of the fit."""

    slope: float = 1.5
    intercept: float = 0.0

    def log_odds(self, score: float) -> float:
        """Calibrate one score."""
        return self.slope * score + self.intercept


def calibrate(ham_scores: Sequence[float], spam_scores: Sequence[float]) -> Calibration:
    """Fit the line to scores that were taken before their messages were learned."""
    sizes = np.array([len(ham_scores), len(spam_scores)])
    share = np.clip(sizes[1] / sizes.sum(), MIN_SPAM_SHARE, MAX_SPAM_SHARE)
    shares = np.array([1 - share, share])
    # The scarcer class sets how much the sample is worth against the prior.
    weights = np.repeat(shares / sizes * (sizes / shares).min(), sizes)
    # A few messages that separate perfectly do not prove that the next ones will.
    doubt = 0.5 / (sizes.min() + 2)
    targets = np.repeat([doubt, 1 - doubt], sizes)
    inputs = np.column_stack((np.concatenate((ham_scores, spam_scores)), np.ones(sizes.sum())))

    prior = np.array(Calibration())
    line = np.zeros(2)  # from here, Newton's steps do not overshoot
    for _ in range(_NEWTON_STEPS):
        predicted = (1 + np.tanh((inputs * line).sum(axis=1) / 2)) / 2
        gradient = ((weights * (predicted - targets))[:, None] * inputs).sum(axis=0)
        curvature = np.einsum("i,ij,ik->jk", weights * predicted * (1 - predicted), inputs, inputs)
        line -= np.linalg.solve(
            curvature + np.diag(_PRIOR_PRECISION), gradient + _PRIOR_PRECISION * (line - prior)
        )
    return Calibration(float(line[0]), float(line[1]))
