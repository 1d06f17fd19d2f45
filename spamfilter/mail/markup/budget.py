"""Limits on the time and memory that the HTML of one message may take, in all of its parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

MAX_MARKUP_ITEMS = 200_000
"""An item is a tag, or work on styles that takes as long: 4 µs. A long newsletter has 10,000."""
MAX_COPIED_CHARACTERS = 1_500_000
"""The size of the formatting tags that the parser would copy, if none of them were closed."""
CACHE_ENTRIES = 4_096

_Result = TypeVar("_Result")


@dataclass(slots=True, eq=False, repr=False)
class Budget:
    """The work that is still allowed for one message."""

    items: int = MAX_MARKUP_ITEMS
    copies: int = MAX_COPIED_CHARACTERS
    is_exceeded: bool = False

    def spend(self, items: int) -> bool:
        """Take items from the budget, and tell whether there were enough."""
        self.items -= items
        self.is_exceeded |= self.items < 0
        return self.items >= 0


def cached(
    max_characters: int, entries: int = CACHE_ENTRIES
) -> Callable[[Callable[[str], _Result]], Callable[[str], _Result]]:
    """Cache a parser's results, as senders repeat their styles. A longer text is not kept."""

    def decorate(parse: Callable[[str], _Result]) -> Callable[[str], _Result]:
        remembered = lru_cache(entries)(parse)
        return lambda text: remembered(text) if len(text) <= max_characters else parse(text)

    return decorate
