"""Find the stretch of a text that speaks most for spam, from the evidence of each word in order.

Spammers add ordinary words to a pitch, so that they outweigh it. This only proposes where a pitch
may be. `model.padding` then scores that passage as a message of its own.
"""

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import tuning


def opening(evidence: NDArray[np.float64]) -> slice | None:
    """Return the words at the start that speak most for spam, if they may be a pitch."""
    end = int(_running_sums(evidence).argmax()) + 1
    return slice(0, end) if evidence[:end].sum() >= tuning.OPENING_EVIDENCE else None


def strongest(evidence: NDArray[np.float64]) -> slice | None:
    """Return the run of words that speaks most for spam, if it may be a pitch."""
    sums = _running_sums(evidence)
    end = int((sums - np.minimum.accumulate(sums)).argmax()) + 1
    start = int(sums[:end].argmin()) + 1
    return slice(start, end) if evidence[start:end].sum() >= tuning.LATER_EVIDENCE else None


def _running_sums(evidence: NDArray[np.float64]) -> NDArray[np.float64]:
    """Add the evidence up. Each word has a small cost, so that no passage ends in neutral text."""
    return np.add.accumulate(evidence - tuning.PASSAGE_WORD_COST)
