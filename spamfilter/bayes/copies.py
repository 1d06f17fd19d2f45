"""Find the taught messages that are like a message, and tell its copies from its imitations.

A sketch holds two MinHash signatures of one byte a bucket: the share of equal bytes in two
signatures estimates the Jaccard similarity of the two feature sets. One is of the wording and
one of the lead, as short messages under the same long footer match in their wording alone. It ends
in two sums, of all features and of the From address.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning
from spamfilter.features import provenance
from spamfilter.features.hashing import HASH_BITS
from spamfilter.features.tokenizer import Features, lead, said, sender, split_relations, wording

# Sketches are stored, so these three belong to the format and are not open to tuning.
BUCKETS = 96
MIN_WORDING_FEATURES = 24
"""A body of under a dozen words, such as "see attached", does not tell messages apart."""
MIN_FEATURES = 100
"""A smaller message is mostly what all share, so it is scrambled to match only itself."""

_SKETCH = np.dtype([("wording", "u1", BUCKETS), ("lead", "u1", BUCKETS), ("sums", "<u4", 2)])
_Signature = NDArray[np.uint8]
_ENOUGH_WORDING = np.array(math.ceil(tuning.NEAR_WORDING * BUCKETS), np.uint8)
_LABEL_FEATURES = 2
_HASH_RANGE = 1 << HASH_BITS
_BUCKET_STARTS = [
    np.arange(BUCKETS, dtype=np.uint32) * (_HASH_RANGE // BUCKETS) + top_bits
    for top_bits in range(0, 1 << 32, _HASH_RANGE)
]


def sketch(features: Features) -> bytes:
    """Summarise a message's wording and its lead."""
    sums = np.array([_checksum(split_relations(features)[0]), _sender_sum(features)], "<u4")
    return b"".join([_wording_signature(features).data, _signature(lead(features)).data, sums.data])


def _wording_signature(features: Features) -> _Signature:
    """Summarise what a message says or, if that is too little, all of it."""
    words = wording(features)
    if len(words) < MIN_WORDING_FEATURES:
        features = split_relations(features)[0]  # as in the sketches of an earlier release
        scrambler = _checksum(features) if len(features) < MIN_FEATURES else 0
        words = np.sort((features ^ scrambler) & (_HASH_RANGE - 1))
    return _signature(words)


def _signature(family: Features) -> _Signature:
    """Take a byte of the first hash in each bucket. The hashes share their top bits."""
    if not len(family):
        return np.zeros(BUCKETS, np.uint8)
    places = family.searchsorted(_BUCKET_STARTS[family.item(0) >> HASH_BITS])
    return family.take(places, mode="wrap").astype(np.uint8)


def _checksum(features: Features) -> int:
    return int(np.add.reduce(features, dtype=np.uint32))


def _sender_sum(features: Features) -> int:
    address = sender(features)
    return _checksum(address) if len(address) > _LABEL_FEATURES else 0


class Probe:
    """A message to compare with sketches. Each summary is made when it is first needed."""

    def __init__(self, features: Features, raw: bytes) -> None:
        self._features = features
        self.raw = raw

    @cached_property
    def wording(self) -> _Signature:
        """The signature of what it says, as a column."""
        return _wording_signature(self._features)[:, None]

    @cached_property
    def lead(self) -> _Signature:
        """The signature of its subject and first words."""
        return _signature(lead(self._features))

    @cached_property
    def sender(self) -> int:
        """The sum of its From address, or 0 without one."""
        return _sender_sum(self._features)

    @property
    def may_be_original(self) -> bool:
        """Its From address is confirmed, or its links or its name go with that address."""
        return provenance.is_consistent(self._features) or provenance.is_proven(self._features)

    @cached_property
    def _links(self) -> provenance.Links:
        return provenance.Links.of(self.raw)

    def is_copy_of(self, taught: Features, *, has_same_sender: bool) -> bool:
        """Tell a copy of a taught message from an imitation, or from what that one imitates."""
        own, other = said(self._features), said(taught)
        shared = len(np.intersect1d(own, other, assume_unique=True))
        enough = tuning.COPY_SIMILARITY if has_same_sender else tuning.STRANGERS_COPY_SIMILARITY
        return (
            shared >= enough * (len(own) + len(other) - shared)
            and not self._is_more_credible_than(taught, has_same_sender=has_same_sender)
            and self._links.are_in(taught)
        )

    def _is_more_credible_than(self, taught: Features, *, has_same_sender: bool) -> bool:
        """Phishing may forge the original's address, and keep its links beside its own."""
        own, theirs = provenance.relations(self._features), provenance.relations(taught)
        if theirs and provenance.is_proven(self._features) and not provenance.is_proven(taught):
            return True
        has_same_ways = has_same_sender and (not theirs or theirs == own)
        return provenance.is_consistent(self._features) and not has_same_ways


class Near(NamedTuple):
    """A taught message with much the same wording and lead."""

    equal_buckets: int
    row_id: int
    has_same_sender: bool


class Likeness(NamedTuple):
    """What one class holds that is like a message."""

    near: list[Near]
    related: int
    """How many share a good part of its wording."""
    from_sender: int
    """How many came from its address."""

    def copies(self, probe: Probe, features_of: Callable[[int], Features | None]) -> int:
        """Count the message's copies, among the nearest few."""
        return sum(
            taught is not None and probe.is_copy_of(taught, has_same_sender=has_same_sender)
            for _, row_id, has_same_sender in sorted(self.near, reverse=True)[: tuning.MAX_COMPARED]
            for taught in [features_of(row_id)]
        )


class Sketches:
    """The sketches of one class's messages, each with its row's id."""

    def __init__(self, stored: Sequence[tuple[int, bytes]]) -> None:
        self._row_ids = [row_id for row_id, _ in stored]
        self._rows = np.frombuffer(b"".join([each for _, each in stored]), _SKETCH)
        # A bucket to a line, so that NumPy's inner loops are long.
        self._wordings = np.ascontiguousarray(self._rows["wording"].T)

    def has_near(self, probe: Probe) -> bool:
        """Tell whether any message has much the same wording and lead."""
        return bool(self._row_ids and self._near(probe, self._equal_buckets(probe)))

    def from_sender(self, probe: Probe) -> int:
        """Count the messages from the same address."""
        return probe.sender and int(np.count_nonzero(self._rows["sums"][:, 1] == probe.sender))

    def likeness(self, probe: Probe) -> Likeness:
        """Find all that is like a message."""
        equal = self._equal_buckets(probe)
        related = int(np.count_nonzero(equal >= tuning.RELATED_WORDING * BUCKETS))
        return Likeness(self._near(probe, equal), related, self.from_sender(probe))

    def _equal_buckets(self, probe: Probe) -> _Signature:
        is_equal = self._wordings == probe.wording
        equal: _Signature = np.add.reduce(is_equal.view(np.uint8), dtype=np.uint8)
        return equal

    def _near(self, probe: Probe, equal: _Signature) -> list[Near]:
        [places] = (equal >= _ENOUGH_WORDING).nonzero()
        if not len(places):
            return []
        rows = self._rows[places]
        is_near = (rows["lead"] == probe.lead).sum(axis=1) >= tuning.NEAR_LEAD * BUCKETS
        return [
            Near(int(equal[place]), self._row_ids[place], sender_sum == probe.sender)
            for place, sender_sum in zip(
                places[is_near].tolist(), rows["sums"][is_near, 1].tolist(), strict=True
            )
        ]
