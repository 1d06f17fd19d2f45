"""Recognise near copies of taught messages, which the counts alone may leave in doubt.

A sketch is a MinHash signature of one byte a bucket: the share of equal bytes in two sketches
estimates the Jaccard similarity of the two feature sets.
"""

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.tokenizer import Features, wording

SKETCH_BYTES = 128
MIN_SIMILARITY = 0.6
"""About one word in seven may differ."""
MIN_WORDING_FEATURES = 24
"""A body of under a dozen words, such as "see attached", does not tell messages apart."""

# The top bit of a hash says whether it is wording; the other 31 are spread evenly.
_HASH_BITS = (1 << 31) - 1
_BUCKET_STARTS = np.arange(SKETCH_BYTES, dtype=np.uint32) * np.uint32((1 << 31) // SKETCH_BYTES)


def sketch(features: Features) -> bytes:
    """Summarise what a message says or, if that is too little, all of it."""
    said = wording(features)
    hashes = np.sort((said if len(said) >= MIN_WORDING_FEATURES else features) & _HASH_BITS)
    return hashes.take(hashes.searchsorted(_BUCKET_STARTS), mode="wrap").astype(np.uint8).tobytes()


def closest(own: bytes, others: bytes) -> float:
    """Return the highest similarity between one sketch and others laid end to end."""
    rows: NDArray[np.uint8] = np.frombuffer(others, np.uint8).reshape(-1, SKETCH_BYTES)
    matches = (rows == np.frombuffer(own, np.uint8)).sum(axis=1, dtype=np.uint8)
    return int(matches.max(initial=0)) / SKETCH_BYTES
