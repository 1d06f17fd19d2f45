"""Apply the rules to the mail under a path, as that path was named on the command line."""

import os
from contextlib import suppress
from typing import NamedTuple

from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.errors import NotMailError
from spamfilter.mailboxes import marks, places, rules, stored_marks
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.reader import STDIN, Mail, read
from spamfilter.mailboxes.rules import Skip
from spamfilter.mailboxes.tree import is_maildir_content
from spamfilter.mailboxes.usage import MailboxUsage


class Labelled(NamedTuple):
    """A message, and what it is to teach."""

    mail: Mail
    label: Label | Skip
    role: Role
    """`Role.SENT` only for what the user wrote."""


class Labeller:
    """Labels the mail under one path: as `given`, or else by its places and marks."""

    def __init__(self, path: str, given: Label | None) -> None:
        self._given = given
        role = role_of_path(path)
        is_sent = role is Role.SENT and not path.lower().endswith((".eml", ".emlx"))
        self.role = role if given is None or is_sent else Role.OTHER
        """The role of the path itself. A given label overrules what its name says."""
        self._usage = MailboxUsage(_mailbox_of(path), role)

    def label(self, mail: Mail) -> Labelled:
        """Label one of the path's messages."""
        role = rules.role_of_message(mail.role, mail.raw)
        if self._given:
            return Labelled(mail, rules.as_given(role, mail.marks, self._given), role)
        marked, seen = marks.with_verdict(mail.marks, mail.raw), mail.marks.seen
        is_read_spam = marked.verdict is Verdict.SPAM and bool(seen)
        label = rules.as_inferred(
            role,
            marked,
            has_read_marks=role.is_kept and seen is False and self._usage.has_read_marks,
            is_spam_filed=is_read_spam and role.is_kept and self._usage.would_have_filed(mail),
            is_spam_left=is_read_spam and role is Role.JUNK and self._usage.would_have_left(mail),
        )
        return Labelled(mail, label, role)


def role_of_path(path: str) -> Role:
    """Read the name of a path, such as `.Junk` or `.Junk/cur`."""
    path = os.path.abspath(_mailbox_of(path))
    parent, name = os.path.split(path)
    role = places.of_folder(os.path.basename(parent) if name == "mbox" else name)
    return Role.OTHER if role is Role.DOUBTFUL and _is_account(path) else role


def can_infer(path: str) -> bool:
    """Tell whether a path's name or layout shows if it holds ham or spam."""
    if path == STDIN:
        return False
    role = role_of_path(path)
    if not os.path.exists(path) or role in (Role.JUNK, Role.DISCARDED):
        return True
    if os.path.isdir(path):
        # Junk/2023 is spam, but spam/Maildir may be anyone's inbox.
        parent, name = os.path.split(os.path.normpath(_mailbox_of(path)))
        above = places.of_folder(os.path.basename(parent))
        return above.is_kept or (above is Role.DOUBTFUL and bool(places.plain(name)))
    first = next(read(path)) if os.path.isfile(path) else None
    if isinstance(first, NotMailError):
        raise first
    return isinstance(first, Mail) and stored_marks.is_takeout(first.raw)


def _mailbox_of(path: str) -> str:
    """Return the Maildir of a `cur` or `new`, and any other path as it is."""
    is_content = is_maildir_content(os.path.abspath(path))
    return os.path.normpath(os.path.join(path, os.pardir)) if is_content else path


def _is_account(path: str) -> bool:
    """Tell a whole tree, such as `spam-corpus`, by its having an inbox or Junk of its own."""
    with suppress(OSError):
        return any(places.of_folder(name) in (Role.INBOX, Role.JUNK) for name in os.listdir(path))
    return False
