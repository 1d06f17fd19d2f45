"""Map scores to log-odds that mean what they say.

Training pushes every model's scores to the same margins, so one curve serves all mail. It depends
only on how many messages were learned. Fitting it to each model's own scores was noisier.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from spamfilter.bayes.verdict import LOST_HAM_COST, Label

SLOPE = 2.9
SPAM_LOG_ODDS = math.log(LOST_HAM_COST)
"""The default spam cutoff."""
HALF_KNOWN_MESSAGES = 200
"""With this many, a class is taken to be half known."""
SCARCITY_SCORE = 2.0
"""What an unknown class is owed, as its new mail looks like the class that is known."""
MAX_SHIFT_TO_SPAM = 0.4
"""Mail without evidence stays far from the spam cutoff."""
CAUTION = 0.6
"""Spam's side of the slope loses this share while ham is unknown."""
ONE_CLASS_LOG_ODDS_RANGE = (-1.0, 2.9)
"""Inside the default unsure band: the class ratio alone never gives a verdict."""


class Calibration(NamedTuple):
    """A straight line from score to log-odds."""

    slope: float
    prior: float
    """The log-odds of a message without evidence."""


def calibration_for(messages: Mapping[Label, int], score: float) -> Calibration:
    """Return the line that holds around a score, for a model of these many messages."""
    ham, spam = messages[Label.HAM], messages[Label.SPAM]
    if not ham or not spam:
        lowest, highest = ONE_CLASS_LOG_ODDS_RANGE
        return Calibration(0.0, min(max(math.log((spam + 1) / (ham + 1)), lowest), highest))
    unknown_ham = HALF_KNOWN_MESSAGES / (HALF_KNOWN_MESSAGES + ham)
    unknown_spam = HALF_KNOWN_MESSAGES / (HALF_KNOWN_MESSAGES + spam)
    shift = min(SCARCITY_SCORE * (unknown_spam - unknown_ham), MAX_SHIFT_TO_SPAM)
    slope = SLOPE * (1 - CAUTION * unknown_ham) if score + shift > 0 else SLOPE
    return Calibration(slope, slope * shift)
