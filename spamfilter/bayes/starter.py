"""The starter model: what is known about spam before the user teaches anything.

It reads what a message says and how its parts relate. It knows no sender, host or header field,
since those would tell only whose mail it was built from.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.bayes.counts import UNIT, Table, evidence_of
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, said, split_relations

Terms = NDArray[np.float64]
"""A number for each feature of a message."""


class Starter(NamedTuple):
    """The counts of common words, word pairs and relations."""

    features: Features
    table: Table
    """(ham, spam) counts, in the order of `features`."""

    def log_odds(self, features: Features) -> float:
        """Score a message by the starter alone."""
        return tuning.STARTER_INTERCEPT + float(self.terms(features).sum())

    def terms(self, features: Features) -> Terms:
        """Return the log-odds that each feature adds."""
        end = len(split_relations(features)[0])
        start = end - len(said(features))
        terms = np.zeros(len(features))
        terms[start:] = evidence_of(self.rows(features[start:]))
        terms[start:end] *= tuning.STARTER_SLOPE / (end - start + tuning.STARTER_EXTRA_WORDS)
        terms[end:] *= tuning.STARTER_RELATION_SLOPE
        # One cause, such as a forwarder, breaks many relations at once. So their sum levels off.
        if share := float(terms[end:].sum()) / tuning.STARTER_MAX_RELATION_LOG_ODDS:
            terms[end:] *= math.tanh(share) / share
        return terms

    def rows(self, features: Features) -> Table:
        """Return the (ham, spam) counts of each feature."""
        places = self.features.searchsorted(features)
        is_known: NDArray[np.bool_] = self.features.take(places, mode="clip") == features
        return self.table.take(places, axis=0, mode="clip") * is_known[:, None]


def advice_scale(messages: Mapping[Label, int]) -> float:
    """Return the score that a unit of the starter's log-odds adds to a model of this size."""
    return tuning.ADVICE_SCALE * max(1 - min(messages.values()) / tuning.ADVISED_MESSAGES, 0)


def advice(terms: Terms, own_rows: Table, messages: Mapping[Label, int]) -> Terms:
    """Return the score that each of the starter's terms adds, faded by the user's own counts."""
    half = tuning.ADVICE_HALVING_MESSAGES * UNIT
    return terms * (advice_scale(messages) * half) / (own_rows[:, 0] + own_rows[:, 1] + half)
