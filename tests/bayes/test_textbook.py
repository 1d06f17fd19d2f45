"""Worked values. Features are small numbers that stand for words."""

import math

import numpy as np
import pytest
from support import assert_one_line_error, folder, mails, report, results, spamfilter, teach

from spamfilter import Cutoffs, Filter, Label, Method, SettingsError
from spamfilter.bayes.method import MIN_SMOOTHING
from spamfilter.bayes.posterior import Beta, Normal
from spamfilter.bayes.textbook import Textbook
from spamfilter.bayes.verdict import logistic

TEXTBOOK = ["multinomial", "bernoulli"]


def words(*numbers):
    return np.array(numbers, np.uint32)


def with_rates(prior, spam, ham):
    """Teach a hundred messages of each class, in which word i has the i-th rate."""
    model = Textbook(Method("bernoulli", MIN_SMOOTHING, prior))
    for label, rates in ((Label.SPAM, spam), (Label.HAM, ham)):
        for number in range(100):
            model.add(words(*np.flatnonzero(number < np.round(np.multiply(rates, 100)))), label)
    return model


@pytest.mark.parametrize(
    ("present", "joint"), [((0, 1, 2), (0.00004, 0.0384)), ((1, 2), (0.00396, 0.0576))]
)
def test_luxury_brands_save(present, joint):
    model = with_rates(0.8, spam=(0.4, 0.3, 0.4), ham=(0.01, 0.2, 0.1))
    assert np.exp(model.log_joint(words(*present))) == pytest.approx(joint, rel=1e-5)


@pytest.mark.parametrize(
    ("prior", "spam", "ham", "posterior"),
    [
        (0.2, [0.4], [0.05], 2 / 3),
        (0.1, [0.6, 0.8], [0.2, 0.2], 4 / 7),
        (0.01, [0.99], [0.05], 1 / 6),
    ],
)
def test_posteriors(prior, spam, ham, posterior):
    log_odds = with_rates(prior, spam, ham).log_odds(words(*range(len(spam))))
    assert logistic(log_odds) == pytest.approx(posterior, rel=1e-5)


def test_the_multinomial_model_divides_by_each_class_total_and_ignores_unknown_words():
    model = Textbook(Method("multinomial", smoothing=0.5))
    model.add(words(1, 2, 3), Label.SPAM)
    model.add(words(1), Label.SPAM)
    model.add(words(3, 4), Label.HAM)
    joint = (1 / 3 * 0.5 / 4 * 1.5 / 4, 2 / 3 * 2.5 / 6 * 0.5 / 6)
    assert np.exp(model.log_joint(words(1, 4, 9))) == pytest.approx(joint)
    assert model.log_odds(words(9)) == pytest.approx(math.log(2))


def test_beta_binomial():
    posterior = Beta(2, 2).updated(30, 100)
    assert posterior == (32, 72)
    assert (posterior.mean, posterior.mode) == pytest.approx((0.3077, 0.3039), abs=5e-5)
    assert Beta(2, 1).interval() == pytest.approx((0.025**0.5, 0.975**0.5))


def test_normal_normal():
    posterior = Normal(50, 25).updated(20, 54, 16)
    assert posterior.mean == pytest.approx(53.88, abs=5e-3)
    assert posterior.variance == pytest.approx(0.7752, abs=5e-5)
    assert Normal(1, 4).interval() == pytest.approx((-2.92, 4.92), abs=1e-3)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_textbook_model_follows_learning_relabelling_and_forgetting(location, name):
    ham, spam, unseen = mails("ham", 12), mails("spam", 12), mails("spam", 5, first=50)
    with Filter(location, method=Method(name)) as model:
        teach(model, spam=spam[:6] + ham[:1])
        assert model.classify(unseen[0]).verdict == "unsure"
        teach(model, ham=ham, spam=spam)
        results(model, unseen)
        model.forget(ham[-1])
        model.learn(unseen[0], "spam")
        followed = results(model, unseen)
    with Filter("fresh", method=Method(name)) as fresh:
        teach(fresh, ham=ham[:-1], spam=spam + unseen[:1])
        assert results(fresh, unseen) == followed
    assert followed[0].verdict == "spam"


def test_the_method_and_its_prior_are_settings():
    spamfilter(
        "train", "--ham", folder("h", mails("ham", 8)), "--spam", folder("s", mails("spam", 8))
    )
    [raw] = mails("spam", 1, first=50)
    even = report("classify", "--method", "bernoulli", stdin=raw)["log_odds"]
    raised = report("classify", "--method", "bernoulli", "--prior", 0.8, stdin=raw)["log_odds"]
    assert raised - even == pytest.approx(math.log(4))
    assert_one_line_error(spamfilter("classify", "--prior", 0.8, stdin=raw), 78, "weighted")


@pytest.mark.parametrize("bad", [("other",), ("bernoulli", 0), ("bernoulli", 1, 1)])
def test_a_bad_method_is_refused(bad):
    with pytest.raises(SettingsError):
        Method(*bad)


def test_cutoffs_follow_from_the_cost_of_a_lost_ham():
    assert Cutoffs.for_cost(99).spam == pytest.approx(0.99)
    text = b"Nothing is known about this."
    assert (
        report("classify", "--no-starter", "--lost-ham-cost", 0.5, stdin=text)["verdict"] == "spam"
    )
    assert (
        report("classify", "--no-starter", "--lost-ham-cost", 2, stdin=text)["verdict"] == "unsure"
    )
