"""Put a message's log-odds into words: the prior, the strongest clues, and the rest."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from spamfilter.bayes.counts import Breakdown
from spamfilter.bayes.posterior import Beta
from spamfilter.bayes.verdict import Result
from spamfilter.features.origins import Word, trace
from spamfilter.features.tokenizer import Features

MAX_WORD_CHARACTERS = 32


@dataclass(frozen=True)
class Clue:
    """One reason for a verdict."""

    name: str
    """A word, after its place unless that is the body: `free`, `subject:free`, `link:example`."""
    evidence: float
    """The log-odds of the word, with its share of the pairs and letter groups that hold it."""
    probability: float | None = None
    """The posterior mean of the share of the word's counts that come from spam."""
    interval: tuple[float, float] | None = None
    """The 95% credible interval of that share."""


@dataclass(frozen=True)
class Explanation:
    """`prior`, the clues' evidence and `rest` add up to `result.log_odds`."""

    result: Result
    prior: float
    clues: list[Clue]
    """The strongest first."""
    rest: float


def explain(
    raw: bytes, features: Features, terms: Breakdown, result: Result, count: int
) -> Explanation:
    """Explain a message's result by at most `count` clues."""
    origins = trace(raw)
    places = features.searchsorted(np.array(origins.hashes, np.uint32))
    shares = terms.evidence[places] / np.bincount(places)[places]
    by_word: dict[Word, float] = defaultdict(float)
    for word, share in zip(origins.words, shares.tolist(), strict=True):
        by_word[word] += share

    def clue(word: Word) -> Clue:
        ham, spam = terms.beliefs[features.searchsorted(np.uint32(origins.own[word]))].tolist()
        belief = Beta(spam, ham)
        return Clue(_name(word), by_word[word], belief.mean, belief.interval())

    clues = [
        *(Clue(f"({name})", evidence) for name, evidence in terms.others.items()),
        *map(clue, sorted(by_word, key=lambda word: -abs(by_word[word]))[:count]),
    ]
    clues = sorted((c for c in clues if c.evidence), key=lambda c: -abs(c.evidence))[:count]
    rest = result.log_odds - math.fsum([terms.prior, *(c.evidence for c in clues)])
    return Explanation(result, terms.prior, clues, rest)


def _name(word: Word) -> str:
    text = word.text
    if len(text) > MAX_WORD_CHARACTERS:
        text = text[: MAX_WORD_CHARACTERS - 1] + "…"
    return text if word.place == "body" else f"{word.place.lower()[:MAX_WORD_CHARACTERS]}:{text}"
