"""Turn features into log-odds.

The user's counts are trusted as far as both classes have been taught, and the starter has the rest.
A near copy of a taught message gets that message's label. So teaching one class alone changes the
verdict on those messages and their copies, and on nothing else.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from spamfilter.bayes import copies
from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.counts import Counts
from spamfilter.bayes.starter import Starter
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

TRUSTED_MESSAGES = 20
"""With this many of each class, the user's own counts decide alone."""
COPY_LOG_ODDS = 5.0
"""How sure a near copy makes us. Trusted counts that are surer than this need no second opinion."""
PRIOR_LOG_ODDS_RANGE = (-1.0, 2.5)
"""Inside the default unsure band: the class ratio alone never gives a verdict."""


def trust(messages: Mapping[Label, int]) -> float:
    """Return the share, from 0 to 1, that counts fitted to these messages have in a score."""
    return min(min(messages.values()) / TRUSTED_MESSAGES, 1.0)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Everything needed to score, with no file or database behind it."""

    counts: Counts
    calibration: Calibration
    fitted: Mapping[Label, int]
    """Messages of each class at the last refit."""
    sketches: Mapping[Label, bytes]
    """Of the taught messages whose near copies are recognised."""
    starter: Starter | None

    def log_odds(self, features: Features) -> float:
        """Return the natural logarithm of the odds that the message is spam."""
        share = trust(self.fitted)
        own = self.calibration.log_odds(self.counts.score(features)) if share else 0.0
        if share < 1:
            own = share * own + (1 - share) * self._untaught(features)
        elif abs(own) > COPY_LOG_ODDS:
            return own
        return self._as_copy(features) or own

    def _as_copy(self, features: Features) -> float | None:
        if not any(self.sketches.values()):
            return None
        sketch = copies.sketch(features)
        ham, spam = (copies.closest_copy(sketch, self.sketches[label]) for label in Label)
        return None if ham == spam else math.copysign(COPY_LOG_ODDS, spam - ham)

    def _untaught(self, features: Features) -> float:
        if self.starter is not None:
            return self.starter.log_odds(features)
        lowest, highest = PRIOR_LOG_ODDS_RANGE
        prior = math.log((self.fitted[Label.SPAM] + 1) / (self.fitted[Label.HAM] + 1))
        return min(max(prior, lowest), highest)
