"""Turn messages into word-presence features.

A batch of one takes the same path as a batch of many. Each family has its own salt, so a stored
model stays valid when a family is added.
"""

from collections.abc import Sequence
from enum import IntEnum, unique
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features import hashing
from spamfilter.features.evidence import gather
from spamfilter.features.hashing import Hashed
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

# The top bits keep these together when sorted. Unmarked, and first, are header and structure.
_SENDER, _CONTENT, _LEAD, _WORDING = (np.uint32(mark << hashing.HASH_BITS) for mark in range(1, 5))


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


class Texts(NamedTuple):
    """What is hashed of one message. The first two are lines, each after its label."""

    words: bytes
    tokens: bytes
    ends: bytes
    subject: bytes
    author: bytes
    text: bytes


class Families(NamedTuple):
    """The hashes of a batch's texts, in the order of the tokens or bytes that they come from."""

    words: Hashed
    word_pairs: Hashed
    tokens: Hashed
    token_pairs: Hashed
    end_grams: Hashed
    subject_grams: Hashed
    author_grams: Hashed
    script_grams: Hashed


def tokenize(raws: Sequence[bytes]) -> list[Features]:
    """Return the features of each message. Any bytes are a message."""
    if not raws:
        return []
    families = hash_texts([texts_of(raw) for raw in raws])
    return [
        _as_set(np.concatenate([values[bounds[i] : bounds[i + 1]] for values, bounds in families]))
        for i in range(len(raws))
    ]


def texts_of(raw: bytes) -> Texts:
    """Read a message, and lay its evidence out for each family."""
    item = gather(parse(raw))
    text = f" {item.subject} {item.body}".encode()
    return Texts(
        words=words_only(f"body {item.body}\nlead {item.lead}\nhtml {item.html}\n{item.lines}"),
        tokens=f"body {item.body}\nsender {item.sender}\n{item.lines}".encode(),
        ends=text[:OPENING_GRAM_BYTES] + text[OPENING_GRAM_BYTES:][-CLOSING_GRAM_BYTES:],
        subject=f" {item.subject} ".encode(),
        author=f" {item.author} ".encode()[:AUTHOR_GRAM_BYTES],
        text=text,
    )


def hash_texts(batch: Sequence[Texts]) -> Families:
    """Hash the texts of one message or more."""
    words, tokens, ends, subjects, authors, texts = zip(*batch, strict=True)
    return Families(
        *hashing.tokens_and_pairs(words, _Salt.WORD, _Salt.WORD_PAIR, (_WORDING, _LEAD, _CONTENT)),
        *hashing.tokens_and_pairs(tokens, _Salt.TOKEN, _Salt.TOKEN_PAIR, (_CONTENT, _SENDER)),
        hashing.four_grams(ends, _Salt.BODY_GRAM).marked(_CONTENT),
        hashing.four_grams(subjects, _Salt.SUBJECT_GRAM),
        hashing.four_grams(authors, _Salt.AUTHOR_GRAM),
        hashing.script_grams(texts, _Salt.SCRIPT_GRAM).marked(_CONTENT),
    )


def parts(features: Features) -> tuple[Features, Features]:
    """Split into the header with the structure, and the content."""
    start = features.searchsorted(_CONTENT)
    return features[:start], features[start:]


def wording(features: Features) -> Features:
    """Select the words and word pairs of the body: what a message says, whoever sent it."""
    return features[features.searchsorted(_WORDING) :]


def lead(features: Features) -> Features:
    """Select the words and word pairs of the subject and of the body's opening."""
    return features[features.searchsorted(_LEAD) : features.searchsorted(_WORDING)]


def sender(features: Features) -> Features:
    """Select the features of the From address. Without one, there are only the label's two."""
    return features[features.searchsorted(_SENDER) : features.searchsorted(_CONTENT)]


def _as_set(hashes: NDArray[np.uint32]) -> Features:
    # Several times quicker than np.unique on arrays of this size.
    hashes.sort()
    is_new = np.empty(len(hashes), np.bool_)
    is_new[0] = True
    np.not_equal(hashes[1:], hashes[:-1], out=is_new[1:])
    return hashes.compress(is_new)
