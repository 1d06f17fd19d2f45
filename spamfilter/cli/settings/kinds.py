"""What a setting is, and the kinds of value that it can take."""

import math
import os
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")
Parsed_co = TypeVar("Parsed_co", covariant=True)

_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class Kind(NamedTuple, Generic[Parsed_co]):
    """A type of value. `parse` raises ValueError or LookupError on bad text."""

    parse: Callable[[str], Parsed_co]
    metavar: str
    expected: str
    is_list: bool = False
    """Its items are separated by commas, or come as an array."""


def within(value: Value, is_allowed: Callable[[Value], bool]) -> Value:
    """Return the value, or raise ValueError."""
    if not is_allowed(value):
        raise ValueError(value)
    return value


SWITCH = Kind(lambda text: _TRUTH[text.lower()], "", "true or false")
PATH = Kind(lambda text: os.path.expanduser(within(text, bool)), "PATH", "a path")
PROBABILITY = Kind(
    lambda text: within(float(text), lambda value: 0 <= value <= 1), "P", "a number from 0 to 1"
)
POSITIVE = Kind(
    lambda text: within(float(text), lambda value: 0 < value < math.inf), "X", "a number above 0"
)
NAME = Kind(str, "NAME", "a name")
MEGABYTES = Kind(lambda text: int(text.upper().removesuffix("MB")), "MB", "a whole number of MB")
COUNT = Kind(lambda text: within(int(text), lambda value: value >= 0), "N", "0 or more")


def one_of(*words: str) -> Kind[str]:
    """Make the kind that allows these words."""
    return Kind(
        lambda text: within(text.lower(), words.__contains__), "|".join(words), " or ".join(words)
    )


class Setting(NamedTuple, Generic[Value]):
    """One row of the table from which flags, variables and file keys all come."""

    name: str
    kind: Kind[Value]
    default: Value
    help: str
    """Says what holds without a value, if the default is None."""

    @property
    def flag(self) -> str:
        """Its spelling on the command line."""
        return "--" + self.name.replace("_", "-")

    @property
    def negated_flag(self) -> str:
        """The spelling that turns a switch off."""
        return "--no-" + self.flag.removeprefix("--")

    @property
    def variable(self) -> str:
        """Its spelling in the environment."""
        return f"SPAMFILTER_{self.name.upper()}"
