"""Recognise near copies of taught messages, which the counts alone may leave in doubt.

A sketch holds two MinHash signatures of one byte a bucket: the share of equal bytes in two
signatures estimates the Jaccard similarity of the two feature sets. A copy must match in its
wording and in its lead, as short messages under the same long footer match in their wording alone.
It ends in two sums, which tell the very same message and the same sender.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.verdict import Label
from spamfilter.features.hashing import HASH_BITS
from spamfilter.features.tokenizer import Features, lead, sender, wording

BUCKETS = 96
MIN_WORDING_SIMILARITY = 0.6
"""About one word in seven may differ."""
MIN_LEAD_SIMILARITY = 0.4
MIN_WORDING_FEATURES = 24
"""A body of under a dozen words, such as "see attached", does not tell messages apart."""
MIN_FEATURES = 100
"""A smaller message is mostly what all share, so it is scrambled to match only itself."""

SURE_LOG_ODDS = {Label.HAM: 3.0, Label.SPAM: 5.0}
"""As far as a copy takes a message."""
ONE_LABEL_LOG_ODDS = {Label.HAM: 6.0, Label.SPAM: 8.0}
"""Counts that know a message from one copy are no surer than that one label can be."""
COPY_EVIDENCE = 10.0
"""What one copy adds to the log-odds. It takes two to overturn very sure counts."""

_SKETCH = np.dtype([("wording", "u1", BUCKETS), ("lead", "u1", BUCKETS), ("sums", "<u4", 2)])
_Signature = NDArray[np.uint8]
_ENOUGH_WORDING = np.array(math.ceil(MIN_WORDING_SIMILARITY * BUCKETS), np.uint8)
_LABEL_FEATURES = 2
_HASH_RANGE = 1 << HASH_BITS
_BUCKET_STARTS = [
    np.arange(BUCKETS, dtype=np.uint32) * (_HASH_RANGE // BUCKETS) + top_bits
    for top_bits in range(0, 1 << 32, _HASH_RANGE)
]


def sketch(features: Features) -> bytes:
    """Summarise a message's wording and its lead."""
    sums = np.array([_checksum(features), _sender_sum(features)], "<u4")
    return b"".join([_wording_signature(features).data, _signature(lead(features)).data, sums.data])


def _wording_signature(features: Features) -> _Signature:
    """Summarise what a message says or, if that is too little, all of it."""
    said = wording(features)
    if len(said) < MIN_WORDING_FEATURES:
        scrambler = _checksum(features) if len(features) < MIN_FEATURES else 0
        said = np.sort((features ^ scrambler) & (_HASH_RANGE - 1))
    return _signature(said)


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


class Sketches:
    """The sketches of taught messages, given end to end for each class."""

    def __init__(self, stored: Mapping[Label, bytes]) -> None:
        self._rows = np.frombuffer(stored[Label.HAM] + stored[Label.SPAM], _SKETCH)
        self._is_spam = np.arange(len(self._rows)) >= len(stored[Label.HAM]) // _SKETCH.itemsize
        # A bucket to a line, so that NumPy's inner loops are long.
        self._wordings = np.ascontiguousarray(self._rows["wording"].T)

    def from_same_sender(self, features: Features) -> tuple[int, int]:
        """Count the ham and the spam that came from the same address."""
        own = _sender_sum(features)
        return _by_class(self._is_spam[self._rows["sums"][:, 1] == own]) if own else (0, 0)

    def adjusted(self, log_odds: float, features: Features) -> float:
        """Give a taught message its label, and move a near copy at least off the other one."""
        if not len(near := self._copies(features)):
            return log_odds
        is_spam = self._is_spam[near]
        ham, spam = _by_class(is_spam)
        is_same = self._rows["sums"][near, 0] == _checksum(features)
        same_ham, same_spam = map(bool, _by_class(is_spam[is_same]))
        votes = spam - ham if same_spam == same_ham else (same_spam - same_ham) * math.inf
        if not votes:
            return log_odds
        side, label = (1, Label.SPAM) if votes > 0 else (-1, Label.HAM)
        by_counts = side * log_odds
        by_copies = min(max(by_counts + abs(votes) * COPY_EVIDENCE, 0), SURE_LOG_ODDS[label])
        surest = ONE_LABEL_LOG_ODDS[label] if ham + spam == 1 else math.inf
        return side * min(max(by_counts, by_copies), surest)

    def _copies(self, features: Features) -> NDArray[np.intp]:
        is_equal = self._wordings == _wording_signature(features)[:, None]
        equal = np.add.reduce(is_equal.view(np.uint8), dtype=np.uint8)
        near: NDArray[np.intp] = (equal >= _ENOUGH_WORDING).nonzero()[0]
        if not len(near):
            return near
        equal = (self._rows["lead"][near] == _signature(lead(features))).sum(axis=1)
        return near.compress(equal >= MIN_LEAD_SIMILARITY * BUCKETS)


def _by_class(is_spam: NDArray[np.bool_]) -> tuple[int, int]:
    spam = int(np.count_nonzero(is_spam))
    return len(is_spam) - spam, spam
