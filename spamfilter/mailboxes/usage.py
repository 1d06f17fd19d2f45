"""Find out how a mailbox is used, which decides what its marks mean.

Each question costs another reading, so it is asked only when a message needs the answer.
"""

import math
import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from spamfilter.bayes.verdict import Verdict
from spamfilter.mailboxes import marks, rules
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.reader import Mail, read


class _SpamVerdictTimes(NamedTuple):
    """When the mail that carries our spam verdict arrived, by where it lies now."""

    filed_since: float
    first_left: float
    """The earliest arrival among those that are unread in the inbox. `last_left` is the latest."""
    last_left: float


class MailboxUsage:
    """How the mailbox at `path`, whose own role is `role`, is used."""

    def __init__(self, path: str, role: Role) -> None:
        self._path, self._role = path, role

    @cached_property
    def has_read_marks(self) -> bool:
        """Whether some message is marked as read. In many exports none is."""
        return any(mail.marks.seen for mail in self._mails())

    def would_have_filed(self, mail: Mail) -> bool:
        """Tell whether mail that we call spam went to Junk at the time when this one came."""
        since = self._spam_verdict_times.filed_since
        return since < math.inf and _stored_at(mail, math.inf) >= since

    def would_have_left(self, mail: Mail) -> bool:
        """Tell whether mail that we call spam stayed in the inbox at the time when this one came.

        The sign is that such mail from both before and after it lies there unread.
        """
        since, first, last = self._spam_verdict_times
        return since == math.inf and first < _stored_at(mail, math.inf) < last

    @cached_property
    def _spam_verdict_times(self) -> _SpamVerdictTimes:
        filed, strays, unread = [], [], []
        for mail in self._mails():
            if mail.marks.is_discarded or marks.verdict_of(mail.raw) is not Verdict.SPAM:
                continue
            if mail.role is Role.JUNK:
                filed.append(_stored_at(mail, -math.inf))
            elif mail.role.is_kept:
                strays.append(_stored_at(mail, math.inf))
                if mail.role is Role.INBOX and mail.marks.seen is False:
                    unread.append(strays[-1])
        since = rules.filing_since(filed, strays)
        return _SpamVerdictTimes(since, min(unread, default=0), max(unread, default=0))

    def _mails(self) -> Iterator[Mail]:
        return (found for found in read(self._path, role=self._role) if isinstance(found, Mail))


def _stored_at(mail: Mail, unknown: float) -> float:
    """Return the time of a message's file, which a move keeps, or `unknown` inside an mbox."""
    try:
        return os.path.getmtime(mail.source)
    except OSError:
        return unknown
