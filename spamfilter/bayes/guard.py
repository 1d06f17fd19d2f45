"""Keep mail of a kind that was never taught out of the spam verdict.

Counts learn whatever tells the taught ham from the taught spam. If all that ham is plain text, HTML
itself counts as spam, and so does the first receipt. So a message that scores as spam is scored
again with the reference ham as a prior: a feature that is common in legitimate mail gets ham counts
that the user never gave. In each such check it must reach a bar, which nearly all of the model's
own spam reaches when it is scored as if it had not been taught.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.calibration import SLOPE, SPAM_LOG_ODDS, calibration_for
from spamfilter.bayes.counts import (
    COLUMN,
    SLOTS,
    UNIT,
    Counts,
    Table,
    Weights,
    log_likelihood_ratio,
    score_of,
    slots_of,
    worth,
)
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, parts

Reference = NDArray[np.uint16]
"""For each slot, the share of the reference ham that has a feature there, in 65,535ths."""
Bars = tuple[float, ...]
"""One for each check."""


class Check(NamedTuple):
    """A more sceptical way to score."""

    reason: str
    """What an explanation says of a message that fails it."""
    reference_messages: float
    """The whole reference ham counts as this many messages."""
    header_share: float
    """Of the header's evidence."""
    usual_bar: float
    """For a model that has caught none of its own spam yet."""


CHECKS = (
    Check("its text says less than your spam's", 2.0, 0.5, 0.7),
    Check("resembles legitimate mail in general", 10.0, 1.2, 0.0),
)
USUAL_BARS = tuple(check.usual_bar for check in CHECKS)
GIVEN_UP, MAX_GIVEN_UP = 0.02, 0.7
"""The share of the spam that the counts catch which may fail a check: usually, and at most."""
SCARCE_HAM, EASY_SCORE = 100, 4.3
"""A model's youth, from 0 to 1, is half at this many ham if no taught spam scores this high."""
MATURE, YOUTH_CAUTION = 0.27, 5.0
"""Past this youth, more is given up at this rate, as far as spam outnumbers ham."""
HELD_LOG_ODDS = 2.0
"""A message that fails by far is held here: unsure, and still ranked above nearly all ham."""

_WHOLE = np.iinfo(np.uint16).max
_HAM, _SPAM = COLUMN[Label.HAM], COLUMN[Label.SPAM]


def reference_of(messages: list[Features]) -> Reference:
    """Count in what share of these messages each slot occurs."""
    slots = np.concatenate([np.unique(slots_of(features)) for features in messages])
    shares = np.bincount(slots, minlength=SLOTS) / len(messages)
    return np.rint(shares * _WHOLE).astype(np.uint16)


def check_scores(features: Features, rows: Table, reference: Reference) -> list[float]:
    """Return a message's score in each check. `rows` are its features' counts."""
    shares, split = reference.take(slots_of(features)), len(parts(features)[0])
    # Delivery adds ordinary fields to spam too, so only those seen in spam get the prior.
    shares[:split] *= rows[:split, _SPAM] > 0
    with_prior, scores = rows.astype(np.float64), []
    for check in CHECKS:
        with_prior[:, _HAM] = rows[:, _HAM] + shares * (check.reference_messages * UNIT / _WHOLE)
        header, content = map(log_likelihood_ratio, (with_prior[:split], with_prior[split:]))
        scores.append((check.header_share * header + content) * worth(len(rows)))
    return scores


def measure_bars(
    counts: Counts,
    messages: Mapping[Label, int],
    spam: Iterable[tuple[Features, Weights]],
    reference: Reference,
) -> Bars:
    """Set the bars from a fair sample of the taught spam, each with the weights that it added.

    Only spam that the other messages' counts catch has a say, so wrong labels lower no bar.
    """
    caught, is_hard = [], []
    for features, weights in spam:
        rows, split = counts.rows(features), len(parts(features)[0])
        rows[:split, _SPAM] -= weights.header
        rows[split:, _SPAM] -= weights.content
        slope, prior = calibration_for(messages, score := score_of(rows))
        is_hard.append(score < EASY_SCORE)
        if prior + slope * score > SPAM_LOG_ODDS:
            caught.append(check_scores(features, rows, reference))
    if not caught:
        return USUAL_BARS
    # All bars stand at the same rank: the highest at which few enough messages fail any.
    scores = np.array(caught)
    lowest_ranks = scores.argsort(axis=0, kind="stable").argsort(axis=0).min(axis=1)
    rank = np.sort(lowest_ranks)[
        int(_given_up(messages, sum(is_hard) / len(is_hard)) * len(scores))
    ]
    return tuple(np.sort(scores, axis=0)[rank].tolist())


def _given_up(messages: Mapping[Label, int], hard_share: float) -> float:
    """Return the share of its caught spam that a model lets fail the checks.

    It is greatest where a few ham face many reports of missed spam. Such ham covers few kinds of
    mail, and such spam would set the bars too low.
    """
    ham, spam = messages[Label.HAM], messages[Label.SPAM]
    youth = hard_share * SCARCE_HAM / (SCARCE_HAM + ham)
    imbalance = max(1 - ham / spam, 0)
    return min(GIVEN_UP + YOUTH_CAUTION * imbalance * max(youth - MATURE, 0), MAX_GIVEN_UP)


def ceiling(margin: float) -> float:
    """Return the highest log-odds for a message that is this far above a bar."""
    return max(SPAM_LOG_ODDS + SLOPE * margin, HELD_LOG_ODDS)
