"""Open the filter that the settings describe."""

import os

# NumPy comes first because it loads 5 ms sooner here than from deep inside other imports.
import numpy  # noqa: F401

from spamfilter.api import Filter
from spamfilter.bayes.method import Method
from spamfilter.bayes.verdict import Cutoffs
from spamfilter.cli.settings import (
    COPIES,
    COST,
    HAM_CUTOFF,
    JOBS,
    MAX_SIZE,
    METHOD,
    MODEL,
    PRIOR,
    PROMOTE_AFTER,
    SMOOTHING,
    SPAM_CUTOFF,
    STARTER,
    USER,
    Settings,
)
from spamfilter.cli.terminal import report
from spamfilter.errors import ModelUnavailableError
from spamfilter.parallel import available_cores


def open_filter(settings: Settings) -> Filter:
    """Check the settings, and open their model."""
    settings.check()
    return Filter(
        settings[MODEL],
        starter=settings[STARTER],
        cutoffs=cutoffs_of(settings),
        method=method_of(settings),
        copies=settings[COPIES],
        max_megabytes=settings[MAX_SIZE],
        promote_after=settings[PROMOTE_AFTER],
    ).for_user(settings[USER] or "")


def sync_or_warn(model: Filter) -> int:
    """Fetch a shared model, and return an exit code. On failure, the local copy stays in use."""
    try:
        model.sync()
    except ModelUnavailableError as error:
        return report(error)
    return os.EX_OK


def cutoffs_of(settings: Settings) -> Cutoffs:
    """Return the cutoffs that were given, or else those that follow from the cost."""
    by_cost = Cutoffs.for_cost(settings[COST])
    ham, spam = settings[HAM_CUTOFF], settings[SPAM_CUTOFF]
    spam = by_cost.spam if spam is None else spam
    return Cutoffs(min(by_cost.ham, spam) if ham is None else ham, spam)


def method_of(settings: Settings) -> Method:
    """Return the way of scoring that the settings describe."""
    return Method(settings[METHOD], settings[SMOOTHING], settings[PRIOR])


def job_count(settings: Settings) -> int:
    """Return the number of processes for long work."""
    return settings[JOBS] or available_cores()
