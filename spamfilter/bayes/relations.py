"""Score a message's relations, such as `links-elsewhere`, apart from its other features.

They are few and hardly overlap, so each is worth far more than a word. They are counted with the
weight that the message's text earned, and so they learn what the text gets wrong.

Messages that an earlier release taught have no relations. So each class's counts are scaled to the
smaller of the two totals that came with relations: until both classes have some, none is evidence.
"""

import math
from collections.abc import Mapping

from spamfilter.bayes import tuning
from spamfilter.bayes.counts import UNIT, Table
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import TALLIES


def relation_scores(rows: Table, messages: Mapping[Label, int]) -> list[float]:
    """Return the score that each of a message's tallies and relations adds, given their counts."""
    # So few numbers are quicker without NumPy.
    hams, spams = rows.T.tolist()
    all_ham, all_spam = min(hams[:TALLIES], default=0), min(spams[:TALLIES], default=0)
    if min(all_ham, all_spam) <= 0:
        return [0.0] * len(rows)
    prior = tuning.RELATION_SMOOTHING_MESSAGES * UNIT / min(all_ham, all_spam)
    scale = tuning.RELATION_SCALE / max(sum(messages.values()) / tuning.RELATION_FULL_MESSAGES, 1)
    return [0.0] * TALLIES + [
        scale * math.log((min(spam / all_spam, 1) + prior) / (min(ham / all_ham, 1) + prior))
        for ham, spam in zip(hams[TALLIES:], spams[TALLIES:], strict=True)
    ]
