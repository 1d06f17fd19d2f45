"""Say in plain words why a message got its verdict.

The sentence is built from the account alone. A step is known only by its clause, so a new kind of
step needs nothing here.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from spamfilter.bayes.explanation import Explanation, Group
from spamfilter.bayes.verdict import Cutoffs, Verdict
from spamfilter.features.origins import HEADER

TELLING_LOG_ODDS = 0.3
"""Less evidence than this is not said to point anywhere."""
MINOR_SHARE = 1 / 3
"""A group with less than this share of the strongest one's evidence is not named."""
MAX_NAMED = 3

_OPENING = {
    Verdict.HAM: "This message is ham",
    Verdict.UNSURE: "This message is left unsure",
    Verdict.SPAM: "This message is spam",
}


def summarise(account: Explanation, rule: str | None, cutoffs: Cutoffs) -> str:
    """Give the verdict with its main reason. `rule` is the step that settled it, if one did."""
    verdict, log_odds = account.result.verdict, account.result.log_odds
    opening = _OPENING[verdict]
    start = math.fsum([account.prior, *(group.evidence for group in account.groups)])
    totals = list(accumulate((step.evidence for step in account.steps), initial=start))
    verdicts = [*(cutoffs.decide(total).verdict for total in totals[:-1]), verdict]
    around = dict(zip((step.reason for step in account.steps), pairwise(verdicts), strict=True))
    turns = [reason for reason, (before, after) in around.items() if before != after]
    if rule and Cutoffs().decide(log_odds).verdict != verdict:
        return f"{opening} by your cutoffs, although {rule}."
    if reason := rule or (turns and turns[-1]):
        before = around[reason][0]
        otherwise = f" Otherwise it would be {before}." if before != verdict else ""
        return f"{opening} because {reason}.{otherwise}"
    if verdict is Verdict.UNSURE:
        return f"{opening} because {_doubt(account.groups)}."
    if account.taught == verdict.value:
        return f"{opening}: it was taught as {verdict}, and scores that way too."
    return f"{opening} {_case_for(verdict, account)}."


def _case_for(verdict: Verdict, account: Explanation) -> str:
    side = 1 if verdict is Verdict.SPAM else -1
    favouring, opposing = _leading(account.groups, side), _leading(account.groups, -side)
    if side * account.result.log_odds <= 0:
        return "by your cutoffs alone"
    others = {step.reason: side * step.evidence for step in account.steps}
    others["of the prior, which outweighs what the message says"] = side * account.prior
    if others[reason := max(others, key=others.__getitem__)] > _weight(favouring):
        return f"mostly because {reason}"
    if not favouring:
        return "by a narrow margin, as no part of it says much"
    case = f"mostly because of {_listed(favouring)}"
    if opposing and abs(opposing[0].evidence) >= MINOR_SHARE * abs(favouring[0].evidence):
        case += f", in spite of {_listed(opposing[:1])}"
    return case


def _doubt(groups: Sequence[Group]) -> str:
    spam, ham = (_leading(groups, side) for side in (1, -1))
    weaker, stronger = sorted((spam, ham), key=_weight)
    if _weight(weaker) < MINOR_SHARE * _weight(stronger):
        weaker.clear()
    if spam and ham:
        return f"the evidence is split: {_listed(spam)} for spam, and {_listed(ham)} for ham"
    if spam or ham:
        label = Verdict.SPAM if spam else Verdict.HAM
        return f"the evidence for {label}, from {_listed(spam or ham)}, is not strong enough"
    return "no part of it points clearly either way"


def _leading(groups: Sequence[Group], side: int) -> list[Group]:
    """Select the groups that say most for one side, which is 1 for spam and -1 for ham."""
    telling = [group for group in groups if side * group.evidence >= TELLING_LOG_ODDS]
    return [g for g in telling[:MAX_NAMED] if g.evidence / telling[0].evidence >= MINOR_SHARE]


def _weight(groups: Sequence[Group]) -> float:
    return sum(abs(group.evidence) for group in groups)


def _listed(groups: Sequence[Group]) -> str:
    *others, last = ("header fields" if group.name == HEADER else group.name for group in groups)
    return f"its {', '.join(others)} and {last}" if others else f"its {last}"
