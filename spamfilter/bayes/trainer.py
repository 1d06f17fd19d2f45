"""Choose each message's weight: the error that the model so far makes on it.

This is discriminative frequency estimation. A weight is right only beside the others, so
`refit` chooses them all afresh with the classes mixed.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from spamfilter.bayes.calibration import Calibration, calibrate
from spamfilter.bayes.counts import UNIT, Counts
from spamfilter.bayes.verdict import Label, logistic
from spamfilter.features.tokenizer import Features

Key = TypeVar("Key", bound=Hashable)

TOLERATED_ERROR = 0.02
"""A message that is classified this well adds nothing."""
MAX_STEPS = 10
"""Enough to overturn a confident mistake, and a bound on what a wrong label can do."""
_REFIT_STEPS = 3


class Fit(NamedTuple, Generic[Key]):
    """What a refit found. A message that is absent from `weights` weighs nothing."""

    counts: Counts
    weights: dict[Key, int]
    calibration: Calibration


def teach(
    counts: Counts, features: Features, label: Label, steps: int = MAX_STEPS
) -> tuple[int, float]:
    """Count a message until it is classified well. Return the weight added and the score before."""
    added = 0
    score = before = counts.score(features)
    for steps_left in reversed(range(steps)):
        error = logistic(score if label is Label.HAM else -score)
        if error < TOLERATED_ERROR:
            break
        weight = round(error * UNIT)
        counts.add(features, label, weight)
        added += weight
        if steps_left:
            score = counts.score(features)
    return added, before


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
    weights: dict[Key, int] = {}
    if not all(keys[label] for label in Label):
        # With nothing to tell it from, every word of a class would count as evidence for it.
        return Fit(counts, weights, Calibration())

    scores: dict[Label, list[float]] = {label: [] for label in Label}
    order = interleave(keys)
    for key, label in order:
        weight, score = teach(counts, features_of(key), label, _REFIT_STEPS)
        scores[label].append(score)
        if weight:
            weights[key] = weight
    # Later messages undo some of what the earlier ones taught.
    for key, label in order:
        if key in weights:
            weights[key] += teach(counts, features_of(key), label, steps=1)[0]
    # The first scores of the pass come from a model much weaker than the final one.
    ham, spam = (scores[label][len(scores[label]) // 3 :] for label in Label)
    return Fit(counts, weights, calibrate(ham, spam))
