"""Check our arithmetic against scikit-learn's, on a sample of the user's mail."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from spamfilter.bayes.counts import SLOTS, SMOOTHING, Weights, slots_of
from spamfilter.bayes.method import BERNOULLI, MULTINOMIAL, WEIGHTED, Method
from spamfilter.bayes.textbook import Textbook, distinct_slots
from spamfilter.bayes.trainer import refit
from spamfilter.bayes.verdict import Label
from spamfilter.evaluation.corpus import Corpus
from spamfilter.evaluation.metrics import Scores
from spamfilter.features.tokenizer import Features, parts

TOLERANCE = 1e-6
"""The largest difference in log-odds that counts as agreement. Rounding stays far below it."""
CHECKED_MESSAGES = 300
"""The messages of each class that are used, all in memory. One in five is scored."""

Taught = Sequence[tuple[Features, Label]]
Columns = NDArray[np.intp]


def cross_check(corpus: Corpus, chosen: Method) -> dict[str, float]:
    """Return, for each method, the largest gap between our log-odds and scikit-learn's."""
    shuffled = sorted(corpus.samples, key=lambda sample: sample.identity)
    samples = [
        sample
        for label in Label
        for sample in islice((s for s in shuffled if s.label is label), CHECKED_MESSAGES)
    ]
    taught = [(features, sample.label) for sample, features in corpus.spool.features(samples)]
    unseen = [features for features, _ in taught[::5]]
    del taught[::5]
    gaps = {WEIGHTED: _weighted_gaps(taught, unseen)}
    for name in (MULTINOMIAL, BERNOULLI):
        gaps[name] = _textbook_gaps(taught, unseen, Method(name, chosen.smoothing, chosen.prior))
    return {name: float(np.abs(gap).max()) for name, gap in gaps.items()}


def _textbook_gaps(taught: Taught, unseen: Sequence[Features], method: Method) -> Scores:
    ours = Textbook(method)
    for features, label in taught:
        ours.add(features, label)
    learned = [features for features, _ in taught]
    columns = _columns(learned)
    priors = None if method.prior is None else (1 - method.prior, method.prior)
    kind = BernoulliNB if method.name == BERNOULLI else MultinomialNB
    theirs = kind(alpha=method.smoothing, class_prior=priors)
    theirs.fit(_matrix(learned, columns).sign(), [label is Label.SPAM for _, label in taught])
    expected = _log_odds(theirs, _matrix(unseen, columns).sign())
    return np.subtract([ours.log_odds(features) for features in unseen], expected)


def _weighted_gaps(taught: Taught, unseen: Sequence[Features]) -> Scores:
    keys = {label: [i for i, (_, own) in enumerate(taught) if own is label] for label in Label}
    fit = refit(keys, lambda key: taught[key][0])
    # Each part of a message is a sample, with its own weight.
    learned = [part for key in fit.weighings for part in parts(taught[key][0])]
    is_spam = [taught[key][1] is Label.SPAM for key in fit.weighings for _ in Weights._fields]
    weights = [weight for weighing in fit.weighings.values() for weight in weighing.weights]
    columns = np.append(_columns([*learned, *unseen]), SLOTS)
    inputs = _matrix(learned, columns)
    # One more sample of each class evens the totals, in the last column.
    mass = np.bincount(is_spam, inputs.sum(axis=1) * weights, minlength=2)
    filler = sparse.lil_array((2, len(columns)))
    filler[:, [-1]] = (mass.max() - mass)[:, None]
    theirs = MultinomialNB(alpha=SMOOTHING, fit_prior=False).fit(
        sparse.vstack((inputs, filler)), [*is_spam, False, True], [*weights, 1, 1]
    )
    expected = _log_odds(theirs, _matrix(unseen, columns))
    return np.subtract([fit.counts.evidence(features).sum() for features in unseen], expected)


def _columns(messages: Sequence[Features]) -> Columns:
    return distinct_slots(np.concatenate(messages)).astype(np.intp)


def _matrix(messages: Sequence[Features], columns: Columns) -> Any:
    """Count each message's features in these sorted slots, and ignore the others."""
    slots = np.concatenate([np.sort(slots_of(own)) for own in messages])  # quicker to look up
    rows = np.repeat(np.arange(len(messages)), [len(features) for features in messages])
    places = columns.searchsorted(slots)
    kept = columns.take(places, mode="clip") == slots
    entries = (np.ones(kept.sum()), (rows[kept], places[kept]))
    return sparse.csr_array(entries, shape=(len(messages), len(columns)))


def _log_odds(model: Any, inputs: Any) -> Scores:
    ham, spam = model.predict_joint_log_proba(inputs).T
    return np.asarray(spam - ham)
