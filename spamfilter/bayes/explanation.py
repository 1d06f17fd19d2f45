"""Account for a message's log-odds, by the parts of the message and by its strongest words."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.counts import Breakdown
from spamfilter.bayes.posterior import Beta
from spamfilter.bayes.verdict import Label, Result, Rule
from spamfilter.features.origins import BODY, RELATION, Word, trace
from spamfilter.features.tokenizer import Features

MAX_WORD_CHARACTERS, MAX_RELATION_CHARACTERS = 32, 72
EXAMPLES = 3
"""How many clues a group names."""
MAX_INTERVAL_WIDTH = 0.9


@dataclass(frozen=True)
class Clue:
    """One reason for a verdict: a word, or a step with its name in brackets."""

    name: str
    """A word, after its place unless that is the body: `free`, `subject:free`, `link:example`."""
    evidence: float
    """The log-odds of the word, with its share of the pairs and letter groups that hold it."""
    probability: float | None = None
    """The posterior mean of the share of the word's counts that come from spam."""
    interval: tuple[float, float] | None = None
    """The 95% credible interval of that share."""
    group: str | None = None


@dataclass(frozen=True)
class Group:
    """All the evidence from one part of a message, such as its links."""

    name: str
    """One of `features.origins.GROUPS`."""
    evidence: float
    examples: list[str]
    """The names of its strongest clues among those that point the same way."""


@dataclass(frozen=True)
class Step:
    """Something other than the message's own features that moved its log-odds."""

    reason: str
    """A clause that completes "This message is spam because ..."."""
    evidence: float


@dataclass(frozen=True)
class Delivery:
    """What a message's own header says that the filter answered when it arrived."""

    verdict: str
    """A verdict, or `error`."""
    probability: float | None = None
    log_odds: float | None = None
    decided_by: Rule | None = None


@dataclass(frozen=True)
class Explanation:
    """Two accounts, each of which adds up to `result.log_odds`.

    One is `prior`, `groups` and `steps`, and leaves nothing out. The other is `prior`, `clues` and
    `rest`.
    """

    result: Result
    prior: float
    clues: list[Clue]
    """The strongest first."""
    rest: float
    groups: list[Group]
    """The strongest first."""
    steps: list[Step]
    """In the order in which they were taken."""
    summary: str = ""
    """The verdict and its main reason in plain words."""
    notes: list[str] = field(default_factory=list)
    """More sentences: on the starter, on the verdict at delivery and on users' layers."""
    taught: Label | None = None
    """The label with which this very message was taught."""
    delivered: Delivery | None = None


class _Share(NamedTuple):
    """What one word gets of one feature's evidence."""

    evidence: float
    feature: int
    """Its index in the message's features."""


def explain(
    raw: bytes, features: Features, terms: Breakdown, steps: list[Step], result: Result, count: int
) -> Explanation:
    """Account for a message's result, with at most `count` clues."""
    origins = trace(raw)
    indices = features.searchsorted(np.array(origins.hashes, np.uint32))
    each = terms.evidence[indices] / np.bincount(indices)[indices]
    shares: dict[Word, list[_Share]] = defaultdict(list)
    for word, *share in zip(origins.words, each.tolist(), indices.tolist(), strict=True):
        shares[word].append(_Share(*share))
    evidence = {word: math.fsum(share.evidence for share in shares[word]) for word in shares}
    named = [word for word in evidence if evidence[word] and word in origins.own]
    named.sort(key=lambda word: -abs(evidence[word]))

    def belief_in(feature: int) -> Beta:
        ham, spam = terms.beliefs[feature].tolist()
        return Beta(spam, ham)

    def clue(word: Word) -> Clue:
        belief = belief_in(int(features.searchsorted(np.uint32(origins.own[word]))))
        if is_vague(belief.interval()):
            # A new word is known by its letters or its neighbours, so show the most telling one.
            best = max(shares[word], key=lambda share: share.evidence * evidence[word])
            belief = belief_in(best.feature)
        return Clue(
            _name(word), evidence[word], belief.mean, belief.interval(), origins.groups[word]
        )

    def group(name: str) -> Group:
        total = math.fsum(evidence[word] for word in evidence if origins.groups[word] == name)
        alike = [w for w in named if origins.groups[w] == name and evidence[w] * total > 0]
        return Group(name, total, list(map(_name, alike[:EXAMPLES])))

    groups = map(group, dict.fromkeys(origins.groups.values()))
    clues = [Clue(f"({step.reason})", step.evidence) for step in steps if step.evidence]
    clues = sorted([*clues, *map(clue, named[:count])], key=_weakness)[:count]
    rest = result.log_odds - math.fsum([terms.prior, *(clue.evidence for clue in clues)])
    telling = sorted((group for group in groups if group.evidence), key=_weakness)
    return Explanation(result, terms.prior, clues, rest, telling, steps)


def is_vague(interval: tuple[float, float]) -> bool:
    """Tell whether a credible interval is too wide to say anything about a share."""
    return interval[1] - interval[0] > MAX_INTERVAL_WIDTH


def _weakness(term: Clue | Group) -> float:
    return -abs(term.evidence)


def _name(word: Word) -> str:
    place, text = word.place.lower()[:MAX_WORD_CHARACTERS], word.text
    room = MAX_RELATION_CHARACTERS if place == RELATION else MAX_WORD_CHARACTERS
    if len(text) > room:
        text = text[: room - 1] + "…"
    if not text:
        return f"has:{place}"
    return text if word.place == BODY else f"{place}:{text}"
