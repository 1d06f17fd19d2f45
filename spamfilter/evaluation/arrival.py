"""Put mail from folders in the order in which it arrived."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from enum import StrEnum

import numpy as np

from spamfilter.bayes.verdict import Label
from spamfilter.evaluation.spool import Sample
from spamfilter.mail import header

EARLIEST_DATE = 631_152_000
"""1990, in Unix time. Earlier dates come from clocks that were never set."""
MIN_OVERLAP = 0.5
"""To replay by date, this share of each class must lie in the period that both classes cover."""

_STRAY_SHARE = 0.01  # a few wrong dates must not stretch a class's period
_RECEIVED = header.fields_named(["received"])
_DATE = header.fields_named(["date"])


class Order(StrEnum):
    """How a replay's messages follow each other."""

    INDEX = "index"
    DATE = "date"
    MIXED = "mixed"
    """Each class by date, and the two shuffled together."""


def date_of(raw: bytes, latest: float) -> int | None:
    """Return the first usable date. Received comes first, as the sender chooses Date."""
    head, _ = header.split(raw)
    stamps = [value.rpartition(b";")[2] for _, value in _RECEIVED.findall(head)]
    for stamp in stamps + [value for _, value in _DATE.findall(head)]:
        with suppress(ValueError, OverflowError):
            parts = parsedate_tz(stamp.decode("latin-1"))
            if parts and EARLIEST_DATE <= (date := mktime_tz(parts)) <= latest:
                return date
    return None


def in_order(dates: Mapping[Sample, int | None]) -> tuple[list[Sample], Order]:
    """Sort by date, and shuffle the undated in.

    An old archive beside a month of Junk would be replayed mostly with one class taught, which
    measures nothing. Such classes are mixed.
    """
    # Identity breaks ties, since the order of reading has one class after the other.
    samples = sorted(dates, key=lambda sample: (dates[sample] or 0, sample.identity))
    by_class = [[d for s in samples if s.label is label and (d := dates[s])] for label in Label]
    order = Order.DATE if _overlap(by_class) >= MIN_OVERLAP else Order.MIXED
    groups: dict[Hashable, list[Sample]] = defaultdict(list)
    for sample in samples:
        is_dated = dates[sample] is not None
        group = order if is_dated and order is Order.DATE else (sample.label, is_dated)
        groups[group].append(sample)
    return _interleave(groups.values()), order


def _overlap(by_class: Sequence[Sequence[int]]) -> float:
    if not all(by_class):
        return 0.0
    firsts, lasts = np.transpose(
        [np.quantile(d, (_STRAY_SHARE, 1 - _STRAY_SHARE)) for d in by_class]
    )
    return min(float(np.mean((firsts.max() <= d) & (d <= lasts.min()))) for d in by_class)


def _interleave(groups: Iterable[Sequence[Sample]]) -> list[Sample]:
    """Shuffle groups together, each in its own order.

    Taking strict turns would make the class prior predict the wrong class each time.
    """
    chance = random.Random(0)
    places: dict[Sample, float] = {}
    for group in groups:
        places.update(zip(group, sorted(chance.random() for _ in group), strict=True))
    return sorted(places, key=places.__getitem__)
