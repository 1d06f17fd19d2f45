"""Compare a message with the very messages that were taught, where the counts cannot be trusted.

A report must convict the spam and its copies, and not the mail that the spam imitates. The counts
can do neither alone: they doubt a surprising label, and they blame every feature of a spam that
they missed. Most messages need no review, which `Judge.log_odds` tells without the ledger.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from spamfilter.bayes.classifier import Assessment
from spamfilter.bayes.copies import Likeness, Probe, Sketches
from spamfilter.bayes.counts import Breakdown
from spamfilter.bayes.guard import HELD_LOG_ODDS
from spamfilter.bayes.sources import Source, Witnesses, excess
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features

SURE_HAM, SURE_SPAM = -3.0, 5.0
"""The log-odds that a taught message and its copies get at least."""
ONE_REPORT_LOG_ODDS = 8.0
"""A copy of just one report gets no more, as that report may be a slip."""
RECURRING = 4
"""With this many reports of one wording or one address, it is more than an imitation."""
REPORTED_SENDER_LOG_ODDS = 5.0
"""Added for an address that recurs in a user's own reports."""


class Scorer(Protocol):
    """A model of any kind."""

    def assess(self, features: Features) -> Assessment:
        """Score a message."""

    def breakdown(self, features: Features) -> Breakdown:
        """Return the terms of the assessed log-odds."""


class Archive(Protocol):
    """The messages that the site or one user taught. Only `watched` is at hand without a read."""

    is_users: bool

    def watched(self, label: Label) -> Sketches:
        """Return the sketches of the messages whose label the counts may not know."""

    def sketches(self, label: Label) -> Sketches:
        """Return those, and as many others as are quick to search."""

    def witnesses(self) -> Witnesses:
        """Return a sample of the spam."""

    def features(self, row_id: int) -> Features | None:
        """Return a sketched message's features, unless it is gone."""

    def label_of(self, raw: bytes) -> Label | None:
        """Tell how this very message was taught."""


class Review(NamedTuple):
    """A message's final log-odds, and what moved them from the scorer's."""

    log_odds: float
    reasons: dict[str, float]

    def moved(self, log_odds: float, reason: str) -> "Review":
        """Return the review after one more step."""
        step = self.reasons.get(reason, 0) + log_odds - self.log_odds
        return Review(log_odds, self.reasons | {reason: step})


class Judge(NamedTuple):
    """A scorer with the archives behind it: the site's, and then a user's, which outranks it."""

    scorer: Scorer
    archives: Sequence[Archive] = ()

    def log_odds(self, features: Features, raw: bytes) -> float | None:
        """Return the log-odds of spam, or None if the message needs a review."""
        assessed = self.scorer.assess(features)
        return None if self._is_in_doubt(Probe(features, raw), assessed) else assessed.log_odds

    def review(self, features: Features, raw: bytes) -> Review:
        """Return the log-odds of any message. This may read the ledger."""
        probe, assessed = Probe(features, raw), self.scorer.assess(features)
        review = Review(assessed.log_odds, {})
        if not self._is_in_doubt(probe, assessed):
            return review
        found = [_Found.search(archive, probe) for archive in self.archives]
        is_known_sender = any(each.ham.from_sender for each in found)
        from_sender = 0 if is_known_sender else sum(each.spam.from_sender for each in found)
        if (
            assessed.without
            and assessed.sources
            and max(from_sender, sum(e.spam.related for e in found)) < RECURRING
        ):
            # The text of a report, from elsewhere, may be the mail that it was copied from.
            is_original = any(each.spam.near for each in found) and probe.provenance.is_consistent
            lone = [
                [source for source in part if not self._is_supported(source)]
                for part in assessed.sources
            ]
            if set_aside := excess(lone):
                left = assessed.without(math.inf if is_original else set_aside)
                review = review.moved(min(left, review.log_odds), "rests on too few reports")
        for each in found:
            if each.archive.is_users and min(from_sender, each.spam.from_sender) >= RECURRING:
                raised = review.log_odds + REPORTED_SENDER_LOG_ODDS
                review = review.moved(raised, "related to your reports")
            review = review.moved(each.by_copies(review.log_odds, probe), "like a taught message")
        return review

    def _is_supported(self, source: Source) -> bool:
        return sum(each.witnesses().supporting(source) for each in self.archives) >= RECURRING

    def _is_in_doubt(self, probe: Probe, assessed: Assessment) -> bool:
        log_odds = assessed.log_odds
        if not self.archives:
            return False
        # The guard may have held a taught spam back, or one spam may be all the evidence.
        if HELD_LOG_ODDS <= log_odds < SURE_SPAM or assessed.sources:
            return True
        return any(
            (log_odds > SURE_HAM and archive.watched(Label.HAM).has_near(probe))
            or (log_odds < SURE_SPAM and archive.watched(Label.SPAM).has_near(probe))
            or (archive.is_users and archive.watched(Label.SPAM).from_sender(probe) >= RECURRING)
            for archive in self.archives
        )


class _Found(NamedTuple):
    """What one archive holds that is like a message."""

    archive: Archive
    ham: Likeness
    spam: Likeness

    @classmethod
    def search(cls, archive: Archive, probe: Probe) -> "_Found":
        ham, spam = (archive.sketches(label).likeness(probe) for label in (Label.HAM, Label.SPAM))
        return cls(archive, ham, spam)

    def by_copies(self, log_odds: float, probe: Probe) -> float:
        """Give a taught message its own label, and a copy that of most of its copies."""
        label = self.archive.label_of(probe.raw)
        if label is None:
            ham, spam = (
                each.copies(probe, self.archive.features) for each in (self.ham, self.spam)
            )
            if ham != spam:
                label = Label.HAM if ham > spam else Label.SPAM
        if label is Label.HAM:
            return min(log_odds, SURE_HAM)
        if label is Label.SPAM:
            sure = max(log_odds, SURE_SPAM)
            return min(sure, ONE_REPORT_LOG_ODDS) if len(self.spam.near) == 1 else sure
        return min(log_odds, 0) if len(self.ham.near) > len(self.spam.near) else log_odds
