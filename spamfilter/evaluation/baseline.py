"""The baseline: scikit-learn's `MultinomialNB` with its defaults, on the presence of our features.

A fit on all learned mail for each message would be too slow. But a score does not change if the
rows of a class are added up, or the columns that the message lacks. So each message is scored
against two short rows.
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
"""scikit-learn takes milliseconds to check its input, and warns of more than 20 one-row classes."""
_NEGLIGIBLE = 1e-10  # scikit-learn would take the logarithm of a column with no count at all


class _Case(NamedTuple):
    """All that one message's score depends on."""

    rows: Table
    """The counts of those of its features that have been learned."""
    messages: ByClass
    mass: ByClass
    vocabulary: int


def replay(spool: Spool, samples: Sequence[Sample]) -> Scores:
    """Score each message after learning those before it."""
    tally = Textbook(Method(MULTINOMIAL))

    def cases() -> Iterator[_Case]:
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


def _case(tally: Textbook, features: Features) -> _Case:
    counted = tally.messages.copy(), tally.mass.copy(), tally.vocabulary
    return _Case(tally.known_rows(features), *counted)


def _log_odds(cases: Iterable[_Case]) -> Scores:
    stream = iter(cases)
    batches = iter(lambda: list(islice(stream, _MESSAGES_PER_FIT)), [])
    return np.concatenate([_fit_and_score(batch) for batch in batches])


def _fit_and_score(cases: Sequence[_Case]) -> Scores:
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
