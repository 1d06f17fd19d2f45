"""Turn messages into word-presence features.

A batch of one takes the same path as a batch of many. Each family has its own salt, so a stored
model stays valid when a family is added.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features import hashing
from spamfilter.features.evidence import Evidence, gather
from spamfilter.features.hashing import GramFamily, Hashed, LineFamily
from spamfilter.features.text import words_only
from spamfilter.mail.message import Message, parse

Features = NDArray[np.uint32]
"""Sorted and without repeats."""

TOKENIZER_VERSION = 2
"""Raise it when the features of any message change: training then refreshes the stored ones."""

OPENING_GRAM_BYTES = 1_000
CLOSING_GRAM_BYTES = 400
"""Signatures and unsubscribe lines say much about the sender."""
AUTHOR_GRAM_BYTES = 600

# A hash's top three bits mark the section of the message that it comes from, so each section is
# one slice of the sorted features. Header and structure have no mark, and sort first.
_SENDER, _CONTENT, _LEAD, _WORDING, _RELATIONS = (mark << hashing.HASH_BITS for mark in range(1, 6))
# A Python number would have NumPy widen the whole array that it searches.
_FIRST_SENDER, _FIRST_CONTENT, _FIRST_LEAD, _FIRST_WORDING, _FIRST_RELATION = (
    np.array(mark, np.uint32) for mark in (_SENDER, _CONTENT, _LEAD, _WORDING, _RELATIONS)
)

_WORDS = LineFamily(np.array([[1 << 40], [2 << 40]], np.uint64), (_WORDING, _LEAD, _CONTENT))
_TOKENS = LineFamily(np.array([[3 << 40], [4 << 40]], np.uint64), (_CONTENT, _SENDER))
"""Split at white space, with case and punctuation kept."""
_END_GRAMS = GramFamily(5 << 40, _CONTENT)
_SUBJECT_GRAMS = GramFamily(6 << 40)
_AUTHOR_GRAMS = GramFamily(7 << 40)
_SCRIPT_GRAMS = GramFamily(8 << 40, _CONTENT)

TALLIES = 4
"""A message with relations starts them with this many features that all such messages share.

Their counts tell how much of each class was taught with relations. There are several, as any one
may share its slot with a common word.
"""

# Freeing a block of this size has glibc keep smaller ones. Otherwise it hands each batch's arrays
# back to the kernel, and faulting them in again takes a tenth of all time.
np.empty(8 << 20, np.uint8)


class Texts(NamedTuple):
    """The texts that are hashed for one message. Each line of the first two starts with a label."""

    words: bytes
    tokens: bytes
    ends: bytes
    subject: bytes
    author: bytes
    text: bytes
    relations: list[str]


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
    relations: Hashed


class Reading(NamedTuple):
    """A message with its features, and the order of its words, which a set does not keep."""

    message: Message
    features: Features
    words: NDArray[np.uint32]
    """The hashes of the body's label and words as they stand, and then those of other lines."""
    word_pairs: NDArray[np.uint32]
    """For each of them, the pair that it ends."""

    def body(self) -> NDArray[np.uint32]:
        """Return the body's words in order, followed by as many pairs."""
        count = np.count_nonzero(self.words >= _FIRST_WORDING)
        return np.concatenate((self.words[:count], self.word_pairs[:count]))


def tokenize(raws: Sequence[bytes]) -> list[Features]:
    """Return the features of each message. Any bytes are a message."""
    return [reading.features for reading in read(raws)]


def read(raws: Sequence[bytes]) -> list[Reading]:
    """Do the same, and keep the order of the words."""
    return readings_of(list(map(parse, raws)))


def features_of(messages: Sequence[Message]) -> list[Features]:
    """Return the features of each parsed message."""
    return [reading.features for reading in readings_of(messages)]


def readings_of(messages: Sequence[Message]) -> list[Reading]:
    """Do the same, and keep the order of the words."""
    if not messages:
        return []
    families = hash_texts(texts_of(messages))
    each = (
        [values[bounds[i] : bounds[i + 1]] for values, bounds in families]
        for i in range(len(messages))
    )
    return [
        Reading(message, as_set(np.concatenate(own)), *own[:2])
        for message, own in zip(messages, each, strict=True)
    ]


