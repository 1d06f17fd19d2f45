"""Choose each message's weights: the error that the model so far makes on it.

This is discriminative frequency estimation (Su, Zhang, Ling and Matwin, 2008). A weight is right
only beside the others, so `refit` chooses them all afresh with the classes mixed.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from spamfilter.bayes.counts import UNIT, Counts, Weights, length_scale, score_of
from spamfilter.bayes.verdict import Label, logistic
from spamfilter.features.tokenizer import Features, parts

Key = TypeVar("Key", bound=Hashable)

TOLERATED_ERROR = 0.02
"""A message that is classified this well adds nothing."""
OWN_ERROR_SHARE = 0.7
"""Of the weight of a header or of a content: the rest is the whole message's error."""

NEW_DOUBT, OLD_DOUBT, NO_DOUBT = 2.5, 1.2, 1e9
"""A label is half believed when the score is this far on the other side, since it may be a slip.

News deserves more belief, as mail changes. Believing all labels, 2% of wrong ones cost tenfold.
"""
_DOUBT_STEEPNESS = 3
MIN_MESSAGES_TO_DOUBT = 20
"""Of each class."""


class Weighing(NamedTuple):
    """What teaching a message found and did."""

    error: float = 0.0
    """Before the weights were added."""
    weights: Weights = Weights()


class Fit(NamedTuple, Generic[Key]):
    """What a refit found. A message that is absent from `weighings` weighs nothing."""

    counts: Counts
    weighings: dict[Key, Weighing]


def error_of(score: float, label: Label) -> float:
    """Return how far a score is from its label, from 0 to 1. A tolerated error is 0."""
    error = logistic(-score if label is Label.SPAM else score)
    return error if error >= TOLERATED_ERROR else 0.0


def teach(counts: Counts, features: Features, label: Label, doubt: float) -> Weighing:
    """Count a message by its error."""
    side = 1 if label is Label.SPAM else -1
    rows = counts.rows(features)
    score = score_of(rows)
    if not (error := error_of(score, label)):
        return Weighing()
    belief = logistic(_DOUBT_STEEPNESS * (side * score + doubt))
    # So that one step moves the scores of short and long messages alike.
    step = UNIT * belief * length_scale(len(features), 0.5)
    # Each part also learns to decide alone, which helps when the other one is new or forged.
    split = len(parts(features)[0])
    header, content = (
        round(step * ((1 - OWN_ERROR_SHARE) * error + OWN_ERROR_SHARE * logistic(-side * 2 * own)))
        for own in (score_of(rows[:split]), score_of(rows[split:]))
    )
    weights = Weights(header, content)
    counts.add_message(features, label, weights)
    return Weighing(error, weights)


def doubt_after(messages: Mapping[Label, int], doubt: float) -> float:
    """Return the doubt that a model of these many messages is entitled to."""
    return doubt if min(messages.values()) >= MIN_MESSAGES_TO_DOUBT else NO_DOUBT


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
        weighing = teach(counts, features_of(key), label, doubt_after(seen, OLD_DOUBT))
        seen[label] += 1
        if weighing.error:
            weighings[key] = weighing
    # Later messages undo some of what the earlier ones taught.
    for key, label in order:
        if key in weighings:
            error, more = teach(counts, features_of(key), label, doubt_after(seen, OLD_DOUBT))
            weighings[key] = Weighing(error, weighings[key].weights.plus(more))
    return Fit(counts, weighings)
