"""Read a TREC index: `label path` lines in arrival order, each naming a file of one message."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from xopen import xopen

from spamfilter.bayes.verdict import Label
from spamfilter.errors import NotMailError, UnreadableError, cause_of
from spamfilter.mailboxes.reader import MAX_MESSAGE_BYTES
from spamfilter.mailboxes.tree import unreadable


class Line(NamedTuple):
    """One message of an index."""

    label: Label
    path: str
    origin: str
    """The line's place, for errors."""

    def read(self) -> bytes:
        """Return the whole file: unlike a PATH, it is never split at a `From ` line."""
        try:
            with xopen(self.path, "rb", threads=0) as file:
                raw: bytes = file.read(MAX_MESSAGE_BYTES + 1)
        # Each compression library has errors of its own, with no common base.
        except Exception as error:
            raise UnreadableError(
                f"cannot read {self.path} ({cause_of(error)}); "
                f"correct {self.origin}, whose paths start beside it"
            ) from error
        if len(raw) > MAX_MESSAGE_BYTES:
            raise NotMailError(f"{self.path} is too large for one message; remove {self.origin}")
        return raw


def read_index(path: str) -> Iterator[Line]:
    """Yield the lines of an index."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, text in enumerate(file, start=1):
                if text.strip():
                    yield _line(text, os.path.dirname(path), f"line {number} of {path}")
    except OSError as error:
        raise unreadable(path, error) from error


def _line(text: str, folder: str, origin: str) -> Line:
    try:
        label, path = text.strip().split(maxsplit=1)
        # To xopen, a bare "-" would be stdin.
        return Line(Label(label.lower()), os.path.join(folder or os.curdir, path), origin)
    except ValueError:
        raise NotMailError(
            f"{origin} is not a label and a path; write 'ham PATH' or 'spam PATH', in UTF-8"
        ) from None
