"""Decide what label training gives a message, from how its path was named and where it lies."""

import os

from spamfilter.bayes.verdict import Label
from spamfilter.mailboxes import roles
from spamfilter.mailboxes.reader import STDIN, Mail, read
from spamfilter.mailboxes.roles import Role
from spamfilter.mailboxes.rules import Skip as Skip  # noqa: PLC0414


def role_of_path(path: str) -> Role:
    """Read the name of a path given without a label, such as `.Junk` or `.Junk/cur`."""
    parent, name = os.path.split(os.path.abspath(path))
    return roles.of_folder(os.path.basename(parent) if name in ("cur", "new", "mbox") else name)


def can_infer(path: str) -> bool:
    """Tell whether a path says what it holds. A guess of ham could teach spam wrong."""
    if path == STDIN:
        return False
    if not os.path.exists(path) or role_of_path(path) is not Role.KEPT:
        return True
    if os.path.isdir(path):
        # Junk/2023 is spam, but spam/Maildir may be anyone's inbox.
        parent = os.path.basename(os.path.dirname(os.path.normpath(path)))
        return roles.of_folder(parent) is Role.KEPT
    first = next(read(path)) if os.path.isfile(path) else None
    return isinstance(first, Mail) and roles.has_gmail_labels(first.raw)


def as_given(mail: Mail, label: Label) -> Label | Skip:
    """Label a message under `--ham` or `--spam`."""
    if mail.role is Role.DISCARDED:
        return Skip.DISCARDED
    return Skip.JUNK_UNDER_HAM if mail.role is Role.JUNK and label is Label.HAM else label


def as_inferred(mail: Mail, path_role: Role) -> Label | Skip:
    """Label a message by its folder."""
    role = roles.strongest((mail.role, path_role))
    if role is Role.DISCARDED:
        return Skip.DISCARDED
    if role is Role.JUNK:
        # Learning our own verdicts would entrench our mistakes.
        return Skip.OWN_VERDICT if roles.we_called_spam(mail.raw) else Label.SPAM
    return Label.HAM
