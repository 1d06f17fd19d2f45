import math
from email.utils import formatdate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB
from support import mails

from spamfilter import Cutoffs, Filter, Label, Lesson
from spamfilter.bayes.counts import Counts, slots_of
from spamfilter.bayes.method import Method
from spamfilter.evaluation import metrics, protocols
from spamfilter.evaluation.arrival import Order, date_of
from spamfilter.evaluation.corpus import arrange
from spamfilter.evaluation.cross_check import TOLERANCE, cross_check
from spamfilter.evaluation.decisions import advise, compare
from spamfilter.evaluation.spool import Labelled, Spool
from spamfilter.features.tokenizer import tokenize

DAY, NOW = 86_400, 1_800_000_000


def labelled(label, days, first=0):
    """A message for each day, or an undated one for None."""
    stamps = ("" if day is None else f"Date: {formatdate(10**9 + day * DAY)}\n" for day in days)
    return [
        Labelled(stamp.encode() + raw, f"{label} {day}", Label(label))
        for day, stamp, raw in zip(days, stamps, mails(label, len(days), first), strict=True)
    ]


def corpus_of(folder, found, folds=None, is_index=False):
    spool = Spool(folder)
    return arrange(spool, spool.write(found), folds, is_index=is_index)


def ignore(_):
    pass


BOTH = labelled("ham", range(0, 48, 2)) + labelled("spam", range(1, 48, 3))


def test_measures_of_a_worked_example():
    is_spam = np.array([False, False, False, True, True])
    probabilities = np.array([0.01, 0.55, 0.99, 0.55, 0.97])
    found = metrics.measure(is_spam, np.log(probabilities / (1 - probabilities)), Cutoffs())
    assert found.confusion == {
        "ham": {"ham": 1, "unsure": 1, "spam": 1},
        "spam": {"ham": 0, "unsure": 1, "spam": 1},
    }
    assert (found.ham_called_spam.rate, found.spam_not_called_spam.rate) == (1 / 3, 1 / 2)
    assert found.unsure.count == 2
    assert found.ham_called_spam.interval == pytest.approx((0.0676, 0.8059), abs=1e-4)
    assert found.one_minus_roca_percent == pytest.approx(100 * 2.5 / 6)
    assert found.calibration_error == pytest.approx((0.01 + 2 * 0.05 + 2 * 0.48) / 5)
    assert found.log_loss == pytest.approx(-math.log(0.99 * 0.45 * 0.01 * 0.55 * 0.97) / 5)


SCORES = st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=20)


@given(SCORES, SCORES)
def test_measures_hold_for_any_scores(ham, spam):
    is_spam, scores = np.repeat([False, True], [len(ham), len(spam)]), np.array(ham + spam)
    found = metrics.measure(is_spam, scores, Cutoffs())
    wrong_pairs = [(h > s) + (h == s) / 2 for h in ham for s in spam]
    assert found.one_minus_roca_percent == pytest.approx(100 * np.mean(wrong_pairs), abs=1e-9)
    assert 0 <= found.calibration_error <= 1
    assert math.isfinite(found.log_loss)
    rates = (found.ham_called_spam, found.spam_not_called_spam)
    assert all(rate.interval[0] <= rate.rate <= rate.interval[1] for rate in rates)
    assert metrics.errors(is_spam, scores, Cutoffs()).sum() == sum(rate.count for rate in rates)


@pytest.mark.parametrize(
    ("ham", "spam", "probability", "advised"),
    [
        (0, 10, 0.85, Cutoffs()),  # too few to risk ham for
        (0, 200, 0.85, Cutoffs(spam=0.8)),
        (20, 200, 0.85, Cutoffs()),
        (5, 5, 0.97, Cutoffs(spam=0.98)),
        (100, 0, 0.35, Cutoffs(ham=0.4)),
        (10, 30, 0.15, Cutoffs(ham=0.1)),
    ],
)
def test_cutoffs_move_only_on_evidence(ham, spam, probability, advised):
    is_spam = np.repeat([False, True, False, True], [ham, spam, 50, 50])
    middle = math.log(probability / (1 - probability))
    scores = np.repeat([middle, -20, 20], [ham + spam, 50, 50])
    assert advise(is_spam, scores, Cutoffs(), lost_ham_cost=19) == advised


def test_a_comparison_counts_only_disagreements():
    a, b = np.array([1, 1, 0, 0, 0, 0], bool), np.array([1, 1, 1, 1, 1, 0], bool)
    found = compare(a, b, np.zeros(6), np.array([0, 0, 0, 2.0, 2, 2]))
    assert (found.only_a_wrong, found.only_b_wrong) == (0, 3)
    assert found.probability_a_fewer_errors == pytest.approx(15 / 16)  # Beta(1, 4) below a half
    margin = 1.96 * math.sqrt(1.2 / 6)
    assert found.log_loss_interval == pytest.approx((1 - margin, 1 + margin), abs=1e-3)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("Date: 1 Jan 2020 00:00 +0000\nReceived: by a; x;\n 9 Sep 2001 03:46:40 +0200", 10**9),
        ("Received: by a\nReceived: b; 9 Sep 2001 01:46:40 GMT\nDate: 1 Jan 2020 00:00", 10**9),
        ("Received: a; 1 Jan 1970 00:00:01 GMT\r\ndate: 9 Sep 2001 01:46:40 GMT\r", 10**9),
        ("Date: 1 Jan 2037 00:00:00 +0000", None),
        ("Date: 1 Jan 99999999999999999999 00:00:00 +0000", None),
        ("Date: soon", None),
        ("Subject: hi\n\nDate: 9 Sep 2001 01:46:40 GMT", None),
    ],
)
def test_the_first_usable_date(head, expected):
    assert date_of(f"{head}\n\ntext".encode(), NOW) == expected


