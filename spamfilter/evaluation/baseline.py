"""The baseline: scikit-learn's `MultinomialNB` with its defaults, on the presence of our features.

A replay needs a new fit after each message. `partial_fit` recomputes the whole vocabulary each
time, which makes a replay of 1,512 messages take 17.5 s of processor time in place of 5.4 s. So
`MultinomialNB` is fitted on a reduced input that gives the same score: the learned messages of each
class are summed into one row, and the features that the message lacks into one column.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from sklearn.naive_bayes import MultinomialNB

from spamfilter.bayes.counts import Table
from spamfilter.bayes.method import MULTINOMIAL, Method
from spamfilter.bayes.textbook import ByClass, Textbook
from spamfilter.evaluation.metrics import Scores
from spamfilter.evaluation.spool import Sample, Spool
from spamfilter.features.tokenizer import Features

_MESSAGES_PER_FIT = 10
"""Messages that share one fit, since scikit-learn's checks of its input cost more than the fit.

It warns if more than 20 classes have one row each.
"""
_NEGLIGIBLE = 1e-10  # scikit-learn would take the logarithm of a column with no count at all


class _ReducedInput(NamedTuple):
    """The counts that one message's score depends on, at the time when it is scored."""

    rows: Table
    """The counts of those of its features that have been learned."""
    messages: ByClass
    mass: ByClass
    vocabulary: int


def replay(spool: Spool, samples: Sequence[Sample]) -> Scores:
    """Score each message after learning those before it."""
    tally = Textbook(Method(MULTINOMIAL))

    def cases() -> Iterator[_ReducedInput]:
        for sample, features in spool.features(samples):
            yield _case(tally, features)
            tally.add(features, sample.label)

    return _log_odds(cases())


def fold(spool: Spool, taught: Sequence[Sample], unseen: Sequence[Sample]) -> Scores:
    """Score some messages after learning others."""
    tally = Textbook(Method(MULTINOMIAL))
    for sample, features in spool.features(taught):
        tally.add(features, sample.label)
    return _log_odds(_case(tally, features) for _, features in spool.features(unseen))


def _case(tally: Textbook, features: Features) -> _ReducedInput:
    counted = tally.messages.copy(), tally.mass.copy(), tally.vocabulary
    return _ReducedInput(tally.known_rows(features), *counted)


def _log_odds(cases: Iterable[_ReducedInput]) -> Scores:
    stream = iter(cases)
    batches = iter(lambda: list(islice(stream, _MESSAGES_PER_FIT)), [])
    return np.concatenate([_fit_and_score(batch) for batch in batches])


def _fit_and_score(cases: Sequence[_ReducedInput]) -> Scores:
    """Give each case two classes of its own, in which its features are the first columns."""
    width = max(len(case.rows) for case in cases)
    # The first case has learned the least, and may not fill so many columns.
    if len(cases) > 1 and (cases[0].vocabulary < width or not cases[0].messages.all()):
        return np.concatenate([_fit_and_score([case]) for case in cases])
    if not cases[0].messages.all():
        return np.zeros(1)
    learned, present = np.zeros((len(cases), 2, width + 1)), np.zeros((len(cases), width + 1))
    for (rows, _, mass, vocabulary), counts, own in zip(cases, learned, present, strict=True):
        counts[:, : len(rows)], own[: len(rows)] = rows.T, 1
        # The last column stands for the rest of the vocabulary, with its smoothing.
        counts[:, -1] = mass - counts.sum(axis=1) + vocabulary - width
    model = MultinomialNB(
        alpha=np.append(np.ones(width), _NEGLIGIBLE),
        class_prior=np.concatenate([case.messages / case.messages.sum() for case in cases]),
    ).fit(learned.reshape(-1, width + 1), np.arange(2 * len(cases)))
    ham, spam = model.predict_joint_log_proba(present).reshape(len(cases), -1, 2).diagonal()
    return np.asarray(spam - ham)
