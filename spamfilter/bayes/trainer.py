"""Choose how much each message adds to the counts: more, the more wrong the model is about it.

Plain naive Bayes counts every message once, so a thousand easy ones outvote a hard one. Weighing by
error is discriminative frequency estimation (Su, Zhang, Ling and Matwin, 2008). A weight is right
only beside the others, so `refit` chooses them all afresh with the classes mixed.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.bayes.counts import UNIT, Counts, Weights, length_factor, score_of, score_scale
from spamfilter.bayes.verdict import Label, logistic
from spamfilter.features.tokenizer import Features, parts, split_relations

Key = TypeVar("Key", bound=Hashable)

BELIEVE_ALL = math.inf
"""A `slip_score` that no message reaches."""


class Weighing(NamedTuple):
    """What teaching a message found and did."""

    error: float = 0.0
    """How far the model was from the label before the weights were added, from 0 to 1."""
    weights: Weights = Weights()


class Part(NamedTuple):
    """The summed evidence of some of a message's features, and their number."""

    evidence: float
    length: int

    @classmethod
    def of(cls, evidence: NDArray[np.float64]) -> "Part":
        """Sum the evidence of each feature."""
        return cls(float(np.add.reduce(evidence)), len(evidence))

    def plus(self, evidence: float, length: int = 0) -> "Part":
        """Add the evidence of more features, or a change in that of the same."""
        return Part(self.evidence + evidence, self.length + length)

    @property
    def score(self) -> float:
        """The score of a message that had only these features."""
        return self.evidence * score_scale(self.length)


class Fit(NamedTuple, Generic[Key]):
    """What a refit found. A message that is absent from `weighings` weighs nothing."""

    counts: Counts
    weighings: dict[Key, Weighing]


def error_of(score: float, label: Label) -> float:
    """Return how far a score is from its label, from 0 to 1. A tolerated error is 0."""
    error = logistic(-score if label is Label.SPAM else score)
    return error if error >= tuning.TOLERATED_ERROR else 0.0


def teach(counts: Counts, features: Features, label: Label, slip_score: float) -> Weighing:
    """Add a message to the counts, unless they are right about it already."""
    evidence = counts.evidence(split_relations(features)[0])
    if not (error := error_of(score_of(evidence), label)):
        return Weighing()
    split = len(parts(features)[0])
    weights = weigh(Part.of(evidence[:split]), Part.of(evidence[split:]), label, slip_score)
    counts.add_message(features, label, weights)
    return Weighing(error, weights)


def weigh(header: Part, content: Part, label: Label, slip_score: float) -> Weights:
    """Return a message's weights, which grow with the error made on it.

    A label is half believed if the message scores `slip_score` towards the other class.
    """
    side = 1 if label is Label.SPAM else -1
    whole = header.plus(*content)
    error = error_of(score := whole.score, label)
    belief = logistic(tuning.SLIP_STEEPNESS * (side * score + slip_score))
    step = UNIT * belief * length_factor(whole.length, tuning.WEIGHT_LENGTH_POWER)

    def weight_of(part: Part) -> int:
        own_error = logistic(-side * tuning.OWN_ERROR_STEEPNESS * part.score)
        share = tuning.OWN_ERROR_SHARE
        return round(step * ((1 - share) * error + share * own_error))

    return Weights(weight_of(header), weight_of(content))


def slip_score_for(messages: Mapping[Label, int], usual: float) -> float:
    """Return the usual slip score, unless a model of these many messages cannot tell a slip."""
    return usual if min(messages.values()) >= tuning.MESSAGES_BEFORE_SLIPS else BELIEVE_ALL


def interleave(keys: Mapping[Label, Sequence[Key]]) -> list[tuple[Key, Label]]:
    """Spread each class evenly over one sequence, keeping the order within it."""
    placed = [
        ((rank + 0.5) / len(members), key, label)
        for label, members in keys.items()
        for rank, key in enumerate(members)
    ]
    placed.sort(key=lambda entry: entry[0])
    return [(key, label) for _, key, label in placed]


def refit(keys: Mapping[Label, Sequence[Key]], features_of: Callable[[Key], Features]) -> Fit[Key]:
    """Learn all messages from nothing. The order within each class must be unrelated to content."""
    counts = Counts()
    weighings: dict[Key, Weighing] = {}
    if not all(keys[label] for label in Label):
        # With nothing to tell it from, every word of a class would count as evidence for it.
        return Fit(counts, weighings)

    seen = dict.fromkeys(Label, 0)
    order = interleave(keys)
    for key, label in order:
        weighing = teach(
            counts, features_of(key), label, slip_score_for(seen, tuning.OLD_SLIP_SCORE)
        )
        seen[label] += 1
        if weighing.error:
            weighings[key] = weighing
    # Later messages undo some of what the earlier ones taught.
    for key, label in order * (tuning.REFIT_PASSES - 1):
        if key in weighings:
            error, more = teach(
                counts, features_of(key), label, slip_score_for(seen, tuning.OLD_SLIP_SCORE)
            )
            weighings[key] = Weighing(error, weighings[key].weights.plus(more))
    return Fit(counts, weighings)
