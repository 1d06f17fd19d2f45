"""The label that a message's place and marks stand for. In doubt there is none.

A label that was not learned costs little, and a wrong one costs much. These rules are the same
for folders on disk and for IMAP accounts.
"""

import math
from collections.abc import Sequence
from enum import StrEnum

from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.mailboxes.marks import Marks, was_delivered
from spamfilter.mailboxes.places import Role

SAMPLE_MESSAGES = 40
"""So many of a folder's messages are classified to tell whether it is full of spam."""
STAND_IN_MESSAGES = 200
"""The messages of each class that teach a temporary model while the user's is untrained."""
FEWEST_SPAM = 3
"""The fewest spam verdicts that hold a folder back. One or two may be the model's mistakes."""
_SLACK_SECONDS = 86_400
"""A rescued message may be this much older than all that is left in Junk."""
_FEW_RESCUES = 3
"""This many spam verdicts outside Junk count as rescues, even if Junk was just emptied."""


class Skip(StrEnum):
    """Why a message gets no label."""

    DISCARDED = "discarded"
    JUNK_UNDER_HAM = "junk_under_ham"
    OWN_VERDICT = "own_verdict"
    """In Junk, with our spam verdict. Learning it would entrench our mistakes."""
    CALLED_SPAM = "called_spam"
    """Outside Junk, with our spam verdict and no sign of a rescue."""
    ALLOWED = "allowed"
    """Called ham by an allow list, which says nothing about this message itself."""
    UNREAD = "unread"
    KEYWORD = "keyword"
    """A junk or not-junk keyword contradicts its folder."""
    DOUBTFUL_FOLDER = "doubtful_folder"
    HELD_BACK = "held_back"
    """In a folder of unknown purpose that is full of spam."""
    NOT_MAIL = "not_mail"
    """A calendar entry or the like, which Exchange serves over IMAP."""
    BEFORE_RESTORE = "before_restore"
    """In an account's Junk since before the model was restored, so who put it there is unknown."""


def as_given(role: Role, marks: Marks, label: Label) -> Label | Skip:
    """Label a message at or below a place that the user named as ham or spam."""
    if role is Role.DISCARDED or marks.is_discarded:
        return Skip.DISCARDED
    if label is Label.HAM and not role.is_kept:
        return Skip.JUNK_UNDER_HAM if role is Role.JUNK else Skip.DOUBTFUL_FOLDER
    return label


def as_inferred(
    role: Role,
    marks: Marks,
    *,
    has_read_marks: bool,
    is_spam_filed: bool,
    is_spam_left: bool = False,
) -> Label | Skip:
    """Label a message by its folder's role, as `role_of_message` gives it, and its marks.

    `has_read_marks`: some message of this mailbox is marked as read, so the lack of that mark means
    unread.

    `is_spam_filed`: delivery puts mail with our spam verdict in Junk, so only a person can have put
    it elsewhere.

    `is_spam_left`: delivery leaves such mail in the inbox, so only a person can have put it in
    Junk. If delivery's behaviour is unknown, this and `is_spam_filed` are both false.
    """
    if role is Role.DISCARDED or marks.is_discarded:
        return Skip.DISCARDED
    if role is Role.DOUBTFUL:
        return Skip.DOUBTFUL_FOLDER
    is_confirmed = is_spam_left and marks.seen and not marks.is_ruled
    if role is Role.JUNK and marks.verdict is Verdict.SPAM and not is_confirmed:
        return Skip.OWN_VERDICT
    # A keyword may be a client's guess, so it can stop a lesson but never make one.
    if marks.junk is not None and marks.junk != (role is Role.JUNK):
        return Skip.KEYWORD
    if role is Role.JUNK:
        return Label.SPAM
    if marks.verdict is Verdict.SPAM:
        return Label.HAM if is_spam_filed and marks.seen else Skip.CALLED_SPAM
    if marks.is_ruled:
        return Skip.ALLOWED
    # Filing an old message shows that someone looked. But delivery rules file mail too, and for
    # one that we judged on its way in, nothing speaks but our own verdict.
    needs_reading = marks.verdict or (has_read_marks and (role is Role.INBOX or marks.is_new))
    if needs_reading and marks.seen is False and role is not Role.SENT:
        return Skip.UNREAD
    return Label.HAM


def role_of_message(role: Role, raw: bytes) -> Role:
    """Return a message's role: its folder's, except that mail delivered to Sent is inbox mail.

    Anyone can have mail delivered to Sent, as by writing to `user+Sent@`.
    """
    return Role.INBOX if role is Role.SENT and was_delivered(raw) else role


def is_worth_reviewing(role: Role, raw: bytes) -> bool:
    """Tell whether to ask the user about a message: not if they discarded it, or wrote it."""
    return role_of_message(role, raw) not in (Role.DISCARDED, Role.SENT)


def filing_since(filed: Sequence[float], strays: Sequence[float]) -> float:
    """Return the time from which mail that we call spam goes to Junk, or infinity if it does not.

    The arguments are the arrival times of such mail in Junk, and of that in the kept folders.
    """
    since = min(filed, default=math.inf) - _SLACK_SECONDS
    # Where most of it lies elsewhere, nothing files it, and the rest was moved by hand.
    is_filed = sum(time >= since for time in strays) <= max(len(filed), _FEW_RESCUES)
    return since if is_filed else math.inf


def is_full_of_spam(verdicts: Sequence[Verdict]) -> bool:
    """Tell from a sample whether to hold back a folder of `Role.OTHER`.

    A small model is unsure of most spam, so a fifth is enough unless it finds more ham.
    """
    spam, ham = verdicts.count(Verdict.SPAM), verdicts.count(Verdict.HAM)
    return spam >= max(FEWEST_SPAM, len(verdicts) / 5, ham)
