"""Recognise near copies of taught messages, which the counts alone may leave in doubt.

A sketch holds two MinHash signatures of one byte a bucket: the share of equal bytes in two
signatures estimates the Jaccard similarity of the two feature sets. A copy must match in its
wording and in its lead, as short messages under the same long footer match in their wording alone.
It ends in two sums, which tell the very same message and the same sender.
"""

import math
from collections.abc import Mapping

import numpy as np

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
_LABEL_FEATURES = 2
_HASH_RANGE = 1 << HASH_BITS
_BUCKET_STARTS = np.arange(BUCKETS, dtype=np.uint32) * np.uint32(_HASH_RANGE // BUCKETS)
_ENOUGH = {"wording": MIN_WORDING_SIMILARITY * BUCKETS, "lead": MIN_LEAD_SIMILARITY * BUCKETS}

Sketches = Mapping[Label, bytes]
"""Of each class, laid end to end."""


def sketch(features: Features) -> bytes:
    """Summarise what a message says or, if that is too little, all of it; then its lead."""
    said, checksum = wording(features), features.sum(dtype=np.uint32)
    if len(said) < MIN_WORDING_FEATURES:
        said = np.sort((features ^ checksum * (len(features) < MIN_FEATURES)) & (_HASH_RANGE - 1))
    sums = np.array([checksum, _sender_sum(features)], "<u4")
    return _signature(said) + _signature(lead(features)) + sums.tobytes()


def _sender_sum(features: Features) -> int:
    address = sender(features)
    return int(address.sum(dtype=np.uint32)) if len(address) > _LABEL_FEATURES else 0


def from_same_sender(features: Features, others: bytes) -> int:
    """Count those of these messages that came from the same address."""
    own = _sender_sum(features)
    return own and int(np.count_nonzero(np.frombuffer(others, _SKETCH)["sums"][:, 1] == own))


def _signature(family: Features) -> bytes:
    """Take a byte of the first hash in each bucket. The hashes share their top bits."""
    if not len(family):
        return bytes(BUCKETS)
    starts = _BUCKET_STARTS | (family[0] >> HASH_BITS << HASH_BITS)
    firsts: Features = family.take(family.searchsorted(starts), mode="wrap")
    return firsts.astype(np.uint8).tobytes()


def adjusted(log_odds: float, features: Features, sketches: Sketches) -> float:
    """Give a taught message its label, and move a near copy at least off the other one."""
    if not any(sketches.values()):
        return log_odds
    own = sketch(features)
    (same_ham, ham), (same_spam, spam) = (_copies(own, sketches[label]) for label in Label)
    votes = spam - ham if same_spam == same_ham else (same_spam - same_ham) * math.inf
    if not votes:
        return log_odds
    side, label = (1, Label.SPAM) if votes > 0 else (-1, Label.HAM)
    by_counts = side * log_odds
    by_copies = min(max(by_counts + abs(votes) * COPY_EVIDENCE, 0), SURE_LOG_ODDS[label])
    surest = ONE_LABEL_LOG_ODDS[label] if ham + spam == 1 else math.inf
    return side * min(max(by_counts, by_copies), surest)


def _copies(own: bytes, others: bytes) -> tuple[bool, int]:
    """Tell whether the very same message is among the others, and count its near copies."""
    [mine], rows = np.frombuffer(own, _SKETCH), np.frombuffer(others, _SKETCH)
    for name, enough in _ENOUGH.items():
        if not len(rows):
            return False, 0
        rows = rows[(rows[name] == mine[name]).sum(axis=1, dtype=np.uint8) >= enough]
    return mine["sums"][0] in rows["sums"][:, 0], len(rows)
