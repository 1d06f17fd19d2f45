"""Undo the ways to write a word so that it looks the same to a reader and not to a filter.

Few messages need this, so the modules that do the work are imported when a text has such letters.
"""

import re

from spamfilter.features.disguises.alphabets import FOREIGN, RESHAPED
from spamfilter.mail.invisible import without_plain_ascii

_SUSPECT_LETTER = f"[{FOREIGN}{RESHAPED}]"


class Disguises:
    """Undoes the disguises in the texts of one message, and notes their kinds as evidence."""

    def __init__(self) -> None:
        self.found: set[str] = set()
        """Any of `reversed`, `lookalike` and `reshaped`."""

    def in_reading_order(self, text: str) -> str:
        """Return a text in the order in which the screen shows it."""
        if "\u202e" not in text:
            return text
        from spamfilter.features.disguises import direction  # noqa: PLC0415

        return direction.in_reading_order(text, self.found)

    def in_plain_letters(self, line: str) -> str:
        """Return a line from `visible_line` with each word in the letters that it looks like."""
        if line.isascii() or not re.search(_SUSPECT_LETTER, without_plain_ascii(line)):
            return line
        from spamfilter.features.disguises import letters  # noqa: PLC0415

        return letters.in_plain_letters(line, self.found)
