"""Naive Bayes over weighted counts.

Weights are integers, so the counts equal the sum of what was added, in any order. Both classes are
taken to have the same total over all features, which then cancels from each likelihood ratio:
dividing by each class's own total is less accurate.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, parts

UNIT = 1_024
"""The weight of one whole observation."""
SMOOTHING = 0.4 * UNIT
SLOTS = 1 << 21
"""Features share slots by their low bits. The ledger keeps whole hashes, so this may change."""
COLUMN = {Label.HAM: 0, Label.SPAM: 1}

Table = NDArray[np.int32]
"""A row of (ham, spam) weights for each slot."""

WORTH, LENGTH_POWER = 0.022, 0.6
_USUAL_FEATURES = 1_000
# Keeps a message of very few features from being judged on them as firmly as a long one.
_MIN_FEATURES = 20
_SLOT_BITS = np.array(SLOTS - 1, np.uint32)
_GROUP_ROWS = 32  # no product of so many counts of 31 bits can overflow


class Weights(NamedTuple):
    """What a message adds to the counts of its header's features, and of its content's."""

    header: int = 0
    content: int = 0

    def plus(self, other: "Weights", times: int = 1) -> "Weights":
        """Add part by part."""
        return Weights(self.header + times * other.header, self.content + times * other.content)


class Breakdown(NamedTuple):
    """The terms that a message's log-odds are the sum of."""

    prior: float
    evidence: NDArray[np.float64]
    """Of each feature."""
    beliefs: NDArray[np.float64]
    """Each feature's smoothed (ham, spam) counts, in messages."""
    others: dict[str, float]
    """What no single feature accounts for, by name."""


def slots_of(features: Features) -> NDArray[np.intp]:
    """Return the table row of each feature."""
    return (features & _SLOT_BITS).astype(np.intp)


def _products(rows: NDArray[Any], smoothing: float) -> NDArray[np.float64]:
    """Multiply smoothed rows together in groups, as logarithms are the slow step."""
    factors = np.empty((-(-len(rows) // _GROUP_ROWS) * _GROUP_ROWS, 2))
    factors[len(rows) :] = 1
    counted = factors[: len(rows)]
    counted[:] = rows
    counted += smoothing
    products: NDArray[np.float64] = np.multiply.reduce(factors.reshape(_GROUP_ROWS, -1, 2))
    return products


def log_likelihoods(rows: ArrayLike, smoothing: float, totals: ArrayLike) -> NDArray[np.float64]:
    """Sum `log((count + smoothing) / total)` over rows of (ham, spam) counts, for each class."""
    rows = np.asarray(rows)
    return np.asarray(np.log(_products(rows, smoothing)).sum(axis=0) - len(rows) * np.log(totals))


def log_likelihood_ratio(rows: NDArray[Any]) -> float:
    """Sum the evidence for spam over rows of (ham, spam) weights."""
    products = _products(rows, SMOOTHING)
    return float(np.add.reduce(np.log(products[:, 1] / products[:, 0])))


def each_ratio(rows: ArrayLike, smoothing: float = SMOOTHING) -> NDArray[np.float64]:
    """Return the terms of that sum."""
    ham, spam = np.log(np.add(rows, smoothing, dtype=float)).T
    return np.asarray(spam - ham)


def length_scale(feature_count: int, power: float = LENGTH_POWER) -> float:
    """Return what evidence is worth in a message of this length, against one of usual length."""
    return math.pow((feature_count + _MIN_FEATURES) / _USUAL_FEATURES, -power)


def worth(feature_count: int) -> float:
    """Return the score for each unit of evidence. Features overlap, so it is small."""
    return WORTH * length_scale(feature_count)


def score_of(rows: Table) -> float:
    """Return the uncalibrated score of a message with these rows. It is positive for spam."""
    return log_likelihood_ratio(rows) * worth(len(rows))


@dataclass(slots=True, eq=False, repr=False)
class Counts:
    """The weight of each feature in each class."""

    table: Table = field(default_factory=lambda: np.zeros((SLOTS, 2), np.int32))

    def add(self, features: Features, label: Label, weight: int) -> None:
        """Count features. A negative weight takes them out again."""
        np.add.at(self.table.reshape(-1)[COLUMN[label] :], 2 * slots_of(features), np.int32(weight))

    def add_message(self, features: Features, label: Label, weights: Weights) -> None:
        """Count each part of a message with its own weight."""
        for part, weight in zip(parts(features), weights, strict=True):
            self.add(part, label, weight)

    def rows(self, features: Features) -> Table:
        """Return the (ham, spam) weights of each feature."""
        return self.table.take(slots_of(features), axis=0)

    def evidence(self, features: Features) -> float:
        """Return the log-likelihood ratio of spam."""
        return log_likelihood_ratio(self.rows(features))

    def score(self, features: Features) -> float:
        """Return the uncalibrated score."""
        return score_of(self.rows(features))
