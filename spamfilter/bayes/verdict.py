"""Labels, verdicts and the cutoffs between them."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

from spamfilter.bayes import tuning
from spamfilter.errors import SettingsError


class Label(StrEnum):
    """What a message is."""

    HAM = "ham"
    SPAM = "spam"


class Verdict(StrEnum):
    """What the filter takes a message for. Equal to its string."""

    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"


class Rule(StrEnum):
    """What can give a verdict in the model's place. Equal to its string."""

    ALLOW = "allow-list"
    BLOCK = "block-list"
    GTUBE = "gtube"


class Result(NamedTuple):
    """The verdict on one message."""

    verdict: Verdict
    probability: float
    """That the message is spam."""
    log_odds: float
    """Natural logarithm of the odds that it is spam."""

    @property
    def decided_by(self) -> Rule | None:
        """The rule that gave the verdict, or None if the model did."""
        return None


class Ruling(Result):
    """The verdict of a rule, which no cutoff changes. It is the same tuple as any other result."""

    _rule: Rule
    reason: str
    """A clause for people, such as "it holds the GTUBE test string"."""

    @classmethod
    def of(cls, rule: Rule, reason: str) -> Self:
        """Give a rule's verdict."""
        verdict, sign = (Verdict.HAM, -1) if rule is Rule.ALLOW else (Verdict.SPAM, 1)
        ruling = cls(verdict, float(sign > 0), sign * tuning.RULED_LOG_ODDS)
        ruling._rule, ruling.reason = rule, reason
        return ruling

    @property
    def decided_by(self) -> Rule:
        """The rule that gave the verdict."""
        return self._rule


def logistic(log_odds: float) -> float:
    """Turn log-odds into a probability, without overflow."""
    odds = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else odds) / (1 + odds)


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """Mail is ham below the probability `ham`, spam above `spam`, and unsure between them."""

    ham: float = tuning.HAM_CUTOFF
    spam: float = tuning.LOST_HAM_COST / (tuning.LOST_HAM_COST + 1)

    def __post_init__(self) -> None:
        if not 0 <= self.ham <= self.spam <= 1:
            raise SettingsError(
                f"the cutoffs {self.ham} (ham) and {self.spam} (spam) are out of order; "
                "choose 0 <= ham cutoff <= spam cutoff <= 1"
            )

    @classmethod
    def for_cost(cls, lost_ham_cost: float) -> Self:
        """Call a message spam where that has the lower expected cost. A missed spam costs 1."""
        if not 0 < lost_ham_cost < math.inf:
            raise SettingsError(f"the cost of a lost ham is {lost_ham_cost}; set it above 0")
        spam = lost_ham_cost / (lost_ham_cost + 1)
        return cls(min(tuning.HAM_CUTOFF, spam), spam)

    def spared(self, log_odds: float) -> float:
        """Lower the log-odds of a message that must not be spam to even, or below the cutoff."""
        probability = min(max(0.99 * self.spam, 1e-9), 0.5)
        return min(log_odds, math.log(probability / (1 - probability)))

    def decide(self, log_odds: float) -> Result:
        """Give the verdict for a score."""
        probability = logistic(log_odds)
        verdict = Verdict.UNSURE
        if probability > self.spam:
            verdict = Verdict.SPAM
        elif probability < self.ham:
            verdict = Verdict.HAM
        return Result(verdict, probability, log_odds)
