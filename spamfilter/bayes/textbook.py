"""Naive Bayes as the textbooks have it: each message counts once, and nothing is calibrated.

The vocabulary is the features of the learned messages, and others are ignored. Both models are in
McCallum and Nigam, "A comparison of event models for naive Bayes text classification" (1998).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.classifier import Assessment
from spamfilter.bayes.counts import (
    COLUMN,
    Breakdown,
    Counts,
    Table,
    evidence_of,
    slots_of,
)
from spamfilter.bayes.method import BERNOULLI, Method
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, as_set

ByClass = NDArray[np.float64]
"""A (ham, spam) pair."""


def distinct_slots(features: Features) -> Features:
    """Count features that share a slot as one, since a word is present or not."""
    return as_set(slots_of(features).astype(np.uint32))


def _is_known(rows: Table) -> NDArray[np.bool_]:
    return np.logical_or(rows[:, 0], rows[:, 1])


def _log_likelihoods(rows: NDArray[Any], smoothing: float, totals: ByClass) -> ByClass:
    """Sum `log((count + smoothing) / total)` over rows of (ham, spam) counts, for each class."""
    return np.asarray(
        np.log(rows.T + smoothing, order="C").sum(axis=1) - len(rows) * np.log(totals)
    )


class Textbook:
    """The multinomial model on word presence, or the Bernoulli one, where absence counts too."""

    def __init__(self, method: Method) -> None:
        self.counts = Counts()
        self.messages: ByClass = np.zeros(2)
        self.mass: ByClass = np.zeros(2)
        """The sum of each class's counts."""
        self.vocabulary = 0
        self._method = method
        self._is_bernoulli = method.name == BERNOULLI
        # How many features each class has seen 0, 1, 2... times, as sums over all are slow.
        self._spectra = [np.zeros(1, np.int64) for _ in Label]

    def add(self, features: Features, label: Label) -> None:
        """Count a message."""
        slots, column = distinct_slots(features), COLUMN[label]
        rows = self.counts.rows(slots)
        new = len(slots) - int(np.count_nonzero(_is_known(rows)))
        if self._is_bernoulli:
            for spectrum in self._spectra:
                spectrum[0] += new
            moved = np.bincount(rows[:, column], minlength=len(self._spectra[column]))
            self._spectra[column] = np.append(self._spectra[column] - moved, 0)
            self._spectra[column][1:] += moved
        self.counts.add(slots, label, 1)
        self.messages[column] += 1
        self.mass[column] += len(slots)
        self.vocabulary += new

    def known_rows(self, features: Features) -> Table:
        """Return the counts of those features that are in the vocabulary."""
        rows = self.counts.rows(distinct_slots(features))
        return rows.compress(_is_known(rows), axis=0)

    def log_odds(self, features: Features) -> float:
        """Return the log-odds of spam, which are even until both are taught."""
        if not self.messages.all():
            return 0.0
        ham, spam = self.log_joint(features)
        return float(spam - ham)

    def assess(self, features: Features) -> Assessment:
        """Score a message."""
        return Assessment(self.log_odds(features))

    def log_joint(self, features: Features) -> ByClass:
        """Return the logarithm of each class's prior times the message's likelihood in it."""
        rows, smoothing, totals = self.known_rows(features), self._method.smoothing, self._totals()
        joint = np.log(self._priors()) + _log_likelihoods(rows, smoothing, totals)
        if self._is_bernoulli:
            joint += self._all_absent() - _log_likelihoods(self.messages - rows, smoothing, totals)
        return joint

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of `log_odds`."""
        rows, smoothing = self.counts.rows(features), self._method.smoothing
        beliefs = np.add(rows, smoothing, dtype=float)
        if not self.messages.all():
            return Breakdown(0.0, np.zeros(len(features)), beliefs, {})
        _, slot, sharing = np.unique(slots_of(features), return_inverse=True, return_counts=True)
        each = evidence_of(rows, smoothing) - evidence_of(self._totals(), 0)
        evidence = each * _is_known(rows) / sharing[slot]
        prior = float(evidence_of(self._priors(), 0))
        absent = self.log_odds(features) - prior - float(evidence.sum())
        others = {"it lacks words that other mail has": absent} if self._is_bernoulli else {}
        return Breakdown(prior, evidence, beliefs, others)

    def _priors(self) -> ByClass:
        if (prior := self._method.prior) is not None:
            return np.array([1 - prior, prior])
        return self.messages / float(self.messages.sum())

    def _totals(self) -> ByClass:
        """Return what a smoothed count is divided by."""
        smoothing = self._method.smoothing
        if self._is_bernoulli:
            return self.messages + 2 * smoothing
        return self.mass + smoothing * self.vocabulary

    def _all_absent(self) -> ByClass:
        """Return each class's log-likelihood of a message without any word of the vocabulary."""
        smoothing = self._method.smoothing
        return np.array(
            [
                spectrum @ np.log((np.arange(len(spectrum))[::-1] + smoothing) / total)
                for spectrum, total in zip(self._spectra, self._totals(), strict=True)
            ]
        )
