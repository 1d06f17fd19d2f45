"""A naive Bayes spam filter. `Filter` is the one way to classify, learn and forget."""

from importlib import import_module
from typing import TYPE_CHECKING

from spamfilter.bayes.method import Method
from spamfilter.bayes.verdict import Cutoffs, Label, Result, Rule, Verdict
from spamfilter.errors import (
    BadEntryError,
    ModelError,
    NotMailError,
    SettingsError,
    SpamfilterError,
)

if TYPE_CHECKING:
    from spamfilter.api import Filter, Lesson, Outcome, Status, User

__version__ = "0.2.0"
__all__ = [
    "BadEntryError", "Cutoffs", "Filter", "Label", "Lesson", "Method", "ModelError", "NotMailError",
    "Outcome", "Result", "Rule", "SettingsError", "SpamfilterError", "Status", "User", "Verdict",
]  # fmt: skip


def __getattr__(name: str) -> object:
    # On demand, so that the hook can still deliver mail when NumPy cannot be loaded.
    if name in __all__:
        return getattr(import_module("spamfilter.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
