"""Choose between cutoffs, and between settings, as far as the evidence allows. Pure."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from spamfilter.bayes.posterior import Beta, Normal
from spamfilter.bayes.verdict import Cutoffs
from spamfilter.evaluation.metrics import Scores, Truth

CONVINCING = 0.95
"""The probability from which we advise a change, or name a winner."""
LOG_LOSS_PRIOR = Normal(0, 10_000**2)
"""Vague even for the textbook models, whose log-odds run to thousands."""

# Round values, as one fitted between two neighbouring scores would not hold for the next mail.
_CANDIDATES = (0.01, 0.02, 0.05, *(n / 10 for n in range(1, 10)), 0.95, 0.98, 0.99, 0.999, 0.9999)


def advise(is_spam: Truth, log_odds: Scores, current: Cutoffs, lost_ham_cost: float) -> Cutoffs:
    """Return the cutoffs of lowest cost, among the current ones and those surely better."""
    probabilities, ideal = expit(log_odds), Cutoffs.for_cost(lost_ham_cost)
    spam = _advise_one(is_spam, probabilities, current.spam, ideal.spam)
    return Cutoffs(min(_advise_one(is_spam, probabilities, current.ham, ideal.ham), spam), spam)


def _advise_one(is_spam: Truth, probabilities: Scores, current: float, break_even: float) -> float:
    """Mail belongs above a cutoff if more than the share `break_even` of it is spam."""
    best, best_gain = current, 0.0
    for cutoff in sorted(_CANDIDATES, key=lambda candidate: abs(candidate - current)):
        moved = is_spam[(probabilities > cutoff) != (probabilities > current)]
        surplus = moved.sum() - break_even * len(moved)
        belongs_below = Beta().updated(moved.sum(), len(moved)).below(break_even)
        is_raised = cutoff > current
        gain, belief = (-surplus, belongs_below) if is_raised else (surplus, 1 - belongs_below)
        if belief >= CONVINCING and gain > best_gain:
            best, best_gain = cutoff, gain
    return best


@dataclass(frozen=True)
class ErrorComparison:
    """A paired test of the errors that A and B make on the same messages."""

    only_a_wrong: int
    only_b_wrong: int
    probability_a_fewer_errors: float
    probability_b_fewer_errors: float


@dataclass(frozen=True)
class Comparison(ErrorComparison):
    """A paired test of settings A and B, by their errors and by their log-loss."""

    log_loss_difference: float
    """The posterior mean of B's log-loss less A's, for one message."""
    log_loss_interval: tuple[float, float]


def compare_errors(errors_a: Truth, errors_b: Truth) -> ErrorComparison:
    """Compare by a Beta-Binomial model of the messages on which only one side is wrong."""
    only_a, only_b = int(np.sum(errors_a & ~errors_b)), int(np.sum(errors_b & ~errors_a))
    a_has_fewer = Beta().updated(only_a, only_a + only_b).below(0.5)
    return ErrorComparison(only_a, only_b, a_has_fewer, 1 - a_has_fewer)


def compare(errors_a: Truth, errors_b: Truth, losses_a: Scores, losses_b: Scores) -> Comparison:
    """Compare the errors, and the log-loss by a Normal-Normal model."""
    gaps = losses_b - losses_a
    gap = LOG_LOSS_PRIOR.updated(len(gaps), float(gaps.mean()), float(gaps.var(ddof=1)))
    return Comparison(
        **vars(compare_errors(errors_a, errors_b)),
        log_loss_difference=gap.mean,
        log_loss_interval=gap.interval(),
    )
