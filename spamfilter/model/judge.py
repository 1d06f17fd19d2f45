"""Give a message its final log-odds, by comparing it with taught mail where the counts may err.

A report must convict the spam and its copies, and not the mail that the spam imitates. The counts
can do neither alone: they half believe a surprising label, and they blame every feature of a spam
that they missed. Most messages need no comparison, which can be told without reading the ledger.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamfilter.bayes import tuning
from spamfilter.bayes.calibration import SPAM_LOG_ODDS
from spamfilter.bayes.classifier import Assessment, Scorer
from spamfilter.bayes.copies import Likeness, Probe
from spamfilter.bayes.sources import Source, excess
from spamfilter.bayes.verdict import Cutoffs, Label
from spamfilter.features.tokenizer import Reading
from spamfilter.model.forwards import only_quotes_spam
from spamfilter.model.padding import Pitch, find_pitch
from spamfilter.model.taught import TaughtMail


class Judgement(NamedTuple):
    """A message's final log-odds, and how far each named reason moved them from the scorer's."""

    log_odds: float
    reasons: dict[str, float]
    """In the order of the steps. Each name completes "This message is spam because ..."."""
    rule: str | None = None
    """The reason that settled the verdict whatever the score, unless a later step moved it."""

    def moved(self, log_odds: float, reason: str) -> "Judgement":
        """Return the judgement after one more step."""
        step = self.reasons.get(reason, 0) + log_odds - self.log_odds
        rule = self.rule if log_odds == self.log_odds else None
        return Judgement(log_odds, self.reasons | {reason: step}, rule)

    def ruled(self, log_odds: float, reason: str) -> "Judgement":
        """Return the judgement after a step that settles the verdict, however little it moves."""
        return self.moved(log_odds, reason)._replace(rule=reason)


class Doubt(NamedTuple):
    """What is known of a message whose final log-odds need the ledger."""

    probe: Probe
    assessed: Assessment
    pitch: Pitch | None
    is_forward: bool
    """Only what it quotes or forwards reads like spam."""
    needs_comparing: bool
    """If not, the only question is whether it comes from a correspondent."""


class Judge(NamedTuple):
    """A scorer with the mail behind it."""

    scorer: Scorer
    taught: Sequence[TaughtMail] = ()
    """The site's, and then a user's, which outranks it."""
    reason_to_spare: Callable[[bytes], str | None] | None = None
    """Tells why a message must not be spam. None while no sent mail has been taught."""
    is_textbook: bool = False
    """The scorer's log-odds are final."""

    def judge(self, reading: Reading, raw: bytes, cutoffs: Cutoffs) -> Judgement:
        """Return the final log-odds of any message. This may read the ledger."""
        [found] = self.examine([reading], [raw], cutoffs)
        return self.settle(found, cutoffs) if isinstance(found, Doubt) else Judgement(found, {})

    def examine(
        self, readings: Sequence[Reading], raws: Sequence[bytes], cutoffs: Cutoffs
    ) -> list[float | Doubt]:
        """Return each message's final log-odds, or a doubt to `settle`. Any process may call it."""
        # A step at a time, which keeps its code in the processor's cache.
        features = [reading.features for reading in readings]
        assessments = list(map(self.scorer.assess, features))
        scores = [each.log_odds for each in assessments]
        pitches = list(map(self._pitch, readings, scores))
        forwards = list(map(self._is_forward, readings, scores))
        probes = map(Probe, features, raws)
        found: list[float | Doubt] = []
        for probe, assessed, pitch, is_forward in zip(
            probes, assessments, pitches, forwards, strict=True
        ):
            log_odds = assessed.log_odds
            needs_comparing = bool(pitch) or is_forward or self._needs_comparing(probe, assessed)
            if needs_comparing or (self.reason_to_spare and cutoffs.spared(log_odds) < log_odds):
                found.append(Doubt(probe, assessed, pitch, is_forward, needs_comparing))
            else:
                found.append(log_odds)
        return found

    def settle(self, doubt: Doubt, cutoffs: Cutoffs) -> Judgement:
        """Return the final log-odds of an examined message, with the help of the ledger."""
        judgement = Judgement(doubt.assessed.log_odds, {})
        if doubt.needs_comparing:
            judgement = self._compared(doubt)
        spared = cutoffs.spared(judgement.log_odds)
        if spared < judgement.log_odds and self.reason_to_spare:  # noqa: SIM102
            if reason := self.reason_to_spare(doubt.probe.raw):
                return judgement.moved(spared, reason)
        return judgement

    def _pitch(self, reading: Reading, log_odds: float) -> Pitch | None:
        return find_pitch(self.scorer, reading, log_odds) if self.taught else None

    def _is_forward(self, reading: Reading, log_odds: float) -> bool:
        return not self.is_textbook and only_quotes_spam(self.scorer, reading, log_odds)

    def _needs_comparing(self, probe: Probe, assessed: Assessment) -> bool:
        log_odds = assessed.log_odds
        if not self.taught:
            return False
        # The guard may have held a taught spam back, or one spam may be all the evidence.
        if tuning.HELD_LOG_ODDS <= log_odds < tuning.SURE_SPAM_LOG_ODDS or assessed.sources:
            return True
        return any(
            (log_odds > tuning.SURE_HAM_LOG_ODDS and ham.has_near(probe))
            or (log_odds < tuning.SURE_SPAM_LOG_ODDS and spam.has_near(probe))
            or (taught.is_users and spam.from_sender(probe) >= tuning.RECURRING_REPORTS)
            for taught in self.taught
            for ham, spam in [taught.watched.values()]
        )

    def _compared(self, doubt: Doubt) -> Judgement:
        probe, assessed, pitch, is_forward, _ = doubt
        found = [_Similar.search(taught, probe) for taught in self.taught]
        is_known_from_ham = any(each.ham.from_sender for each in found)
        sender_reports = 0 if is_known_from_ham else sum(each.spam.from_sender for each in found)
        wording_reports = sum(each.spam.related for each in found)
        judgement = Judgement(assessed.log_odds, {})
        if max(sender_reports, wording_reports) < tuning.RECURRING_REPORTS:
            left = min(self._without_lone_reports(probe, assessed, found), assessed.log_odds)
            judgement = judgement.moved(left, "part of its score rests on too few reports")
        if is_forward:
            held = min(judgement.log_odds, tuning.HELD_LOG_ODDS)
            judgement = judgement.moved(held, "it only quotes or forwards what reads like spam")
        elif pitch:
            alone = self._without_lone_reports(probe, pitch.assessed, found) - pitch.toll
            if alone > max(judgement.log_odds, SPAM_LOG_ODDS):
                judgement = judgement.moved(alone, "one passage of it reads like spam")
        for each in found:
            own_reports = min(sender_reports, each.spam.from_sender)
            if each.taught.is_users and own_reports >= tuning.RECURRING_REPORTS:
                raised = judgement.log_odds + tuning.REPORTED_SENDER_LOG_ODDS
                judgement = judgement.moved(raised, "you reported its sender several times")
            judgement = each.by_copies(judgement, probe)
        return judgement

    def _without_lone_reports(
        self, probe: Probe, assessed: Assessment, found: "list[_Similar]"
    ) -> float:
        """Return the log-odds without the evidence that too few taught spam support."""
        lone = [next(filter(self._is_lone, part), None) for part in assessed.sources]
        if not assessed.without or not (set_aside := excess(filter(None, lone))):
            return assessed.log_odds
        # The text of a report, from elsewhere, may be the mail that it was copied from.
        is_original = any(each.spam.near for each in found) and probe.may_be_original
        return assessed.without(math.inf if is_original else set_aside)

    def _is_lone(self, source: Source) -> bool:
        supporting = sum(taught.spam_sample().supporting(source) for taught in self.taught)
        return supporting < tuning.RECURRING_REPORTS


