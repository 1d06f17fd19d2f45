"""Keep mail of a kind that was never taught out of the spam verdict.

Counts learn whatever tells the taught ham from the taught spam. If all that ham is plain text, HTML
itself counts as spam, and so does the first receipt. So a message that scores as spam is scored
again with the reference ham as a prior: a feature that is common in legitimate mail gets ham counts
that the user never gave. In each such check it must reach a bar, which nearly all of the model's
own spam reaches when it is scored as if it had not been taught. Where that spam is much like
legitimate mail, and the taught ham is not, the bars stand higher: above a control group of ham.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.bayes.calibration import SPAM_LOG_ODDS, calibration_for
from spamfilter.bayes.counts import (
    COLUMN,
    SLOTS,
    UNIT,
    Counts,
    Table,
    Weights,
    evidence_of,
    score_of,
    slots_of,
)
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, parts, split_relations

Reference = NDArray[np.uint16]
"""For each slot, the share of the reference ham that has a feature there, in 65,535ths."""
Bars = tuple[float, ...]
"""The score that spam must reach in each check."""


REASONS = (
    "its text makes a weaker case than taught spam does",
    "it resembles legitimate mail in general",
)
"""What an explanation says of a message that fails each of `tuning.GUARD_CHECKS`."""
USUAL_BARS = tuple(bar for _, _, bar in tuning.GUARD_CHECKS)

_WHOLE = np.iinfo(np.uint16).max
_HAM, _SPAM = COLUMN[Label.HAM], COLUMN[Label.SPAM]


def reference_of(messages: list[Features]) -> Reference:
    """Count in what share of these messages each slot occurs."""
    slots = np.concatenate([np.unique(slots_of(split_relations(each)[0])) for each in messages])
    shares = np.bincount(slots, minlength=SLOTS) / len(messages)
    return np.rint(shares * _WHOLE).astype(np.uint16)


def check_scores(features: Features, rows: Table, reference: Reference) -> list[float]:
    """Return a message's score in each check. `rows` are its features' counts."""
    shares, split = reference.take(slots_of(features)), len(parts(features)[0])
    # Delivery adds ordinary fields to spam too, so only those seen in spam get the prior.
    shares[:split] *= rows[:split, _SPAM] > 0
    with_prior, scores = rows.astype(np.float64, order="F"), []  # whole columns are quicker
    ham, prior = with_prior[:, _HAM].copy(), shares.astype(np.float64)
    for reference_messages, header_factor, _ in tuning.GUARD_CHECKS:
        with_prior[:, _HAM] = ham + prior * (reference_messages * UNIT / _WHOLE)
        evidence = evidence_of(with_prior)
        evidence[:split] *= header_factor
        scores.append(score_of(evidence))
    return scores


def measure_bars(
    counts: Counts,
    messages: Mapping[Label, int],
    spam: Iterable[tuple[Features, Weights]],
    reference: Reference,
    control_ham: Iterable[Features],
) -> Bars:
    """Set the bars from a fair sample of the taught spam, each with the weights that it added.

    Only spam that the other messages' counts catch has a say, so wrong labels lower no bar. The
    bars then rise until none of the `control_ham`, which the reference does not hold, passes them.
    """

    def scored(mail: Iterable[tuple[Features, Weights]]) -> tuple[list[float], list[list[float]]]:
        """Return each message's score, and the check scores of those that the counts call spam."""
        plain, checked = [], []
        for taught, weights in mail:
            features, _ = split_relations(taught)
            rows, split = counts.rows(features), len(parts(features)[0])
            rows[:split, _SPAM] -= weights.header
            rows[split:, _SPAM] -= weights.content
            plain.append(score := score_of(evidence_of(rows)))
            if calibration_for(messages, score).log_odds(score) > SPAM_LOG_ODDS:
                checked.append(check_scores(features, rows, reference))
        return plain, checked

    scores, caught = scored(spam)
    if not caught:
        return USUAL_BARS
    # All bars stand at the same rank among the caught spam.
    ladder = np.sort(caught, axis=0)

    def ranks(checked: list[list[float]]) -> NDArray[np.intp]:
        """Return, in order, the lowest rank at which each of these messages fails a check."""
        in_each = map(np.searchsorted, ladder.T, np.reshape(checked, (-1, len(USUAL_BARS))).T)
        return np.sort(np.min(list(in_each), axis=0))

    hard_share = float(np.mean(np.less(scores, tuning.EASY_SCORE)))
    spam_ranks = ranks(caught)
    usual = spam_ranks[int(_held_share(messages, hard_share) * len(caught))]
    highest = spam_ranks[int(tuning.MAX_HELD_SHARE * len(caught))]
    _, junked = scored((features, Weights()) for features in control_ham)
    return tuple(ladder[min(ranks(junked).max(initial=usual), highest)].tolist())


def _held_share(messages: Mapping[Label, int], hard_share: float) -> float:
    """Return the share of its caught spam that a model lets fail the checks.

    It is greatest where a few ham face many reports of missed spam. Such ham covers few kinds of
    mail, and such spam would set the bars too low.
    """
    ham, spam = messages[Label.HAM], messages[Label.SPAM]
    youth = hard_share * tuning.SCARCE_HAM / (tuning.SCARCE_HAM + ham)
    imbalance = max(1 - ham / spam, 0)
    extra = tuning.YOUTH_CAUTION * imbalance * max(youth - tuning.MATURE_YOUTH, 0)
    return min(tuning.USUAL_HELD_SHARE + extra, tuning.MAX_HELD_SHARE)


def worst(margins: list[float]) -> tuple[float, str]:
    """Return the least of a message's margins over the bars, and what an explanation says of it."""
    margin, reason = min(zip(margins, REASONS, strict=True))
    return margin, reason if margin <= 0 else "the check for unfamiliar mail caps its score"


def ceiling(margin: float) -> float:
    """Return the highest log-odds for a message that is this far above a bar."""
    if margin >= tuning.CLEAR_MARGIN:
        return math.inf
    return max(SPAM_LOG_ODDS + tuning.SLOPE * margin, tuning.HELD_LOG_ODDS)
