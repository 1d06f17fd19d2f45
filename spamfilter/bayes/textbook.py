"""Naive Bayes as the textbooks have it: each message counts once, and nothing is calibrated.

The vocabulary is the features of the learned messages, and others are ignored. Both models are in
McCallum and Nigam, "A comparison of event models for naive Bayes text classification" (1998).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.counts import (
    COLUMN,
    Breakdown,
    Counts,
    each_ratio,
    log_likelihoods,
    slots_of,
)
from spamfilter.bayes.method import BERNOULLI, Method
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

ByClass = NDArray[np.float64]
"""A (ham, spam) pair."""


def distinct_slots(features: Features) -> Features:
    """Count features that share a slot as one, since a word is present or not."""
    slots = np.sort(slots_of(features))
    return slots.compress(np.diff(slots, prepend=-1) != 0).astype(np.uint32)


class Textbook:
    """The multinomial model on word presence, or the Bernoulli one, where absence counts too."""

    def __init__(self, method: Method) -> None:
        self.counts = Counts()
        self.messages = dict.fromkeys(Label, 0)
        self._method = method
        self._is_bernoulli = method.name == BERNOULLI
        self._vocabulary = 0
        # How many features each class has seen 0, 1, 2... times, as sums over all are slow.
        self._spectra = {label: np.zeros(1, np.int64) for label in Label}

    def add(self, features: Features, label: Label) -> None:
        """Count a message."""
        slots = distinct_slots(features)
        rows = self.counts.rows(slots)
        new = np.count_nonzero(~rows.any(axis=1))
        self._vocabulary += int(new)
        for spectrum in self._spectra.values():
            spectrum[0] += new
        moved = np.bincount(rows[:, COLUMN[label]], minlength=len(self._spectra[label]))
        self._spectra[label] = np.append(self._spectra[label] - moved, 0) + np.append(0, moved)
        self.counts.add(slots, label, 1)
        self.messages[label] += 1

    def log_odds(self, features: Features) -> float:
        """Return the log-odds of spam, which are even until both are taught."""
        if not all(self.messages.values()):
            return 0.0
        ham, spam = self.log_joint(features)
        return float(spam - ham)

    def log_joint(self, features: Features) -> ByClass:
        """Return the logarithm of each class's prior times the message's likelihood in it."""
        rows = self.counts.rows(distinct_slots(features))
        rows = rows[rows.any(axis=1)]
        smoothing, totals = self._method.smoothing, self._totals()
        joint = np.log(self._priors()) + log_likelihoods(rows, smoothing, totals)
        if self._is_bernoulli:
            all_absent = self._over_vocabulary(
                lambda seen, size: np.log((size - seen + smoothing) / (size + 2 * smoothing))
            )
            joint += all_absent - log_likelihoods(self._messages() - rows, smoothing, totals)
        return joint

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""
        rows, smoothing = self.counts.rows(features), self._method.smoothing
        beliefs = np.add(rows, smoothing, dtype=float)
        if not all(self.messages.values()):
            return Breakdown(0.0, np.zeros(len(features)), beliefs, {})
        _, slot, sharing = np.unique(slots_of(features), return_inverse=True, return_counts=True)
        each = each_ratio(rows, smoothing) - each_ratio(self._totals(), 0)
        evidence = each * rows.any(axis=1) / sharing[slot]
        prior = float(each_ratio(self._priors(), 0))
        absent = self.log_odds(features) - prior - float(evidence.sum())
        return Breakdown(
            prior, evidence, beliefs, {"absent words": absent} if self._is_bernoulli else {}
        )

    def _priors(self) -> ByClass:
        if (prior := self._method.prior) is not None:
            return np.array([1 - prior, prior])
        return self._messages() / sum(self.messages.values())

    def _totals(self) -> ByClass:
        """Return what a smoothed count is divided by."""
        smoothing = self._method.smoothing
        if self._is_bernoulli:
            return self._messages() + 2 * smoothing
        return self._over_vocabulary(lambda seen, _: seen + smoothing)

    def _messages(self) -> ByClass:
        return np.array([self.messages[label] for label in Label], float)

    def _over_vocabulary(self, term: Callable[[ByClass, int], ByClass]) -> ByClass:
        """Sum `term(the feature's count, the class's messages)` over all features."""
        return np.array(
            [
                (spectrum * term(np.arange(len(spectrum), dtype=float), len(spectrum) - 1)).sum()
                for spectrum in self._spectra.values()
            ]
        )
