"""Turn features into log-odds.

The user's counts are trusted as far as both classes have been taught, and the starter has the rest.
Near copies of taught messages move towards those messages' labels. So teaching one class alone
changes the verdict on those messages and their copies, and on nothing else.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from spamfilter.bayes import copies
from spamfilter.bayes.calibration import calibration_for
from spamfilter.bayes.counts import SMOOTHING, UNIT, Breakdown, Counts, each_ratio, worth
from spamfilter.bayes.starter import Starter
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

TRUSTED_MESSAGES = 20
"""With this many of each class, the user's own counts decide alone."""


def trust(messages: Mapping[Label, int]) -> float:
    """Return the share, from 0 to 1, that counts of these messages have beside the starter."""
    return min(min(messages.values()) / TRUSTED_MESSAGES, 1.0)


class Scorer(Protocol):
    """A model of any kind."""

    def log_odds(self, features: Features) -> float:
        """Return the natural logarithm of the odds that the message is spam."""

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""


@dataclass(eq=False, repr=False)
class Classifier:
    """Everything needed to score, with no file or database behind it."""

    counts: Counts
    messages: Mapping[Label, int]
    """How many of each class the counts stand for."""
    sketches: copies.Sketches
    """Of the taught messages whose near copies are recognised."""
    starter: Starter | None

    def log_odds(self, features: Features) -> float:
        """Return the natural logarithm of the odds that the message is spam."""
        return self.sketches.adjusted(self._by_counts(features), features)

    def _by_counts(self, features: Features) -> float:
        score = self.counts.score(features)
        slope, prior = calibration_for(self.messages, score)
        log_odds = prior + slope * score
        if self.starter is not None:
            share = trust(self.messages)
            log_odds = share * log_odds + (1 - share) * self.starter.log_odds(features)
        return log_odds

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""
        rows = self.counts.rows(features)
        slope, prior = calibration_for(self.messages, self.counts.score(features))
        evidence = slope * worth(len(features)) * each_ratio(rows)
        beliefs = (rows + SMOOTHING) / UNIT
        if self.starter is not None:
            share, starter = trust(self.messages), self.starter.breakdown(features)
            prior = share * prior + (1 - share) * starter.prior
            evidence = share * evidence + (1 - share) * starter.evidence
            beliefs = share * beliefs + (1 - share) * starter.beliefs
        moved = self.log_odds(features) - self._by_counts(features)
        return Breakdown(prior, evidence, beliefs, {"like a taught message": moved})
