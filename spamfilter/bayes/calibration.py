"""Map scores to log-odds that mean what they say.

Training pushes every model's scores to the same margins, so one curve serves all mail. It depends
only on how many messages were learned. Fitting it to each model's own scores was noisier.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from spamfilter.bayes import tuning
from spamfilter.bayes.verdict import Label

SPAM_LOG_ODDS = math.log(tuning.LOST_HAM_COST)
"""The default spam cutoff."""


class Calibration(NamedTuple):
    """A straight line from score to log-odds."""

    slope: float
    prior: float
    """The log-odds of a message without evidence."""

    def log_odds(self, score: float) -> float:
        """Return the line's value at a score."""
        return self.prior + self.slope * score


def calibration_for(messages: Mapping[Label, int], score: float) -> Calibration:
    """Return the line that holds around a score, for a model of these many messages."""
    ham, spam = messages[Label.HAM], messages[Label.SPAM]
    if not ham or not spam:
        lowest, highest = tuning.ONE_CLASS_LOG_ODDS_RANGE
        return Calibration(0.0, min(max(math.log((spam + 1) / (ham + 1)), lowest), highest))
    half_known = tuning.HALF_KNOWN_MESSAGES
    unknown_ham, unknown_spam = half_known / (half_known + ham), half_known / (half_known + spam)
    shift = min(tuning.SCARCITY_SCORE * (unknown_spam - unknown_ham), tuning.MAX_SHIFT_TO_SPAM)
    slope = tuning.SLOPE * (1 - tuning.CAUTION * unknown_ham) if score + shift > 0 else tuning.SLOPE
    return Calibration(slope, slope * shift)
