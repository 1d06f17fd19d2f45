"""Pure measures of a filter's scores. Each takes the true labels, then the log-odds of spam."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from spamfilter.bayes.posterior import Beta
from spamfilter.bayes.verdict import Cutoffs, Label, Verdict

Truth = NDArray[np.bool_]
"""Whether each message is spam."""
Scores = NDArray[np.float64]
Verdicts = NDArray[np.object_]
"""Each message's `Verdict`."""

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Rate:
    """How often something happened, with the 95% credible interval from a uniform prior."""

    count: int
    total: int
    rate: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        """Estimate a rate. The interval is widened to hold a rate of 0 or 1. 0 of 0 is 0."""
        rate, (low, high) = count / max(total, 1), Beta().updated(count, total).interval()
        return cls(count, total, rate, (min(low, rate), max(high, rate)))


@dataclass(frozen=True)
class ErrorRates:
    """The measures that need only verdicts, and no scores."""

    confusion: dict[Label, dict[Verdict, int]]
    ham_called_spam: Rate
    spam_not_called_spam: Rate
    unsure: Rate


@dataclass(frozen=True)
class Metrics(ErrorRates):
    """All measures of one run."""

    one_minus_roca_percent: float
    calibration_error: float
    log_loss: float


def measure(is_spam: Truth, log_odds: Scores, cutoffs: Cutoffs) -> Metrics:
    """Take all measures. Both classes must be present."""
    return Metrics(
        **vars(error_rates(is_spam, verdicts(log_odds, cutoffs))),
        one_minus_roca_percent=one_minus_roca_percent(is_spam, log_odds),
        calibration_error=calibration_error(is_spam, log_odds),
        log_loss=float(log_losses(is_spam, log_odds).mean()),
    )


def error_rates(is_spam: Truth, given: Verdicts) -> ErrorRates:
    """Count the verdicts by label, and estimate the rates of error."""
    ham, spam = Counter(given[~is_spam]), Counter(given[is_spam])
    return ErrorRates(
        confusion={
            label: {verdict: counts[verdict] for verdict in Verdict}
            for label, counts in ((Label.HAM, ham), (Label.SPAM, spam))
        },
        ham_called_spam=Rate.of(ham[Verdict.SPAM], ham.total()),
        spam_not_called_spam=Rate.of(spam.total() - spam[Verdict.SPAM], spam.total()),
        unsure=Rate.of((ham + spam)[Verdict.UNSURE], len(given)),
    )


def verdicts(log_odds: Scores, cutoffs: Cutoffs) -> Verdicts:
    """Give each score its `Verdict`."""
    return np.array([cutoffs.decide(score).verdict for score in log_odds.tolist()], object)


def errors(is_spam: Truth, log_odds: Scores, cutoffs: Cutoffs) -> Truth:
    """Mark the messages whose score gives a wrong verdict."""
    return wrong_verdicts(is_spam, verdicts(log_odds, cutoffs))


def wrong_verdicts(is_spam: Truth, given: Verdicts) -> Truth:
    """Mark the ham that is called spam and the spam that is not. Unsure mail is delivered."""
    return np.asarray((given == Verdict.SPAM) != is_spam)


def one_minus_roca_percent(is_spam: Truth, log_odds: Scores) -> float:
    """Return the percentage of ham and spam pairs that rank the wrong way. A tie counts half."""
    return max(100 * (1 - float(roc_auc_score(is_spam, log_odds))), 0.0)


def log_losses(is_spam: Truth, log_odds: Scores) -> Scores:
    """Return minus the natural logarithm of the probability given to each true label."""
    return np.asarray(np.logaddexp(0, np.where(is_spam, -log_odds, log_odds)))


def calibration_bins(is_spam: Truth, log_odds: Scores) -> list[tuple[float, Rate]]:
    """Return the mean probability and the share of spam in each occupied bin of equal width."""
    probabilities = expit(log_odds)
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        (float(probabilities[held].mean()), Rate.of(int(is_spam[held].sum()), int(held.sum())))
        for held in (bins == number for number in np.unique(bins))
    ]


def calibration_error(is_spam: Truth, log_odds: Scores) -> float:
    """Return the expected calibration error: each bin's gap, weighed by its messages."""
    bins = calibration_bins(is_spam, log_odds)
    return sum(abs(stated - spam.rate) * spam.total for stated, spam in bins) / len(is_spam)
