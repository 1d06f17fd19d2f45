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


class _OurSpam(NamedTuple):
    """Where the mail with our spam verdict lies, by its times of arrival."""

    filed_since: float
    first_left: float
    """Of those that are unread in the inbox."""
    last_left: float


class Habits:
    """The habits of the mailbox at `path`, whose own role is `role`."""

    def __init__(self, path: str, role: Role) -> None:
        self._path, self._role = path, role

    @cached_property
    def has_read_marks(self) -> bool:
        """Some message is marked as read. In many exports none is."""
        return any(mail.marks.seen for mail in self._mails())

    def would_have_filed(self, mail: Mail) -> bool:
        """Tell whether mail that we call spam went to Junk at the time when this one came."""
        since = self._our_spam.filed_since
        return since < math.inf and _stored_at(mail, math.inf) >= since

    def would_have_left(self, mail: Mail) -> bool:
        """Tell whether such mail from before and from after this one lies unread in the inbox."""
        since, first, last = self._our_spam
        return since == math.inf and first < _stored_at(mail, math.inf) < last

    @cached_property
    def _our_spam(self) -> _OurSpam:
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
        return _OurSpam(since, min(unread, default=0), max(unread, default=0))

    def _mails(self) -> Iterator[Mail]:
        return (found for found in read(self._path, role=self._role) if isinstance(found, Mail))


def _stored_at(mail: Mail, unknown: float) -> float:
    """Moving a message's file keeps its time. One of many in an mbox has none."""
    try:
        return os.path.getmtime(mail.source)
    except OSError:
        return unknown
