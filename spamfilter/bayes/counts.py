"""The counts of a naive Bayes model, and the score that they give a message.

Scoring has three steps: look up each feature's counts, turn them into `evidence_of`, and scale the
sum by the message's length. Both classes are taken to have the same total over all features, which
then cancels from each likelihood ratio; dividing by each class's own total is less accurate.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, parts, split_relations

UNIT = 1_024
"""The count of one whole message. Counts are integers, so their sum is exact in any order."""
SMOOTHING = tuning.SMOOTHING_MESSAGES * UNIT
SLOTS = 1 << 21
"""Features share slots by their low bits. The ledger keeps whole hashes, so this may change."""
COLUMN = {Label.HAM: 0, Label.SPAM: 1}
TABLE_BYTES = SLOTS * len(COLUMN) * np.int32().nbytes

Table = NDArray[np.int32]
"""Rows of (ham, spam) counts: one for each slot, or for each feature of a message."""

_SLOT_BITS = np.array(SLOTS - 1, np.uint32)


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
    """The log-odds that each feature adds."""
    beliefs: NDArray[np.float64]
    """Each feature's smoothed (ham, spam) counts, in messages."""
    others: dict[str, float]
    """What no single feature accounts for, by a clause as in `model.judge.Judgement.reasons`."""
    starter_share: float = 0.0
    """From 0 to 1: how much of the terms is the starter's."""


def slots_of(features: Features) -> NDArray[np.intp]:
    """Return the table row of each feature."""
    return (features & _SLOT_BITS).astype(np.intp)


def evidence_of(rows: NDArray[Any], smoothing: float = SMOOTHING) -> NDArray[np.float64]:
    """Return the log-likelihood ratio of spam for each row of (ham, spam) counts."""
    smoothed = rows.astype(np.float64)
    smoothed += smoothing
    ham, spam = smoothed.T
    return np.asarray(np.log(spam / ham))


def length_factor(feature_count: int, power: float) -> float:
    """Return a factor that is 1 for a message of usual length, and falls as messages grow."""
    return math.pow((feature_count + tuning.EXTRA_FEATURES) / tuning.USUAL_FEATURES, -power)


def score_scale(feature_count: int) -> float:
    """Return the score that a unit of evidence gives in a message of this length."""
    return tuning.EVIDENCE_SCALE * length_factor(feature_count, tuning.LENGTH_POWER)


def score_of(evidence: NDArray[np.float64]) -> float:
    """Return the score of a message whose features have this evidence. It is positive for spam."""
    return float(np.add.reduce(evidence)) * score_scale(len(evidence))


@dataclass(slots=True, eq=False, repr=False)
class Counts:
    """The summed weight of each feature in each class."""

    table: Table = field(default_factory=lambda: np.zeros((SLOTS, 2), np.int32))

    def add(self, features: Features, label: Label, weights: int | NDArray[np.int32]) -> None:
        """Count features, with one weight or with one each. A negative weight takes them out."""
        np.add.at(self.table[:, COLUMN[label]], slots_of(features), np.asarray(weights, np.int32))

    def add_message(self, features: Features, label: Label, weights: Weights) -> None:
        """Count each part of a message with its own weight."""
        lengths = list(map(len, parts(features)))
        self.add(features, label, np.array(weights, np.int32).repeat(lengths))

    def rows(self, features: Features) -> Table:
        """Return the (ham, spam) counts of each feature."""
        return self.table.take(slots_of(features), axis=0)

    def evidence(self, features: Features) -> NDArray[np.float64]:
        """Return the evidence of each feature."""
        return evidence_of(self.rows(features))

    def score(self, features: Features) -> float:
        """Return the uncalibrated score of a message, without its relations."""
        return score_of(self.evidence(split_relations(features)[0]))
