"""The settings that several commands share."""

from typing import Any

from spamfilter.bayes.verdict import Cutoffs
from spamfilter.cli.settings.kinds import COUNT, PATH, PROBABILITY, SWITCH, Setting, one_of

CONFIG = Setting("config", PATH, "$XDG_CONFIG_HOME/spamfilter/config.toml", "The settings file.")
MODEL = Setting("model", PATH, "$XDG_DATA_HOME/spamfilter", "The model's folder.")
STARTER = Setting("starter", SWITCH, True, "Use the starter model until your own is trained.")
HAM_CUTOFF = Setting("ham_cutoff", PROBABILITY, Cutoffs().ham, "Ham below this probability.")
SPAM_CUTOFF = Setting("spam_cutoff", PROBABILITY, Cutoffs().spam, "Spam above this probability.")
JOBS = Setting("jobs", COUNT, 0, "Processes for long work; 0 is one for each core.")
ON_ERROR = Setting(
    "on_error", one_of("deliver", "defer"), "deliver", "On a fault, mark the mail, or exit 75."
)
SPAM_FLAG = Setting("spam_flag", SWITCH, False, "Also add X-Spam-Flag: YES to spam.")

LOCATING: tuple[Setting[Any], ...] = (MODEL, CONFIG)
SCORING: tuple[Setting[Any], ...] = (*LOCATING, STARTER, HAM_CUTOFF, SPAM_CUTOFF)
CLASSIFYING: tuple[Setting[Any], ...] = (*SCORING, JOBS)
FILTERING: tuple[Setting[Any], ...] = (*SCORING, ON_ERROR, SPAM_FLAG)
