"""Open the filter that the settings describe."""

from spamfilter.api import Filter
from spamfilter.bayes.verdict import Cutoffs
from spamfilter.cli.settings.common import HAM_CUTOFF, JOBS, MODEL, SPAM_CUTOFF, STARTER
from spamfilter.cli.settings.resolve import Settings
from spamfilter.parallel import available_cores


def open_filter(settings: Settings) -> Filter:
    """Check the settings, and open their model."""
    settings.check()
    cutoffs = Cutoffs(settings[HAM_CUTOFF], settings[SPAM_CUTOFF])
    return Filter(settings[MODEL], starter=settings[STARTER], cutoffs=cutoffs)


def job_count(settings: Settings) -> int:
    """Return the number of processes for long work."""
    return settings[JOBS] or available_cores()
