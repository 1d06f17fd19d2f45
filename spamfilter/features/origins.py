"""Trace features back to their words, and sort the words into the groups that a reader knows.

A model holds only hashes, so this needs the message. Every feature gets an origin: one that no word
is behind, such as a group of letters between two words, is traced to its place alone.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.disguises import Disguises
from spamfilter.features.evidence import passages
from spamfilter.features.hashing import FIRST_LEAD_BYTE, Hashed
from spamfilter.features.text import words_only
from spamfilter.features.tokenizer import TALLIES, Families, Texts, hash_texts, parts, texts_of
from spamfilter.mail.message import Message, parse

GROUPS = SENDER, HEADER, SUBJECT, WORDING, LINKS, ATTACHMENTS, LAYOUT = (
    "sender", "header", "subject", "wording", "links", "attachments", "layout",
)  # fmt: skip
"""The parts of a message that evidence is summed by. The header is its other fields."""

BODY, RELATION = "body", "relation"
_SENDER_FIELDS = ("From", "Sender", "Reply-To", "Return-Path", "Dkim-Signature")
_GROUP_OF_PLACE = {
    **dict.fromkeys(_SENDER_FIELDS, SENDER),
    **dict.fromkeys(("Content-Type", "Content-Transfer-Encoding", "Mime-Version"), LAYOUT),
    "Subject": SUBJECT,
    BODY: WORDING,
    "link": LINKS,
    "image": LINKS,
    "file": ATTACHMENTS,
}
"""Any other field is in `HEADER`, and any other line of evidence in `LAYOUT`."""
_GROUP_OF_RELATION = (
    (re.compile(r"(?:list-)?(?:links?|images|unsubscribe)-"), LINKS),
    (re.compile("subject-|reply-to-"), SUBJECT),
    (re.compile("to-"), HEADER),
)
"""By how a relation's name starts. Any other is in `SENDER`."""
_LINES_OF_ALL_MAIL = frozenset({BODY, "lead", "html", "sender", "size"})

_TOKEN = re.compile(rb"[^\0- ]+")
_WEB_ADDRESS = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)


class Word(NamedTuple):
    """A word, or a run of punctuation, and where it stands."""

    place: str
    """The label of its line, such as `body` or `link`, or a header field's name, capitalised."""
    text: str = ""
    """Empty for the place itself: that the message has such a field, or links, is a feature."""


_FRAME = Word("frame")
"""The origin of the features that every message has."""
_NAMELESS = " "
"""The text of an origin that is no word of the message."""


class Origins(NamedTuple):
    """Which words each feature was made from."""

    hashes: list[int]
    words: list[Word]
    """One for each hash. A pair is listed with both its words, and a repeat each time."""
    own: dict[Word, int]
    """The feature that is the word itself. A word without one has no name to show."""
    groups: dict[Word, str]


_Links = list[tuple[int, Word]]


def trace(raw: bytes) -> Origins:
    """Find the origins of all features of a message."""
    [texts] = texts_of([message := parse(raw)])
    families = hash_texts([texts])
    links, own = _of_words(texts, families, _field_names(message))
    links += _of_letter_groups(texts, families, own)
    for hashed, name in zip(_values(families.relations)[TALLIES:], texts.relations, strict=True):
        own[word := Word(RELATION, name)] = hashed
        links.append((hashed, word))
    links += _of_the_others(families, {hashed for hashed, _ in links})
    hashes, words = [hashed for hashed, _ in links], [word for _, word in links]
    groups = {word: _group_of(word) for word in words} | _regrouped(message)
    return Origins(hashes, words, own, groups)


def _group_of(word: Word) -> str:
    if word.place == RELATION:
        return next(
            (group for start, group in _GROUP_OF_RELATION if start.match(word.text)), SENDER
        )
    is_field = word.place != word.place.lower()
    return _GROUP_OF_PLACE.get(word.place, HEADER if is_field else LAYOUT)


def _regrouped(message: Message) -> dict[Word, str]:
    """Return the groups of the text's words that stand only in attachments or web addresses."""
    disguises = Disguises()
    body, *asides = map(disguises.in_plain_letters, passages(message, disguises))
    whole = " ".join((body, *asides))
    in_prose = _words_in(_WEB_ADDRESS.sub(" ", whole))
    groups = dict.fromkeys(_words_in(whole) - in_prose, LINKS)
    if len(asides) > ("alternative" in message.defects):  # which is an aside, but no attachment
        groups |= dict.fromkeys(in_prose - _words_in(body), ATTACHMENTS)
    return groups


def _words_in(text: str) -> set[Word]:
    return {Word(BODY, word) for word in words_only(text).decode().split()}


