"""Recognise near copies of taught messages, which the counts alone may leave in doubt.

A sketch is two MinHash signatures of one byte a bucket: the share of equal bytes in two signatures
estimates the Jaccard similarity of the two feature sets. A copy must match in its wording and in
its lead, as short messages under the same long footer match in their wording alone.
"""

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.hashing import HASH_BITS
from spamfilter.features.tokenizer import Features, lead, wording

BUCKETS = 96
MIN_WORDING_SIMILARITY = 0.6
"""About one word in seven may differ."""
MIN_LEAD_SIMILARITY = 0.4
MIN_WORDING_FEATURES = 24
"""A body of under a dozen words, such as "see attached", does not tell messages apart."""

_HASH_RANGE = 1 << HASH_BITS
_BUCKET_STARTS = np.arange(BUCKETS, dtype=np.uint32) * np.uint32(_HASH_RANGE // BUCKETS)


def sketch(features: Features) -> bytes:
    """Summarise what a message says or, if that is too little, all of it; then its lead."""
    said = wording(features)
    whole = said if len(said) >= MIN_WORDING_FEATURES else features
    return _signature(whole) + _signature(lead(features))


def _signature(features: Features) -> bytes:
    hashes = np.sort(features & (_HASH_RANGE - 1))
    return hashes.take(hashes.searchsorted(_BUCKET_STARTS), mode="wrap").astype(np.uint8).tobytes()


def closest_copy(own: bytes, others: bytes) -> float:
    """Return the highest similarity to a near copy among sketches laid end to end, or 0."""
    rows: NDArray[np.uint8] = np.frombuffer(others, np.uint8).reshape(-1, 2, BUCKETS)
    equal = rows == np.frombuffer(own, np.uint8).reshape(2, BUCKETS)
    similarity = equal.sum(axis=2, dtype=np.uint8) / BUCKETS
    is_copy = (similarity >= (MIN_WORDING_SIMILARITY, MIN_LEAD_SIMILARITY)).all(axis=1)
    return float(similarity[is_copy].mean(axis=1).max(initial=0))
