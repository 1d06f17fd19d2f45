"""Choose the messages that a fair test can use, and their order."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from spamfilter.bayes.verdict import Label
from spamfilter.errors import NotMailError
from spamfilter.evaluation.arrival import Order, date_of, in_order
from spamfilter.evaluation.spool import Sample, Spool

MIN_MESSAGES = 10
"""The fewest messages of each class to measure on. With fewer, a rate could be almost anything."""

_CLOCK_SKEW_SECONDS = 86_400


class Corpus(NamedTuple):
    """The messages to test, and how they are tested."""

    spool: Spool
    samples: list[Sample]
    folds: int | None
    """The number of folds for cross-validation, or None for a replay."""
    order: Order | None
    """The order of a replay, or None for cross-validation."""
    undated: int
    duplicates: int
    conflicts: list[list[str]]
    """The files of each message that has both labels."""

    @property
    def messages(self) -> dict[Label, int]:
        """How many are tested, by class."""
        return {label: sum(sample.label is label for sample in self.samples) for label in Label}


def arrange(spool: Spool, found: list[Sample], folds: int | None, *, is_index: bool) -> Corpus:
    """Choose and order the messages to test.

    Copies are left out, as the filter would know them by heart. Only an index's replay keeps all.
    """
    samples, duplicates, conflicts = _distinct(found)
    order, undated = None, 0
    if is_index and not folds:
        samples, order = found, Order.INDEX
    elif folds:
        samples.sort(key=lambda sample: (sample.label, sample.identity))
    else:
        latest = time.time() + _CLOCK_SKEW_SECONDS
        dates = {sample: date_of(raw, latest) for sample, raw in spool.read(samples)}
        samples, order = in_order(dates)
        undated = sum(date is None for date in dates.values())
    corpus = Corpus(spool, samples, folds, order, undated, duplicates, conflicts)
    _require_enough(corpus.messages, len(found) - len(samples), folds)
    return corpus


def _distinct(found: Sequence[Sample]) -> tuple[list[Sample], int, list[list[str]]]:
    by_identity = defaultdict(list)
    for sample in found:
        by_identity[sample.identity].append(sample)
    samples, duplicates, conflicts = [], 0, []
    for copies in by_identity.values():
        # As in training, a given label outranks a folder's name.
        deciding = [sample for sample in copies if not sample.inferred] or copies
        if len({sample.label for sample in deciding}) > 1:
            conflicts.append([sample.source for sample in deciding])
        else:
            samples.append(deciding[0])
            duplicates += len(copies) - 1
    return samples, duplicates, conflicts


def _require_enough(counts: dict[Label, int], left_out: int, folds: int | None) -> None:
    fewest = min(counts.values())
    found = f"found {counts[Label.HAM]:,} ham and {counts[Label.SPAM]:,} spam"
    if left_out:
        found += f" after leaving out {left_out:,} repeated or under both labels"
    if fewest < MIN_MESSAGES:
        raise NotMailError(
            f"too few messages to measure: {found}; give at least {MIN_MESSAGES} of each class"
        )
    if folds and fewest < folds:
        raise NotMailError(f"too few messages for {folds} folds: {found}; use fewer --folds")
