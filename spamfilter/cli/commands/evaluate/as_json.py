"""Findings as the object that `--json` prints."""

from collections import Counter
from dataclasses import asdict

from spamfilter.cli.commands.evaluate.gathering import REASONS
from spamfilter.evaluation.cross_check import TOLERANCE
from spamfilter.evaluation.findings import Findings


def as_object(findings: Findings, skipped: Counter[str]) -> dict[str, object]:
    """Put the current settings' measures at the top level."""
    corpus = findings.corpus
    measured = [
        {"settings": contender.settings, **asdict(outcome.metrics)}
        for contender, outcome in zip(findings.contenders, findings.outcomes, strict=True)
    ]
    return {
        "protocol": "folds" if corpus.folds else "replay",
        "folds": corpus.folds,
        "order": corpus.order,
        "messages": corpus.messages,
        "warm_up": findings.warm_up,
        "undated": corpus.undated,
        "duplicates": corpus.duplicates,
        "conflicts": corpus.conflicts,
        "skipped": {reason: skipped[reason] for reason in REASONS},
        **measured[0],
        "advised": {
            "ham_cutoff": findings.advised.ham,
            "spam_cutoff": findings.advised.spam,
            "confusion": findings.at_advised.confusion,
        },
        "mistakes": [asdict(mistake) for mistake in findings.mistakes],
        "baseline": asdict(findings.baseline.metrics),
        "cross_check": {
            "agrees": findings.agrees,
            "tolerance": TOLERANCE,
            "largest_difference": findings.cross_check,
        },
        "comparison": findings.comparison and asdict(findings.comparison) | measured[1],
    }