@given(st.text("0123456789 ,:+-.JanFebMonGMT\xff", max_size=40))
def test_any_date_is_usable_or_absent(text):
    assert 0 < (date_of(f"Date: 1 Jan {text}\n\n".encode(), NOW) or 1) <= NOW


def test_folders_are_ordered_by_date_with_the_undated_spread_among_them(tmp_path):
    corpus = corpus_of(tmp_path, BOTH[::-1] + labelled("spam", [None] * 10, first=50))
    days = [sample.source.split()[1] for sample in corpus.samples]
    dated = [int(day) for day in days if day != "None"]
    assert (corpus.order, corpus.undated, dated) == (Order.DATE, 10, sorted(dated))
    assert "None" in days[:25]
    assert "None" in days[25:]


@pytest.mark.parametrize("spam_days", [range(100, 112), [None] * 12, [0, *range(22, 33)]])
def test_classes_from_different_periods_are_mixed(tmp_path, spam_days):
    corpus = corpus_of(tmp_path, labelled("ham", range(24)) + labelled("spam", spam_days))
    assert corpus.order is Order.MIXED
    assert 3 <= [sample.label for sample in corpus.samples[:18]].count("spam") <= 9
    assert [s.source for s in corpus.samples if s.label == "ham"] == [f"ham {n}" for n in range(24)]


@pytest.mark.parametrize(
    ("folds", "is_index", "tested"), [(None, False, 39), (2, True, 39), (None, True, 43)]
)
def test_copies_are_left_out_unless_an_index_is_replayed(tmp_path, folds, is_index, tested):
    copies = [
        BOTH[0]._replace(raw=b"Received: by another host\n" + BOTH[0].raw),
        BOTH[1]._replace(label=Label.SPAM, source="misfiled"),
        BOTH[-1]._replace(label=Label.HAM, inferred=True),
    ]
    corpus = corpus_of(tmp_path, copies + BOTH, folds, is_index)
    assert (len(corpus.samples), corpus.duplicates) == (tested, 2)
    assert corpus.conflicts == [["misfiled", "ham 2"]]
    assert corpus.messages["spam"] == (17 if tested == 43 else 16)


def plain_multinomial(taught, unseen):
    def words(pairs):
        return [dict.fromkeys(slots_of(f).tolist(), 1) for f in tokenize([r for _, r in pairs])]

    vocabulary = DictVectorizer(sort=False).fit(words(taught))
    model = MultinomialNB().fit(vocabulary.transform(words(taught)), [s.label for s, _ in taught])
    return np.diff(model.predict_joint_log_proba(vocabulary.transform(words(unseen)))).ravel()


def test_the_replayed_baseline_equals_a_whole_fit_for_each_message(tmp_path):
    corpus = corpus_of(tmp_path, BOTH)
    pairs = list(corpus.spool.read(corpus.samples))
    run = protocols.replay(corpus, [Method(), Method("multinomial")], ignore)
    for place in (2, 3, 10, 11, 25, 39):
        [expected] = plain_multinomial(pairs[:place], [pairs[place]])
        assert run.baseline[place] == pytest.approx(expected, abs=TOLERANCE)
    assert run.ours[Method("multinomial")] == pytest.approx(run.baseline, abs=TOLERANCE)


def test_each_fold_is_scored_by_models_of_the_others(tmp_path, location):
    corpus = corpus_of(tmp_path, BOTH, folds=4)
    run = protocols.cross_validate(corpus, [Method()], 1, ignore)
    taught = list(corpus.spool.read(corpus.samples))
    unseen = taught[1::4]
    del taught[1::4]
    assert [sample.label for sample, _ in unseen] == ["ham"] * 6 + ["spam"] * 4
    with Filter(location, starter=False) as model:
        model.learn_many((None, Lesson(raw, sample.label)) for sample, raw in taught)
        assert list(run.ours[Method()][1::4]) == [model.classify(r).log_odds for _, r in unseen]
    assert run.baseline[1::4] == pytest.approx(plain_multinomial(taught, unseen), abs=TOLERANCE)


@pytest.mark.parametrize("method", [Method(), Method("bernoulli", 0.01, 0.9)])
def test_scikit_learn_agrees_with_every_method(tmp_path, method):
    gaps = cross_check(corpus_of(tmp_path, BOTH), method)
    assert gaps.keys() == {"weighted", "multinomial", "bernoulli"}
    assert max(gaps.values()) < TOLERANCE


def test_the_cross_check_notices_wrong_arithmetic(tmp_path, monkeypatch):
    right = Counts.evidence
    monkeypatch.setattr(Counts, "evidence", lambda *both: right(*both) + 1e-4 / len(both[1]))
    gap = cross_check(corpus_of(tmp_path, BOTH), Method())["weighted"]
    assert gap == pytest.approx(1e-4, rel=0.01)