def _field_names(message: Message) -> dict[str, str]:
    """Map the label of each field's line to the field's name."""
    names = (name.strip().lower() for name, _ in reversed(message.fields))
    return {"field" + re.sub("[^a-z0-9]", "", name): name.title() for name in names}


def _of_words(
    texts: Texts, families: Families, fields: dict[str, str]
) -> tuple[_Links, dict[Word, int]]:
    """Trace words, tokens and their pairs. Also return each word's own feature."""
    links: _Links = []
    own: dict[Word, int] = {}
    for text, singles, pairs in (
        (texts.words, families.words, families.word_pairs),
        (texts.tokens, families.tokens, families.token_pairs),
    ):
        words = list(_words_of_lines(text, fields | {"sender": "From"}))
        for hashed, word in zip(_values(singles), words, strict=True):
            if word != _FRAME and word.place != "lead":
                own.setdefault(word, hashed)
        words = [
            _in_place(own, word.text, ("Subject", BODY)) if word.place == "lead" else word
            for word in words
        ]
        links += zip(_values(singles), words, strict=True)
        links += zip(_values(pairs), words, strict=True)
        later = zip(_values(pairs)[1:], words, words[1:], strict=False)
        links += ((hashed, before) for hashed, before, after in later if before.text and after.text)
    return links, own


def _of_letter_groups(texts: Texts, families: Families, own: dict[Word, int]) -> _Links:
    """Trace each group of bytes to the word in which it starts."""

    def subject_then_body(text: bytes) -> list[Word]:
        split = len(texts.subject) - 1
        subject, body = text[:split], text[split:]
        return _word_at_each_byte(subject, own, ["Subject"]) + _word_at_each_byte(body, own, [BODY])

    fields = [place for place in dict.fromkeys(word.place for word in own) if not place.islower()]
    # Of two fields with the same word, a relay's is not the one that the author wrote.
    fields.sort(key=lambda place: place in ("Received", "Subject", "Delivered-To", "Return-Path"))
    at_byte = subject_then_body(texts.text)
    starts = np.flatnonzero(np.frombuffer(texts.text, np.uint8) >= FIRST_LEAD_BYTE)
    links: _Links = []
    for grams, words in (
        (families.end_grams, subject_then_body(texts.ends)),
        (families.subject_grams, _word_at_each_byte(texts.subject, own, ["Subject"])),
        (families.author_grams, _word_at_each_byte(texts.author, own, ["From", *fields])),
        (families.script_grams, [at_byte[start] for start in starts]),
    ):
        links += zip(_values(grams), words, strict=False)
    return links


def _of_the_others(families: Families, traced: set[int]) -> _Links:
    """Put the features that nothing above knows into the part that they are learned with."""
    every = {hashed for family in families for hashed in _values(family)}
    header, content = parts(np.array(sorted(every - traced), np.uint32))
    return [
        *((hashed, Word("Header", _NAMELESS)) for hashed in header.tolist()),
        *((hashed, Word(BODY, _NAMELESS)) for hashed in content.tolist()),
    ]


def _values(hashed: Hashed) -> list[int]:
    values: NDArray[np.uint32] = hashed.values[hashed.bounds[0] : hashed.bounds[1]]
    return list(values.tolist())


@lru_cache(maxsize=1024)
def _as_word(token: bytes) -> str:
    """Return the longest word in a token, or the token if it is all punctuation."""
    text = token.decode(errors="ignore")
    return max(words_only(text).decode().split(), key=len, default=text)


def _words_of_lines(text: bytes, places: dict[str, str]) -> Iterator[Word]:
    """Yield the word of each token, the lines' labels included."""
    for line in text.split(b"\n"):
        label, *tokens = _TOKEN.findall(line)
        place = places.get(name := label.decode(), name)
        yield _FRAME if name in _LINES_OF_ALL_MAIL else Word(place)
        yield from (Word(place, _as_word(token)) for token in tokens)


def _in_place(own: dict[Word, int], text: str, places: Sequence[str]) -> Word:
    """Find a word in the first place that has it. One that was cut short has no name."""
    found = (word for place in places if text and (word := Word(place, text)) in own)
    return next(found, Word(places[0], _NAMELESS))


def _word_at_each_byte(text: bytes, own: dict[Word, int], places: Sequence[str]) -> list[Word]:
    """Give each byte the word that it is in or, between words, the next one."""
    words: list[Word] = []
    for run in re.finditer(r"\W*(?:\w+|$)", text.decode(errors="surrogateescape")):
        encoded = run[0].encode(errors="surrogateescape")
        words += [_in_place(own, _as_word(encoded), places)] * len(encoded)
    return words
