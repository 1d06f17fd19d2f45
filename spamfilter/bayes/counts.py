"""Naive Bayes over weighted counts.

Weights are integers, so the counts equal the sum of what was added, in any order. Both classes are
taken to have the same total over all features, which then cancels from each likelihood ratio:
dividing by each class's own total is less accurate.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

UNIT = 1_024
"""The weight of one whole observation."""
SMOOTHING = 1.0 * UNIT
"""Laplace's: each class has seen each feature once."""
SLOTS = 1 << 21
"""Features share slots by their low bits. The ledger keeps whole hashes, so this may change."""
COLUMN = {Label.HAM: 0, Label.SPAM: 1}

Table = NDArray[np.int32]
"""A row of (ham, spam) weights for each slot."""

# Keeps a message of very few features from being judged on them as firmly as a long one.
_MIN_FEATURES = 20


def slots_of(features: Features) -> NDArray[np.intp]:
    """Return the table row of each feature."""
    return (features & (SLOTS - 1)).astype(np.intp)


def log_likelihoods(
    rows: ArrayLike, smoothing: float, totals: ArrayLike = 1
) -> NDArray[np.float64]:
    """Sum `log((count + smoothing) / total)` over rows of (ham, spam) counts, for each class."""
    smoothed = np.add(rows, smoothing, dtype=float)
    # Logarithms are the slow step. No product of 32 counts of 31 bits can overflow.
    products = np.multiply.reduceat(smoothed, np.arange(0, len(smoothed), 32))
    return np.asarray(np.log(products).sum(axis=0) - len(smoothed) * np.log(totals))


def log_likelihood_ratio(rows: Table) -> float:
    """Sum the evidence for spam over rows of (ham, spam) weights."""
    ham, spam = log_likelihoods(rows, SMOOTHING)
    return float(spam - ham)


def per_length(evidence: float, feature_count: int, power: float = 0.5) -> float:
    """Scale a sum of evidence. Features overlap, so it is worth far less than their number."""
    return evidence / math.pow(feature_count + _MIN_FEATURES, power)


@dataclass(slots=True)
class Counts:
    """The weight of each feature, and of all messages, in each class."""

    table: Table = field(default_factory=lambda: np.zeros((SLOTS, 2), np.int32))
    totals: dict[Label, int] = field(default_factory=lambda: dict.fromkeys(Label, 0))

    def add(self, features: Features, label: Label, weight: int) -> None:
        """Count a message. A negative weight takes it out again."""
        np.add.at(self.table.reshape(-1), 2 * slots_of(features) + COLUMN[label], np.int32(weight))
        self.totals[label] += weight

    def rows(self, features: Features) -> Table:
        """Return the (ham, spam) weights of each feature."""
        return self.table.take(slots_of(features), axis=0)

    def joint_log_odds(self, features: Features) -> float:
        """Return the textbook log-odds: the prior plus the likelihood ratios."""
        spam, ham = self.totals[Label.SPAM], self.totals[Label.HAM]
        prior = math.log((spam + SMOOTHING) / (ham + SMOOTHING))
        return prior + log_likelihood_ratio(self.rows(features))

    def score(self, features: Features) -> float:
        """Return the uncalibrated score, which is positive for spam."""
        return per_length(self.joint_log_odds(features), len(features))
