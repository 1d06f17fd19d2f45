"""Turn features into log-odds: score them by the counts, calibrate, guard, and add the starter.

The user's counts are trusted as far as both classes have been taught, and the starter has the rest.
So teaching one class alone changes no score here; `model.judge` gives such messages their label.
The starter also advises the user's score on features that the counts hardly know yet.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from spamfilter.bayes import guard, sources, tuning
from spamfilter.bayes.calibration import calibration_for
from spamfilter.bayes.counts import (
    SMOOTHING,
    UNIT,
    Breakdown,
    Counts,
    Table,
    evidence_of,
    score_of,
    score_scale,
)
from spamfilter.bayes.relations import relation_scores
from spamfilter.bayes.sources import Sources
from spamfilter.bayes.starter import Starter, advice
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, split_relations


def trust(messages: Mapping[Label, int]) -> float:
    """Return the share, from 0 to 1, that counts of these messages have beside the starter."""
    return min(min(messages.values()) / tuning.TRUSTED_MESSAGES, 1.0)


class Assessment(NamedTuple):
    """A message's log-odds, and how far they may rest on a single taught spam."""

    log_odds: float
    sources: Sources = ()
    """Empty unless features that seem to come from one taught spam give more than usual."""
    without: Callable[[float], float] | None = None
    """Given `sources`: returns the log-odds when this much of the score is set aside."""


class _Guarded(NamedTuple):
    """The terms of log-odds that the guard may lower. Unlike a closure, they can be pickled."""

    own: float
    margins: list[float]
    bars: guard.Bars
    share: float
    by_starter: float

    def log_odds(self, *more_margins: float) -> float:
        ceiling = guard.ceiling(min(*self.margins, *more_margins))
        return self.share * min(self.own, ceiling) + self.by_starter

    def without(self, set_aside: float) -> float:
        # Where the taught spam resembles legitimate mail, its bar is too low to serve here.
        lowered_by = max(guard.USUAL_BARS[-1] - self.bars[-1], 0)
        return self.log_odds(self.margins[-1] - lowered_by - set_aside)


class Scorer(Protocol):
    """A model of any kind: the site's, a user's or a textbook one."""

    @property
    def counts(self) -> Counts:
        """The counts that it scores by."""

    def assess(self, features: Features) -> Assessment:
        """Score a message."""

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of the assessed log-odds."""


@dataclass(eq=False, repr=False)
class Classifier:
    """Everything needed to score, with no file or database behind it."""

    counts: Counts
    messages: Mapping[Label, int]
    """How many of each class the counts stand for."""
    reference: guard.Reference
    bars: guard.Bars
    starter: Starter | None

    def assess(self, features: Features) -> Assessment:
        """Score a message."""
        text, all_rows = split_relations(features)[0], self.counts.rows(features)
        rows = all_rows[: len(text)]
        share, by_starter, advised = 1.0, 0.0, 0.0
        if self.starter is not None:
            share, terms = trust(self.messages), self.starter.terms(features)
            by_starter = (1 - share) * (tuning.STARTER_INTERCEPT + float(terms.sum()))
            advised = float(advice(terms, all_rows, self.messages).sum())
        by_relations = sum(relation_scores(all_rows[len(text) :], self.messages))
        score = score_of(evidence_of(rows)) + by_relations + advised
        line = calibration_for(self.messages, score)
        own = line.log_odds(score)
        if not line.slope or own <= tuning.HELD_LOG_ODDS:
            return Assessment(share * own + by_starter)
        guarded = _Guarded(own, self._margins(text, rows, advised), self.bars, share, by_starter)
        return Assessment(guarded.log_odds(), sources.find(text, rows), guarded.without)

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of the assessed log-odds."""
        text, all_rows = split_relations(features)[0], self.counts.rows(features)
        rows = all_rows[: len(text)]
        share, terms, starter_rows = 1.0, np.zeros(len(features)), all_rows
        if self.starter is not None:
            share, terms = trust(self.messages), self.starter.terms(features)
            starter_rows = self.starter.rows(features)
        advised = advice(terms, all_rows, self.messages)
        scores = np.append(
            score_scale(len(text)) * evidence_of(rows),
            relation_scores(all_rows[len(text) :], self.messages),
        )
        score = float(scores.sum() + advised.sum())
        slope, prior = line = calibration_for(self.messages, score)
        margin, reason = guard.worst(self._margins(text, rows, float(advised.sum())))
        lowered = min(guard.ceiling(margin) - line.log_odds(score), 0) if slope else 0
        own, shipped = share * slope * scores, share * slope * advised + (1 - share) * terms
        # A feature is shown with the counts of the model that says more about it.
        shown_rows = np.where((abs(own) >= abs(shipped))[:, None], all_rows, starter_rows)
        return Breakdown(
            share * prior + (1 - share) * tuning.STARTER_INTERCEPT,
            own + shipped,
            (shown_rows + SMOOTHING) / UNIT,
            {reason: share * lowered},
            1 - share,
        )

    def _margins(self, features: Features, rows: Table, advised: float) -> list[float]:
        """Return how far a message is above the bar in each of the guard's checks."""
        scores = guard.check_scores(features, rows, self.reference)
        return [score + advised - bar for score, bar in zip(scores, self.bars, strict=True)]
