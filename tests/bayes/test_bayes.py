import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter import Cutoffs, Label, SettingsError
from spamfilter.bayes.calibration import calibration_for
from spamfilter.bayes.counts import UNIT, Counts

SIZES = st.integers(1, 10**6)


def test_evidence_is_a_sum_of_smoothed_log_likelihood_ratios():
    counts = Counts()
    counts.add(np.array([1, 2], np.uint32), Label.SPAM, 3 * UNIT)
    counts.add(np.array([2, 3], np.uint32), Label.HAM, 1 * UNIT)
    first, second, unseen = 3.4 / 0.4, 3.4 / 1.4, 1
    assert counts.evidence(np.array([1, 2, 9], np.uint32)).sum() == pytest.approx(
        math.log(first * second * unseen)
    )


def calibrated(ham, spam, score):
    slope, prior = calibration_for({Label.HAM: ham, Label.SPAM: spam}, score)
    return Cutoffs().decide(prior + slope * score)


@given(SIZES, SIZES, st.floats(-20, 20), st.floats(0.001, 5))
def test_a_higher_score_has_higher_log_odds(ham, spam, score, more):
    assert calibrated(ham, spam, score).log_odds < calibrated(ham, spam, score + more).log_odds


@given(SIZES, SIZES)
def test_no_class_ratio_makes_mail_without_evidence_spam(ham, spam):
    assert calibrated(ham, spam, 0).probability < 0.8


@given(SIZES, st.floats(-20, 20))
def test_one_class_alone_is_unsure(size, score):
    assert calibrated(size, 0, score).verdict == calibrated(0, size, score).verdict == "unsure"


@pytest.mark.parametrize(
    ("log_odds", "verdict"),
    [(-1e4, "ham"), (-1.4, "ham"), (-1.3, "unsure"), (2.9, "unsure"), (3, "spam"), (1e4, "spam")],
)
def test_verdicts(log_odds, verdict):
    result = Cutoffs().decide(log_odds)
    assert result.verdict == verdict
    assert result.probability == pytest.approx((1 + math.tanh(log_odds / 2)) / 2)


def test_cutoffs_must_be_in_order():
    with pytest.raises(SettingsError, match="out of order"):
        Cutoffs(ham=0.9, spam=0.5)
