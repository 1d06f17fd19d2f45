"""Run a corpus's protocol, and draw the conclusions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spamfilter.bayes.method import Method
from spamfilter.bayes.tuning import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Cutoffs, Label
from spamfilter.evaluation import protocols
from spamfilter.evaluation.corpus import Corpus
from spamfilter.evaluation.cross_check import TOLERANCE, cross_check
from spamfilter.evaluation.decisions import Comparison, advise, compare
from spamfilter.evaluation.metrics import (
    Metrics,
    Scores,
    Truth,
    errors,
    log_losses,
    measure,
    one_minus_roca_percent,
    verdicts,
)
from spamfilter.evaluation.mistakes import Mistake, worst_mistakes
from spamfilter.evaluation.present_filter import PresentFilter, compare_present

_THINNINGS = (27, 9, 3)
_CURVE_POINTS = 40


class Candidate(NamedTuple):
    """Settings under test."""

    method: Method
    cutoffs: Cutoffs
    lost_ham_cost: float

    @property
    def settings(self) -> dict[str, Any]:
        """The settings by the names that users know them by."""
        return {
            "method": self.method.name,
            "smoothing": self.method.smoothing,
            "prior": self.method.prior,
            "lost_ham_cost": self.lost_ham_cost,
            "ham_cutoff": self.cutoffs.ham,
            "spam_cutoff": self.cutoffs.spam,
        }


class Performance(NamedTuple):
    """How a candidate, or the baseline, did."""

    log_odds: Scores
    metrics: Metrics
    curve: list[tuple[int, float]]
    """(1-ROCA)% by messages learned: so far in a replay, or with thinned folds."""


class Findings(NamedTuple):
    """All that an evaluation found. A is the current settings, and B those compared with them."""

    corpus: Corpus
    candidates: Sequence[Candidate]
    is_spam: Truth
    outcomes: list[Performance]
    """Of A, and of B if given."""
    baseline: Performance
    warm_up: int
    """Messages replayed until the model had enough of each class to decide alone."""
    advised: Cutoffs
    at_advised: Metrics
    mistakes: list[Mistake]
    cross_check: dict[str, float]
    comparison: Comparison | None
    present_filter: PresentFilter | None

    @property
    def named(self) -> dict[str, Performance]:
        """All outcomes by the names that they are shown under, the baseline's last."""
        names = ("A", "B") if self.comparison else ("spamfilter",)
        return dict(zip(names, self.outcomes, strict=True)) | {"MultinomialNB": self.baseline}

    @property
    def agrees(self) -> bool:
        """Whether the cross-check passed."""
        return all(gap <= TOLERANCE for gap in self.cross_check.values())


def thinnings(corpus: Corpus, *, with_curve: bool) -> list[int]:
    """List the passes over the corpus. A pass with the number N learns one message in N.

    A learning curve under cross-validation needs several. The last pass learns all.
    """
    scarce = min(corpus.messages.values())
    extra = _THINNINGS if with_curve and corpus.folds else ()
    return [*(thinning for thinning in extra if 2 * thinning <= scarce), 1]


def evaluate(
    corpus: Corpus,
    candidates: Sequence[Candidate],
    passes: Sequence[int],
    *,
    worst: int,
    jobs: int,
    advance: protocols.Advance,
) -> Findings:
    """Measure one candidate, or two. `passes` comes from `thinnings`."""
    methods = [candidate.method for candidate in candidates]
    if corpus.folds:
        runs = [protocols.cross_validate(corpus, methods, jobs, advance, n) for n in passes]
    else:
        runs = [protocols.replay(corpus, methods, advance)]
    is_spam = np.array([sample.label is Label.SPAM for sample in corpus.samples])

    def outcome(scores: list[Scores], cutoffs: Cutoffs) -> Performance:
        if corpus.folds:
            learned = len(is_spam) * (1 - 1 / corpus.folds)
            curve = [
                (round(learned / thinning), one_minus_roca_percent(is_spam, own))
                for thinning, own in zip(passes, scores, strict=True)
            ]
        else:
            curve = _curve_so_far(is_spam, scores[-1])
        return Performance(scores[-1], measure(is_spam, scores[-1], cutoffs), curve)

    outcomes = [outcome([run.ours[c.method] for run in runs], c.cutoffs) for c in candidates]
    current, log_odds = candidates[0], outcomes[0].log_odds
    # Cutoffs are for a trained model, so a replay's first scores have no say.
    warm_up = 0 if corpus.folds else _until_both_have(TRUSTED_MESSAGES, is_spam)
    advised = advise(is_spam[warm_up:], log_odds[warm_up:], current.cutoffs, current.lost_ham_cost)
    return Findings(
        corpus=corpus,
        candidates=candidates,
        is_spam=is_spam,
        outcomes=outcomes,
        baseline=outcome([run.baseline for run in runs], current.cutoffs),
        warm_up=warm_up,
        advised=advised,
        at_advised=measure(is_spam, log_odds, advised),
        mistakes=worst_mistakes(corpus, log_odds, current.cutoffs, worst),
        cross_check=cross_check(corpus, current.method),
        comparison=_compare(is_spam, candidates, outcomes) if len(candidates) > 1 else None,
        present_filter=compare_present(
            [sample.present_verdicts for sample in corpus.samples],
            is_spam,
            verdicts(log_odds, current.cutoffs),
        ),
    )


def _until_both_have(count: int, is_spam: Truth) -> int:
    """Count the messages replayed until each class has so many, or all of them."""
    scarcer = np.minimum(is_spam.cumsum(), (~is_spam).cumsum())
    return min(int(scarcer.searchsorted(count)) + 1, len(is_spam))


def _curve_so_far(is_spam: Truth, log_odds: Scores) -> list[tuple[int, float]]:
    both_seen = _until_both_have(1, is_spam)
    ends = np.geomspace(max(both_seen, len(is_spam) // 100), len(is_spam), _CURVE_POINTS)
    return [
        (end, one_minus_roca_percent(is_spam[:end], log_odds[:end]))
        for end in np.unique(ends.round().astype(int)).tolist()
    ]


def _compare(
    is_spam: Truth, candidates: Sequence[Candidate], outcomes: Sequence[Performance]
) -> Comparison:
    (a, b), (scores_a, scores_b) = candidates, (outcome.log_odds for outcome in outcomes)
    return compare(
        errors(is_spam, scores_a, a.cutoffs),
        errors(is_spam, scores_b, b.cutoffs),
        log_losses(is_spam, scores_a),
        log_losses(is_spam, scores_b),
    )
