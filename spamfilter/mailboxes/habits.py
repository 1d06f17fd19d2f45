"""Find out how a mailbox is used, which decides what its marks mean.

Each question costs another reading, so it is asked only when a message needs the answer.
"""

import math
import os
from collections.abc import Iterator
from functools import cached_property

from spamfilter.bayes.verdict import Verdict
from spamfilter.mailboxes import marks, rules
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.reader import Mail, read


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
        return self._filing_since < math.inf and _stored_at(mail, math.inf) >= self._filing_since

    @cached_property
    def _filing_since(self) -> float:
        filed, strays = [], []
        for mail in self._mails():
            if marks.verdict_of(mail.raw) is Verdict.SPAM:
                if mail.role is Role.JUNK:
                    filed.append(_stored_at(mail, -math.inf))
                elif mail.role.is_kept and not mail.marks.is_discarded:
                    strays.append(_stored_at(mail, math.inf))
        return rules.filing_since(filed, strays)

    def _mails(self) -> Iterator[Mail]:
        return (found for found in read(self._path, role=self._role) if isinstance(found, Mail))


def _stored_at(mail: Mail, unknown: float) -> float:
    """Moving a message's file keeps its time. One of many in an mbox has none."""
    try:
        return os.path.getmtime(mail.source)
    except OSError:
        return unknown
