"""Find how much of a score comes from one taught spam alone.

The features that only one weighted spam had all have the same count: that message's weight. So the
counts themselves show such a source. Whether other taught spam share those features, and only got
no weight for them, takes a look at the messages.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.bayes import tuning
from spamfilter.bayes.counts import COLUMN, SMOOTHING, UNIT, Table, score_scale
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, parts

_NUMBER_BITS, _NUMBER_MASK = 32, (1 << 32) - 1


class Source(NamedTuple):
    """Features of a message that seem to come from one taught spam, and the score they give."""

    score: float
    features: Features


Sources = Sequence[Sequence[Source]]
"""A message's sources in its header, and those in its content, each the strongest first."""


def find(features: Features, rows: Table) -> Sources:
    """Return a message's strongest sources, or none if they give no more than usual."""
    ham, spam = rows[:, COLUMN[Label.HAM]], rows[:, COLUMN[Label.SPAM]]
    weights = spam * ((spam > 2 * ham) & (spam < tuning.MAX_SOURCE_MESSAGES * UNIT))
    split = len(parts(features)[0])
    tallies = []
    for part in (slice(split), slice(split, None)):
        sharing = np.bincount(weights[part], minlength=1)
        [shared] = (sharing > 1).nonzero()
        scores = sharing[shared] * np.log1p(shared / SMOOTHING) * score_scale(len(rows))
        tallies.append((part, shared, scores))
    if sum(scores.max(initial=0) for _, _, scores in tallies) <= tuning.USUAL_SOURCE_SCORE:
        return ()
    return [
        [
            Source(float(scores[place]), features[part].compress(weights[part] == shared[place]))
            for place in scores.argsort()[::-1][: tuning.SOURCES]
        ]
        for part, shared, scores in tallies
    ]


def excess(strongest: Iterable[Source]) -> float:
    """Estimate how much more than usual these add to a score: at most one source of each part."""
    score = sum(source.score for source in strongest)
    return tuning.SOURCE_REACH * max(score - tuning.USUAL_SOURCE_SCORE, 0)


class SpamSample:
    """A sample of the taught spam, whatever its weight."""

    def __init__(self, messages: Sequence[Features]) -> None:
        # An inverted index: each hash is followed by the number of a message that has it.
        hashes = np.concatenate([np.zeros(0, np.uint64), *messages])
        hashes <<= _NUMBER_BITS
        hashes |= np.arange(len(messages), dtype=np.uint64).repeat(list(map(len, messages)))
        hashes.sort()
        self._index = hashes

    def supporting(self, source: Source) -> int:
        """Count the messages that have half of a source's features."""
        step = -(-len(source.features) // tuning.SOURCE_PROBES)
        probes = source.features[::step].astype(np.uint64) << _NUMBER_BITS
        starts, ends = self._index.searchsorted([probes, probes | _NUMBER_MASK]).tolist()
        found = np.concatenate([self._index[s:e] for s, e in zip(starts, ends, strict=True)])
        shared = np.bincount((found & _NUMBER_MASK).astype(np.intp))
        return int(np.count_nonzero(2 * shared >= len(probes)))
