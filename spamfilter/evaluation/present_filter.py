"""Compare our verdicts with those that the site's present filter left in the same mail.

Mail can carry the fields of several filters: the site's own, a mailing list's, and any that a
sender forged. The site's is taken to be the one that has marked the most messages.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamfilter.bayes.verdict import Verdict
from spamfilter.evaluation.decisions import ErrorComparison, compare_errors
from spamfilter.evaluation.metrics import ErrorRates, Truth, Verdicts, error_rates, wrong_verdicts
from spamfilter.evaluation.present_verdicts import PresentVerdicts


@dataclass(frozen=True)
class PresentFilter:
    """How the other filter and ours did, on the messages that the other has judged."""

    filters: dict[str, int]
    """The number of verdicts from each filter, the most frequent first."""
    unmarked: int
    """The messages that count as its ham because it marks only spam."""
    theirs: ErrorRates
    ours: ErrorRates
    comparison: ErrorComparison
    """A is ours, and B is theirs."""


def compare_present(
    present: Sequence[PresentVerdicts], is_spam: Truth, ours: Verdicts
) -> PresentFilter | None:
    """Compare each message's present verdicts with ours, or return None if there are none."""
    marked = list(map(dict, present))
    frequency = Counter(name for found in marked for name in found)
    if not frequency:
        return None
    names = [max(found, key=frequency.__getitem__, default=None) for found in marked]
    theirs = np.array([name and own[name] for name, own in zip(names, marked, strict=True)], object)
    is_judged, unmarked = theirs.astype(bool), 0
    # By default rspamd adds nothing to ham. A few stray marks do not show that such a filter ran.
    if set(theirs[is_judged]) == {Verdict.SPAM} and is_judged[is_spam].mean() >= 0.5:
        unmarked = int(np.sum(~is_judged))
        theirs[~is_judged], is_judged = Verdict.HAM, np.ones_like(is_judged)
    is_spam, theirs, ours = is_spam[is_judged], theirs[is_judged], ours[is_judged]
    return PresentFilter(
        filters=dict(Counter(filter(None, names)).most_common()),
        unmarked=unmarked,
        theirs=error_rates(is_spam, theirs),
        ours=error_rates(is_spam, ours),
        comparison=compare_errors(wrong_verdicts(is_spam, ours), wrong_verdicts(is_spam, theirs)),
    )
