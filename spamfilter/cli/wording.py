"""Sentences about a model that several commands print."""

from collections.abc import Mapping

from spamfilter.api import Status
from spamfilter.bayes.tuning import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Label
from spamfilter.cli.terminal import warn

_LOPSIDED_RATIO = 20


def by_class(counts: Mapping[Label, int]) -> str:
    """Say how many there are of each class."""
    return " and ".join(f"{counts[label]:,} {label}" for label in Label)


def advice(status: Status) -> list[str]:
    """Say what the user can do for better verdicts."""
    scarce, plentiful = sorted(Label, key=status.messages.__getitem__)
    if status.refit_due:
        return ["A training run is unfinished; run it again."]
    if not status.is_trained:
        return [f"Your own mail decides alone from {TRUSTED_MESSAGES} of each."]
    if 0 < status.messages[scarce] < status.messages[plentiful] / _LOPSIDED_RATIO:
        return [f"Teach it more {scarce} for surer verdicts."]
    return []


def warn_if_missing(status: Status) -> None:
    """Warn if the model does not exist: with a wrong path, the starter would filter unnoticed."""
    if not status.size_bytes:
        warn(f"the model in {status.location} does not exist; train it, or name another model")
