"""Trace features back to their words. A model holds only hashes, so this needs the message."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.hashing import FIRST_LEAD_BYTE, Hashed
from spamfilter.features.text import words_only
from spamfilter.features.tokenizer import TALLIES, hash_texts, texts_of
from spamfilter.mail.message import parse

_TOKEN = re.compile(rb"[^\0- ]+")


class Word(NamedTuple):
    """A word, or a run of punctuation, and where it stands."""

    place: str
    """The label of its line, such as `body` or `link`, or a header field's name, capitalised."""
    text: str


class Origins(NamedTuple):
    """Which words each feature was made from."""

    hashes: list[int]
    words: list[Word]
    """One for each hash. A pair is listed with both its words, and a repeat each time."""
    own: dict[Word, int]
    """The feature that is the word itself."""


def trace(raw: bytes) -> Origins:
    """Find the origins of all features that have a word behind them."""
    [texts] = texts_of([parse(raw)])
    families = hash_texts([texts])
    links: list[tuple[int, Word | None]] = []
    own: dict[Word, int] = {}
    for text, singles, pairs in (
        (texts.words, families.words, families.word_pairs),
        (texts.tokens, families.tokens, families.token_pairs),
    ):
        words = list(_words_of_lines(text))
        if text is texts.words:
            own = {w: h for h, w in zip(_values(singles), words, strict=True) if w}
            words = [_in_place(own, w.text) if w and w.place == "lead" else w for w in words]
        for hashed, word in zip(_values(singles), words, strict=True):
            links.append((hashed, word))
            if word:
                own.setdefault(word, hashed)
        links += zip(_values(pairs), words, strict=True)
        later = zip(_values(pairs)[1:], words, words[1:], strict=False)
        links += ((hashed, before) for hashed, before, after in later if after)

    fields = [place for place in dict.fromkeys(word.place for word in own) if place.istitle()]
    for text, grams, places in (
        (texts.ends, families.end_grams, ("body", "Subject")),
        (texts.subject, families.subject_grams, ("Subject",)),
        (texts.author, families.author_grams, ("From", *fields)),
    ):
        links += zip(_values(grams), _word_at_each_byte(text, own, places), strict=False)
    at_byte = _word_at_each_byte(texts.text, own, ("body", "Subject"))
    starts = np.flatnonzero(np.frombuffer(texts.text, np.uint8) >= FIRST_LEAD_BYTE)
    links += zip(_values(families.script_grams), (at_byte[i] for i in starts), strict=True)
    for hashed, name in zip(_values(families.relations)[TALLIES:], texts.relations, strict=True):
        own[word := Word("relation", name)] = hashed
        links.append((hashed, word))
    found = [(hashed, word) for hashed, word in links if word]
    return Origins([hashed for hashed, _ in found], [word for _, word in found], own)


def _values(hashed: Hashed) -> list[int]:
    values: NDArray[np.uint32] = hashed.values[hashed.bounds[0] : hashed.bounds[1]]
    return list(values.tolist())


@lru_cache(maxsize=1024)
def _as_word(token: bytes) -> str:
    """Return the longest word in a token, or the token if it is all punctuation."""
    text = token.decode(errors="ignore")
    return max(words_only(text).decode().split(), key=len, default=text)


def _words_of_lines(text: bytes) -> Iterator[Word | None]:
    """Yield each token's word. A label is none, but a field's name tells that it is there."""
    for line in text.split(b"\n"):
        label, *tokens = _TOKEN.findall(line)
        place = label.decode()
        if place == "sender":
            place = "From"
        elif place.startswith("field"):
            place = place.removeprefix("field").title()
        yield None
        yield from (Word(place, _as_word(token)) for token in tokens)


def _in_place(
    own: dict[Word, int], text: str, places: Sequence[str] = ("Subject", "body")
) -> Word | None:
    return next((word for place in places if (word := Word(place, text)) in own), None)


def _word_at_each_byte(
    text: bytes, own: dict[Word, int], places: Sequence[str]
) -> list[Word | None]:
    """Give each byte the word that it is in or, between words, the next one."""
    words: list[Word | None] = []
    for run in re.finditer(r"\W*(?:\w+|$)", text.decode(errors="surrogateescape")):
        encoded = run[0].encode(errors="surrogateescape")
        words += [_in_place(own, _as_word(encoded), places)] * len(encoded)
    return words