class _Similar(NamedTuple):
    """What the site, or one user, has taught that is like a message."""

    taught: TaughtMail
    ham: Likeness
    spam: Likeness

    @classmethod
    def search(cls, taught: TaughtMail, probe: Probe) -> "_Similar":
        ham, spam = (taught.sketches(label).likeness(probe) for label in Label)
        return cls(taught, ham, spam)

    def by_copies(self, judgement: Judgement, probe: Probe) -> Judgement:
        """Give a taught message its own label, and a copy the label of most of its copies."""
        label, subject = self.taught.label_of(probe.raw), "it was"
        if label is None:
            subject = "it is a copy of mail that was"
            ham, spam = (each.copies(probe, self.taught.features) for each in (self.ham, self.spam))
            if ham != spam:
                label = Label.HAM if ham > spam else Label.SPAM
        log_odds = judgement.log_odds
        reason = f"{subject} taught as {label}" + " to your layer" * self.taught.is_users
        if label is Label.HAM:
            # The label voids every suspicion so far, so no step towards spam is left to explain.
            scored = Judgement(log_odds - math.fsum(judgement.reasons.values()), {})
            return scored.ruled(min(scored.log_odds, log_odds, tuning.SURE_HAM_LOG_ODDS), reason)
        if label is Label.SPAM:
            if len(self.spam.near) == 1:
                capped = min(log_odds, tuning.ONE_REPORT_LOG_ODDS)
                judgement = judgement.moved(capped, "a single report may be a slip")
            return judgement.ruled(max(judgement.log_odds, tuning.SURE_SPAM_LOG_ODDS), reason)
        if len(self.ham.near) > len(self.spam.near):
            return judgement.moved(min(log_odds, 0), "it is close to mail that was taught as ham")
        return judgement
