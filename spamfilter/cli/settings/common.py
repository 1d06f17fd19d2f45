"""The settings that several commands share."""

from typing import Any

from spamfilter.bayes.method import METHODS, Method
from spamfilter.bayes.verdict import LOST_HAM_COST, Cutoffs
from spamfilter.cli.settings.kinds import (
    COUNT,
    MEGABYTES,
    NAME,
    PATH,
    POSITIVE,
    PROBABILITY,
    SWITCH,
    Setting,
    one_of,
)
from spamfilter.store.limits import DEFAULT_MAX_MEGABYTES

CONFIG = Setting("config", PATH, "$XDG_CONFIG_HOME/spamfilter/config.toml", "The settings file.")
MODEL = Setting("model", PATH, "$XDG_DATA_HOME/spamfilter", "A folder, or a postgresql:// URL.")
COPIES = Setting(
    "copies", PATH, "$XDG_DATA_HOME/spamfilter-copies", "Where a shared model is kept locally."
)
USER = Setting[str | None]("user", NAME, None, "Use this user's layer over the site's model.")
MAX_SIZE = Setting[int | None](
    "max_size",
    MEGABYTES,
    None,
    f"The cap of the site's model, which it remembers. At first: {DEFAULT_MAX_MEGABYTES}.",
)
STARTER = Setting("starter", SWITCH, True, "Use the starter model until your own is trained.")
COST = Setting("lost_ham_cost", POSITIVE, LOST_HAM_COST, "A lost ham is as bad as X missed spam.")
HAM_CUTOFF = Setting[float | None](
    "ham_cutoff", PROBABILITY, None, f"Ham below this probability. Default: {Cutoffs().ham}."
)
SPAM_CUTOFF = Setting[float | None](
    "spam_cutoff", PROBABILITY, None, "Spam above this probability. Default: cost / (cost + 1)."
)
METHOD = Setting("method", one_of(*METHODS), Method().name, "Our model, or a textbook one.")
SMOOTHING = Setting("smoothing", POSITIVE, Method().smoothing, "A textbook model's added count.")
PRIOR = Setting[float | None](
    "prior", PROBABILITY, None, "A textbook model's prior of spam. Default: as learned."
)
JOBS = Setting("jobs", COUNT, 0, "Processes for long work; 0 is one for each core.")
ON_ERROR = Setting(
    "on_error", one_of("deliver", "defer"), "deliver", "On a fault, mark the mail, or exit 75."
)
SPAM_FLAG = Setting("spam_flag", SWITCH, False, "Also add X-Spam-Flag: YES to spam.")

SITE: tuple[Setting[Any], ...] = (MODEL, COPIES, CONFIG)
LOCATING: tuple[Setting[Any], ...] = (*SITE, USER)
DECIDING: tuple[Setting[Any], ...] = (COST, HAM_CUTOFF, SPAM_CUTOFF, METHOD, SMOOTHING, PRIOR)
SCORING: tuple[Setting[Any], ...] = (*LOCATING, STARTER, *DECIDING)
LEARNING: tuple[Setting[Any], ...] = (*LOCATING, MAX_SIZE, JOBS)
CLASSIFYING: tuple[Setting[Any], ...] = (*SCORING, JOBS)
FILTERING: tuple[Setting[Any], ...] = (*SCORING, ON_ERROR, SPAM_FLAG)