def texts_of(messages: Sequence[Message]) -> list[Texts]:
    """Lay the evidence of messages out for each family."""
    # A step at a time, which keeps its code in the processor's cache.
    return list(map(_lay_out, list(map(gather, messages))))


def _lay_out(item: Evidence) -> Texts:
    text = f" {item.subject} {item.body}".encode()
    return Texts(
        words=words_only(f"body {item.body}\nlead {item.lead}\nhtml {item.html}\n{item.lines}"),
        tokens=f"body {item.body}\nsender {item.sender}\n{item.lines}".encode(),
        ends=text[:OPENING_GRAM_BYTES] + text[OPENING_GRAM_BYTES:][-CLOSING_GRAM_BYTES:],
        subject=f" {item.subject} ".encode(),
        author=f" {item.author} ".encode()[:AUTHOR_GRAM_BYTES],
        text=text,
        relations=item.relations,
    )


def hash_texts(batch: Sequence[Texts]) -> Families:
    """Hash the texts of one message or more."""
    words, tokens, ends, subjects, authors, texts, related = zip(*batch, strict=True)
    grams = [(_END_GRAMS, ends), (_SUBJECT_GRAMS, subjects), (_AUTHOR_GRAMS, authors)]
    return Families._make(
        hashing.tokens_and_pairs([(_WORDS, words), (_TOKENS, tokens)])
        + hashing.four_grams(grams)
        + [hashing.script_grams(_SCRIPT_GRAMS, texts)]
        + [hashing.names(_RELATIONS, TALLIES, related)]
    )


def words_of(body: str) -> NDArray[np.uint32]:
    """Return `Reading.body` for a message with this `Evidence.body`, and hash nothing else."""
    family, line = _WORDS._replace(marks=(_WORDING,)), words_only(f"body {body}")
    return np.concatenate([each.values for each in hashing.tokens_and_pairs([(family, [line])])])


def features_of_line(line: str) -> Features:
    """Return the features of the whole tokens in one of `Evidence.lines`, without their pairs."""
    singles, _ = hashing.tokens_and_pairs([(_TOKENS._replace(marks=()), [line.encode()])])
    return as_set(singles.values)


def features_of_relations(names: Sequence[str]) -> Features:
    """Return the features of some of `Evidence.relations`, without the tallies."""
    return hashing.names(_RELATIONS, 0, [names]).values


def parts(features: Features) -> tuple[Features, Features]:
    """Split into the header with the structure, and the content."""
    start = features.searchsorted(_FIRST_CONTENT)
    return features[:start], features[start:]


def split_relations(features: Features) -> tuple[Features, Features]:
    """Split into the features of the message's text, and its tallies and relations."""
    start = features.searchsorted(_FIRST_RELATION)
    return features[:start], features[start:]


def wording(features: Features) -> Features:
    """Select the words and word pairs of the body: what a message says, whoever sent it."""
    return features[features.searchsorted(_FIRST_WORDING) : features.searchsorted(_FIRST_RELATION)]


def said(features: Features) -> Features:
    """Select the lead and the wording together. They stand just before the relations."""
    return features[features.searchsorted(_FIRST_LEAD) : features.searchsorted(_FIRST_RELATION)]


def lead(features: Features) -> Features:
    """Select the words and word pairs of the subject and of the body's opening."""
    return features[features.searchsorted(_FIRST_LEAD) : features.searchsorted(_FIRST_WORDING)]


def sender(features: Features) -> Features:
    """Select the features of the From address. Without one, there are only the label's two."""
    return features[features.searchsorted(_FIRST_SENDER) : features.searchsorted(_FIRST_CONTENT)]


def as_set(hashes: NDArray[np.uint32]) -> Features:
    """Sort in place and drop repeats: several times quicker than `np.unique` at this size."""
    hashes.sort()
    is_new = np.empty(len(hashes), np.bool_)
    is_new[:1] = True
    np.not_equal(hashes[1:], hashes[:-1], out=is_new[1:])
    return hashes.compress(is_new)
