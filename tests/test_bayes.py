import math
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import MultinomialNB
from support import mails, stored_messages, teach

from spamfilter import Cutoffs, Filter, Label, SettingsError
from spamfilter.bayes.calibration import calibrate
from spamfilter.bayes.counts import SMOOTHING, UNIT, Counts, slots_of
from spamfilter.features.tokenizer import tokenize
from spamfilter.store.model import Model


def test_log_odds_are_the_prior_plus_smoothed_likelihood_ratios():
    counts = Counts()
    counts.add(np.array([1, 2], np.uint32), Label.SPAM, 3 * UNIT)
    counts.add(np.array([2, 3], np.uint32), Label.HAM, 1 * UNIT)
    prior, first, second, unseen = 4 / 2, 4 / 1, 4 / 2, 1
    assert counts.joint_log_odds(np.array([1, 2, 9], np.uint32)) == pytest.approx(
        math.log(prior * first * second * unseen)
    )


def test_scikit_learn_agrees_on_a_trained_model(location):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 40), spam=mails("spam", 25))
    labels, weights, learned = zip(*stored_messages(location), strict=True)
    unseen = tokenize(mails("ham", 5, first=100) + mails("spam", 5, first=100))
    columns = np.unique(np.concatenate([slots_of(features) for features in (*learned, *unseen)]))

    def matrix(feature_sets):
        places = (columns.searchsorted(slots_of(features)) for features in feature_sets)
        return np.array([np.bincount(row, minlength=len(columns) + 1) for row in places], float)

    # One more message of each class smooths the prior, and evens the totals in a filler column.
    inputs, is_spam = matrix(learned), np.array(labels) == "spam"
    mass = np.bincount(is_spam, inputs.sum(axis=1) * weights)
    filler = np.zeros((2, len(columns) + 1))
    filler[:, -1] = (mass.max() - mass) / SMOOTHING
    reference = MultinomialNB(alpha=SMOOTHING).fit(
        np.vstack((inputs, filler)), [*is_spam, False, True], [*weights, SMOOTHING, SMOOTHING]
    )
    ham, spam = reference.predict_joint_log_proba(matrix(unseen)).T

    with closing(Model(location, starter=False)) as stored:
        ours = [stored.classifier().counts.joint_log_odds(features) for features in unseen]
    assert ours == pytest.approx(spam - ham, abs=1e-6)


def test_calibration_recovers_the_true_log_odds():
    # Unit normals at -1 and +2 have the log-likelihood ratio 3 * score - 1.5.
    chance = np.random.default_rng(1)
    line = calibrate(chance.normal(-1, 1, 20_000), chance.normal(2, 1, 20_000))
    assert line == pytest.approx((3, -1.5), abs=0.1)


def test_teaching_far_more_spam_than_ham_does_not_raise_the_prior():
    chance = np.random.default_rng(2)
    line = calibrate(chance.normal(-1, 1, 1_000), chance.normal(1, 1, 100_000))
    assert line.intercept == pytest.approx(0, abs=0.1)


SCORES = st.lists(st.floats(-30, 30), min_size=1, max_size=30)


@given(SCORES, SCORES)
def test_calibration_is_finite_for_any_scores(ham, spam):
    assert np.abs(calibrate(ham, spam)).max() < 100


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
