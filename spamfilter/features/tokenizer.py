"""Turn messages into word-presence features.

A batch of one takes the same path as a batch of many. Each family has its own salt, so a stored
model stays valid when a family is added.
"""

from collections.abc import Sequence
from enum import IntEnum, unique

import numpy as np
from numpy.typing import NDArray

from spamfilter.features import hashing
from spamfilter.features.evidence import gather
from spamfilter.features.text import words_only
from spamfilter.mail.message import parse

Features = NDArray[np.uint32]
"""Sorted and without repeats."""

TOKENIZER_VERSION = 1
"""Raise it when the features of any message change: training then refreshes the stored ones."""

OPENING_GRAM_BYTES = 1_000
CLOSING_GRAM_BYTES = 400
"""Signatures and unsubscribe lines say much about the sender."""
AUTHOR_GRAM_BYTES = 600

# The top two bits keep the words and word pairs of the lead, and of the body, together when sorted.
_LEAD = 1 << hashing.HASH_BITS
_WORDING = 2 << hashing.HASH_BITS


@unique
class _Salt(IntEnum):
    WORD = 1 << 40
    WORD_PAIR = 2 << 40
    TOKEN = 3 << 40  # split at white space, with case and punctuation kept
    TOKEN_PAIR = 4 << 40
    BODY_GRAM = 5 << 40
    SUBJECT_GRAM = 6 << 40
    AUTHOR_GRAM = 7 << 40
    SCRIPT_GRAM = 8 << 40


def tokenize(raws: Sequence[bytes]) -> list[Features]:
    """Return the features of each message. Any bytes are a message."""
    if not raws:
        return []
    batch = [gather(parse(raw)) for raw in raws]
    words = [words_only(f"{item.lines}\nhtml {item.html}") for item in batch]
    tokens = [words_only(f"lead {item.lead}\n") + item.lines.encode() for item in batch]
    texts = [f" {item.subject} {item.body}".encode() for item in batch]
    ends = [
        text[:OPENING_GRAM_BYTES] + text[OPENING_GRAM_BYTES:][-CLOSING_GRAM_BYTES:]
        for text in texts
    ]
    subjects = [f" {item.subject} ".encode() for item in batch]
    authors = [f" {item.author} ".encode()[:AUTHOR_GRAM_BYTES] for item in batch]
    families = (
        *hashing.tokens_and_pairs(words, _Salt.WORD, _Salt.WORD_PAIR, _WORDING),
        *hashing.tokens_and_pairs(tokens, _Salt.TOKEN, _Salt.TOKEN_PAIR, _LEAD),
        hashing.four_grams(ends, _Salt.BODY_GRAM),
        hashing.four_grams(subjects, _Salt.SUBJECT_GRAM),
        hashing.four_grams(authors, _Salt.AUTHOR_GRAM),
        hashing.script_grams(texts, _Salt.SCRIPT_GRAM),
    )
    return [
        _as_set(np.concatenate([values[bounds[i] : bounds[i + 1]] for values, bounds in families]))
        for i in range(len(batch))
    ]


def wording(features: Features) -> Features:
    """Select the words and word pairs of the body: what a message says, whoever sent it."""
    return features[features.searchsorted(np.uint32(_WORDING)) :]


def lead(features: Features) -> Features:
    """Select the words and word pairs of the subject and of the body's opening."""
    start, end = features.searchsorted(np.array([_LEAD, _WORDING], np.uint32))
    return features[start:end]


def _as_set(hashes: NDArray[np.uint32]) -> Features:
    # Several times quicker than np.unique on arrays of this size.
    hashes.sort()
    is_new = np.empty(len(hashes), np.bool_)
    is_new[0] = True
    np.not_equal(hashes[1:], hashes[:-1], out=is_new[1:])
    return hashes[is_new]
