"""Catch a pitch that ordinary words were added to, by scoring it without them.

Legitimate mail, too, may have a passage that reads like spam: it quotes or forwards one, or ends in
an advertisement. So only the sender's own words are searched, and a passage pays a toll. The toll
is low at the start of the body, where a pitch must stand to be read. Anywhere else it is high.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import passages, tuning
from spamfilter.bayes.calibration import SPAM_LOG_ODDS
from spamfilter.bayes.classifier import Assessment, Scorer
from spamfilter.bayes.counts import Counts
from spamfilter.features.tokenizer import Features, Reading, parts


class Pitch(NamedTuple):
    """A passage that is spam even after its toll."""

    assessed: Assessment
    toll: float
    """In log-odds."""


def find_pitch(scorer: Scorer, reading: Reading, log_odds: float) -> Pitch | None:
    """Return the strongest pitch of a message that as a whole has these log-odds, if it has one."""
    if log_odds >= tuning.UNPADDED_LOG_ODDS or not _may_have_pitch(scorer.counts, reading):
        return None
    pitches = [
        Pitch(assessed, toll)
        for features, toll in _candidates(scorer.counts, reading)
        if (assessed := scorer.assess(features)).log_odds
        > max(log_odds + tuning.PADDING_GAIN, SPAM_LOG_ODDS + toll)
    ]
    return max(pitches, key=lambda pitch: pitch.assessed.log_odds - pitch.toll, default=None)


def _evidence(counts: Counts, words: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Return each body word's evidence, with that of the pair that it ends."""
    return np.asarray(counts.evidence(words).reshape(2, -1).sum(axis=0))


def _may_have_pitch(counts: Counts, reading: Reading) -> bool:
    """Rule out nearly all mail, without hashing any of it again."""
    evidence = _evidence(counts, reading.body())
    return bool(passages.opening(evidence) or passages.strongest(evidence))


def _candidates(counts: Counts, reading: Reading) -> Iterator[tuple[Features, float]]:
    """Yield the features of each passage that may be a pitch, and its toll."""
    from spamfilter.features import excerpts  # noqa: PLC0415 - few messages need it

    message = reading.message
    if "message/rfc822" in message.media_types:
        return
    own = excerpts.above_advertisement(excerpts.own_words(message.text))
    # After a note of usual length under an innocent header, a pitch may be an advertisement.
    has_spams_header = counts.score(parts(reading.features)[0]) >= tuning.SPAM_HEADER_SCORE
    earliest = 0 if has_spams_header else tuning.LONG_PADDING_WORDS
    longest = len(reading.body()) // 2 - tuning.MIN_PADDING_WORDS
    for text, find, first_word, toll in (
        (own, passages.opening, 0, tuning.OPENING_TOLL),
        (excerpts.above_footer(own), passages.strongest, earliest, tuning.LATER_TOLL),
    ):
        if len(text) > first_word:
            excerpt = excerpts.Excerpt(message, text)
            words = find(_evidence(counts, excerpt.words))
            if words and words.start >= first_word and words.stop - words.start <= longest:
                yield excerpt.features_of(words), toll
    for aside in message.asides:
        excerpt = excerpts.Excerpt(replace(message, html=""), aside)  # that layout is the body's
        if words := passages.opening(_evidence(counts, excerpt.words)):
            yield excerpt.features_of(words), tuning.LATER_TOLL
