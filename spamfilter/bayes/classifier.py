"""Turn features into log-odds: score them by the counts, calibrate, guard, and add the starter.

The user's counts are trusted as far as both classes have been taught, and the starter has the rest.
So teaching one class alone changes no score here; `model.judge` gives such messages their label.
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
from spamfilter.bayes.starter import Starter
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
        score = score_of(evidence_of(rows)) + sum(relation_scores(all_rows[len(text) :]))
        line = calibration_for(self.messages, score)
        own, share, by_starter = line.log_odds(score), 1.0, 0.0
        if self.starter is not None:
            share = trust(self.messages)
            by_starter = (1 - share) * self.starter.log_odds(features)
        if not line.slope or own <= tuning.HELD_LOG_ODDS:
            return Assessment(share * own + by_starter)
        margins = self._margins(text, rows)

        def guarded(*more_margins: float) -> float:
            return share * min(own, guard.ceiling(min(*margins, *more_margins))) + by_starter

        def without(set_aside: float) -> float:
            # Where the taught spam resembles legitimate mail, its bar is too low to serve here.
            lowered_by = max(guard.USUAL_BARS[-1] - self.bars[-1], 0)
            return guarded(margins[-1] - lowered_by - set_aside)

        return Assessment(guarded(), sources.find(text, rows), without)

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of the assessed log-odds."""
        text, all_rows = split_relations(features)[0], self.counts.rows(features)
        rows = all_rows[: len(text)]
        scores = np.append(
            score_scale(len(text)) * evidence_of(rows), relation_scores(all_rows[len(text) :])
        )
        slope, prior = line = calibration_for(self.messages, score := float(scores.sum()))
        evidence, beliefs = slope * scores, (all_rows + SMOOTHING) / UNIT
        margin, reason = guard.worst(self._margins(text, rows))
        lowered = min(guard.ceiling(margin) - line.log_odds(score), 0) if slope else 0
        if self.starter is not None:
            share, starter = trust(self.messages), self.starter.breakdown(features)
            prior = share * prior + (1 - share) * starter.prior
            own, shipped = share * evidence, (1 - share) * starter.evidence
            # A feature is shown with the counts of the model that says more about it.
            beliefs = np.where((abs(own) > abs(shipped))[:, None], beliefs, starter.beliefs)
            evidence = own + shipped
            return Breakdown(prior, evidence, beliefs, {reason: share * lowered}, 1 - share)
        return Breakdown(prior, evidence, beliefs, {reason: lowered})

    def _margins(self, features: Features, rows: Table) -> list[float]:
        """Return how far a message is above the bar in each of the guard's checks."""
        scores = guard.check_scores(features, rows, self.reference)
        return [score - bar for score, bar in zip(scores, self.bars, strict=True)]
