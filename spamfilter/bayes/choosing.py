"""Choose the message whose label would teach the model most.

Unsure mail is asked about first. But the message nearest to even odds is a poor choice: it is often
one of a kind, and teaching only such mail leaves the model timid. So three things decide.

1. The classes take turns, as the model needs both. The class with fewer messages is wanted.
2. Each message has a *need*: the chance that it is of the wanted class and yet lacks that verdict.
3. A question is worth the need of all the messages that it resembles more than any earlier question
   does, times the chance that it is of the wanted class itself.

The last is the greedy step of the facility location problem.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.bayes.calibration import SPAM_LOG_ODDS
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, lead, wording

_HAM_LOG_ODDS = math.log(tuning.HAM_CUTOFF / (1 - tuning.HAM_CUTOFF))
_DIMENSIONS = 1 << 10
"""Features are folded into so many, which makes a similarity err by about 0.03."""
_FREQUENCY_SLOTS = 1 << 22


def ranked(
    pool: Sequence[Features],
    log_odds: Sequence[float],
    asked: Sequence[Features],
    messages: Mapping[Label, int],
) -> list[int]:
    """Return the places in `pool` of the best questions, the best first.

    `messages` is how many of each class the model holds.
    """
    wants_spam = messages[Label.SPAM] < messages[Label.HAM]
    side, cutoff = (1, SPAM_LOG_ODDS) if wants_spam else (-1, _HAM_LOG_ODDS)
    scores = np.array(log_odds)
    chance = _logistic(side * scores)
    need = chance * _logistic(side * (cutoff - scores))
    neediest = np.argsort(-need, kind="stable")
    unsure = neediest[((scores >= _HAM_LOG_ODDS) & (scores <= SPAM_LOG_ODDS))[neediest]]
    shortlist = (unsure if len(unsure) else neediest)[: tuning.REVIEW_SHORTLIST]
    vectors = _unit_vectors([*pool, *asked])
    own, earlier = vectors[: len(pool)], vectors[len(pool) :]
    covered = (earlier @ own.T).max(axis=0, initial=tuning.REVIEW_CHANCE_SIMILARITY)
    worth = np.maximum(own[shortlist] @ own.T - covered, 0) @ need * chance[shortlist]
    return [int(place) for place in shortlist[np.argsort(-worth, kind="stable")]]


def are_near_copies(one: Features, other: Features) -> bool:
    """Tell whether two messages say much the same, so that one answer serves for both."""
    said, other_said = wording(one), wording(other)
    if min(len(said), len(other_said)) < tuning.NEAR_WORDING * max(len(said), len(other_said)):
        return False
    (shared, every), (shared_lead, every_lead) = (
        _overlap(said, other_said),
        _overlap(lead(one), lead(other)),
    )
    is_near = shared >= tuning.NEAR_WORDING * every and shared_lead >= tuning.NEAR_LEAD * every_lead
    is_copy = shared + shared_lead >= tuning.COPY_SIMILARITY * (every + every_lead)
    return shared + shared_lead > 0 and (is_near or is_copy)


def _overlap(one: Features, other: Features) -> tuple[int, int]:
    """Count the features that both sets have, and those that either has."""
    shared = len(np.intersect1d(one, other, assume_unique=True))
    return shared, len(one) + len(other) - shared


def _unit_vectors(messages: Sequence[Features]) -> NDArray[np.float32]:
    """Make vectors whose products are the messages' cosine similarities, by the hashing trick.

    Rare features count most, but one that a single message has is left out: it links to nothing.
    """
    slots = [features & (_FREQUENCY_SLOTS - 1) for features in messages]
    frequency = np.bincount(np.concatenate(slots), minlength=_FREQUENCY_SLOTS)
    weights = np.log(len(messages) / np.arange(1, frequency.max() + 1))
    weights = np.concatenate(([0, 0], weights[1:]))
    vectors = np.empty((len(messages), _DIMENSIONS), np.float32)
    for vector, own in zip(vectors, slots, strict=True):
        halves = np.bincount(own % (2 * _DIMENSIONS), weights[frequency[own]], 2 * _DIMENSIONS)
        vector[:] = halves[:_DIMENSIONS] - halves[_DIMENSIONS:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return vectors


def _logistic(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -log_odds))
