"""Bound the work on the HTML of one message, however many parts it comes in."""

from dataclasses import dataclass

MAX_MARKUP_ITEMS = 200_000
"""Tags, comments, style rules and their uses. A long newsletter has 5,000."""


@dataclass(slots=True)
class Budget:
    """The items that may still be read."""

    items: int = MAX_MARKUP_ITEMS

    def spend(self, items: int) -> bool:
        """Tell whether there was enough."""
        self.items -= items
        return self.items >= 0
