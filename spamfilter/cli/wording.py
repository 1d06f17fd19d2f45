"""Sentences about a model that several commands print."""

from collections.abc import Mapping

from spamfilter.api import Filter
from spamfilter.bayes.verdict import Label
from spamfilter.cli.terminal import warn


def by_class(counts: Mapping[Label, int]) -> str:
    """Say how many there are of each class."""
    return " and ".join(f"{counts[label]:,} {label}" for label in Label)


def warn_if_missing(model: Filter) -> None:
    """Warn if the model does not exist: with a wrong path, the starter would filter unnoticed."""
    if not model.exists():
        location = model.status().location
        warn(f"the model in {location} does not exist; train it, or name another model")
