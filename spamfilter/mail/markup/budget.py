"""Bound the work on the HTML of one message, however many parts it comes in."""

from dataclasses import dataclass

MAX_MARKUP_ITEMS = 200_000
"""Tags, and work on styles that takes as long: some 4 µs each. A long newsletter has 5,000."""
MAX_COPIED_CHARACTERS = 1_500_000
"""Of formatting tags, if each were left open and so copied after every other tag."""


@dataclass(slots=True, eq=False, repr=False)
class Budget:
    """What may still be read."""

    items: int = MAX_MARKUP_ITEMS
    copies: int = MAX_COPIED_CHARACTERS
    is_exceeded: bool = False

    def spend(self, items: int) -> bool:
        """Tell whether there was enough."""
        self.items -= items
        self.is_exceeded |= self.items < 0
        return self.items >= 0
