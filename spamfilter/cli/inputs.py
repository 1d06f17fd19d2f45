"""Read a command's paths behind a progress bar, and keep track of the files that fail."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from spamfilter.cli.terminal import Advance, progress, report
from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.mailboxes import reader
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.reader import STDIN, Found, Mail
from spamfilter.mailboxes.tree import Ignored


class Inputs:
    """The mail that one command reads. The bar shows while this is entered as a context."""

    def __init__(self, paths: Sequence[str], activity: str, *, show_bar: bool = True) -> None:
        if paths.count(STDIN) > 1:
            raise UsageError("standard input can be read only once; name '-' once")
        self.failures = 0
        self.ignored = Counter[Ignored]()
        """Files that `require` passed over, by reason."""
        self.exit_code = os.EX_OK
        self._advance: Advance = lambda _: None
        self._stack = ExitStack()
        self._bar = None
        if show_bar and set(paths) != {STDIN}:
            self._bar = progress(activity, lambda: sum(map(reader.size_on_disk, paths)))

    def __enter__(self) -> Self:
        if self._bar:
            self._advance = self._stack.enter_context(self._bar)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def read(self, path: str) -> Iterator[Mail]:
        """Yield a path's messages, and report what cannot be read."""
        return self._without_failures(reader.read(path, self._advance))

    def require(
        self, path: str, role: Role = Role.OTHER, *, shuffled: bool = False
    ) -> Iterator[Mail]:
        """Yield a path's messages like `read`, but raise at once if the path has no mail."""
        stream = reader.require_mail(path, self._advance, self._ignore, role, shuffled=shuffled)
        return self._without_failures(stream)

    def _ignore(self, reason: Ignored) -> None:
        self.ignored[reason] += 1

    def _without_failures(self, stream: Iterable[Found]) -> Iterator[Mail]:
        for found in stream:
            if isinstance(found, SpamfilterError):
                self.failures += 1
                self.exit_code = report(found)
            else:
                yield found
