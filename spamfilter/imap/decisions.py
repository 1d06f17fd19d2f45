"""Decide what to do about a message, from where it is now and where it was before.

IMAP does not report moves, and we never mark mail. So the journal keeps a `Record` of where each
delivery was last seen. The user has moved a message if it turns up in Junk and we did not put it
there, or if it turns up elsewhere and is gone from Junk, which we call a rescue. Callers must
therefore read Junk first. Where no move is known, `mailboxes.rules` says what a message's folder
and marks mean.
"""

import hashlib
import math
from enum import StrEnum
from typing import NamedTuple

from spamfilter.api import Outcome
from spamfilter.bayes.verdict import Label, Result, Verdict
from spamfilter.imap.folders import INBOX, LabelledFolder
from spamfilter.mail import header
from spamfilter.mail.identity import identify
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.marks import Marks
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.rules import Skip

NEW_MAIL_SECONDS = 14 * 86_400
"""Older mail is never moved: many servers empty Junk of whatever is 30 days old."""
SLOW_MOVE_SECONDS = 3_600
"""How long a client may take between copying a message out of Junk and deleting it there."""
UNTIL_MARKED = math.inf
"""The `recheck_seconds` of a message that needs no second look until its marks change."""

_SKIPS_BY_MARKS = (Skip.UNREAD, Skip.CALLED_SPAM, Skip.KEYWORD)
_TRACE_FIELDS = header.fields_named(("received", "delivered-to"))


class DeliveryKey(NamedTuple):
    """Identifies one delivery of a message, by its content and a hash of its trace fields.

    A move keeps the key. The same text that is sent again gets another.
    """

    identity: bytes
    trace: bytes


def key_of(raw: bytes) -> DeliveryKey:
    """Return the key of a message's delivery."""
    trace = b"".join(value for _, value in _TRACE_FIELDS.findall(header.split(raw)[0]))
    return DeliveryKey(identify(raw), hashlib.sha256(b"".join(trace.split())).digest()[:8])


class Location(NamedTuple):
    """Identifies one copy of a message on the server, for ever (RFC 3501 section 2.3.1.1)."""

    folder: str
    validity: int
    uid: int


class State(StrEnum):
    """Who put a message where it was last seen."""

    KEPT = "kept"
    """Outside Junk, through no verdict of ours."""
    WAITING = "waiting"
    """New in the inbox, before the model was trained well enough to judge it."""
    LEFT = "left"
    """We judged it, and left it in the inbox."""
    ALLOWED = "allowed"
    """We left it in the inbox because its sender is on an allow list."""
    RESCUED = "rescued"
    """The user took it out of Junk."""
    JUNK = "junk"
    """In Junk, through no verdict of ours."""
    MOVED = "moved"
    """We sent it to Junk, or were about to."""
    UNCLEAR = "unclear"
    """In Junk since before the model was imported, so a record of our move may have been lost."""


class Record(NamedTuple):
    """What is remembered of one delivery."""

    state: State
    in_junk: Location | None = None
    origin: Location | None = None
    """Where we are moving it from, until the move is known to be complete."""

    @property
    def last_place(self) -> Location | None:
        """The copy that would be gone after a rescue, or None for mail outside Junk."""
        return self.in_junk or self.origin


class Observation(NamedTuple):
    """A message on the server, and what is known about it."""

    place: Location
    record: Record | None = None
    has_left: bool = False
    """Whether the copy at the record's `last_place` is gone."""
    copies: frozenset[State] = frozenset()
    """The states of the same message's other deliveries, to any account."""
    role: Role = Role.OTHER
    """The role of its folder, combined on Gmail with those of its labels."""
    marks: Marks = Marks()
    """Its flags, and the verdict in its header."""
    is_flagged: bool = False
    arrived_at: float = 0
    """When the server received it, in Unix time."""
    is_recent: bool = True
    predates_import: bool = False
    is_mail: bool = True
    """False for a calendar entry, a contact or the like."""

    @property
    def state(self) -> State | None:
        """The state in its record, or None for a message that we have never seen."""
        return self.record.state if self.record else None

    @property
    def last_place(self) -> Location | None:
        """The `last_place` of its record, if it has one."""
        return self.record.last_place if self.record else None


class Decision(NamedTuple):
    """What to do about an observed message."""

    record: Record | None = None
    """Replaces the old record, if given."""
    label: Label | None = None
    """What to learn it as."""
    inferred: bool = True
    skip: Skip | Outcome | None = None
    """Why it is not learned."""
    recheck_seconds: float = 0
    """For how long later passes should look at the message again."""
    judge: bool = False
    """Classify it, and record what `after_verdict` says."""


class AccountUsage(NamedTuple):
    """How the account is used, as far as one message needs to know."""

    has_read_marks: bool = True
    is_spam_filed: bool = False
    """This and `has_read_marks` are explained at `rules.as_inferred`."""
    is_watched: bool = False
    """Whether `imap watch` classifies the account's new mail."""


def in_training(
    seen: Observation, choice: LabelledFolder, usage: AccountUsage, *, is_rescan: bool
) -> Decision:
    """Decide what `imap train` does with a message in this folder."""
    if choice.label is Label.SPAM:
        decision = _in_junk(seen, is_given=not choice.inferred)
        if decision.skip is Skip.BEFORE_RESTORE and is_rescan and not choice.inferred:
            decision = Decision(
                Record(State.JUNK, seen.place), Label.SPAM
            )  # the user vouches for it
    elif choice.inferred:
        decision = (_out_of_junk(seen) if seen.role.is_kept else None) or _as_ham(seen, usage)
    elif seen.record and seen.record.in_junk == seen.place:
        decision = Decision(Record(State.KEPT), Label.HAM)  # the user corrects the folder's label
    else:
        decision = _out_of_junk(seen) or _as_ham(seen, usage, is_given=True)
    return decision._replace(inferred=decision.inferred and choice.inferred)


def watching_junk(seen: Observation, *, is_backlog: bool) -> Decision:
    """Decide for `watch` in Junk. What was there before it began is for `train` to learn."""
    decision = _in_junk(seen)
    is_new_lesson = not decision.inferred or (seen.state is None and not is_backlog)
    return decision if is_new_lesson and decision.label else Decision(decision.record)


def watching_archive(seen: Observation) -> Decision:
    """Decide for `watch` in the other folders, where only a rescue matters."""
    return (_out_of_junk(seen) if seen.role.is_kept else None) or Decision()


def watching_inbox(seen: Observation, *, is_trained: bool, may_be_rescued: bool) -> Decision:
    """Decide for `watch` in the inbox. Only unread mail that has just come is judged."""
    if not _is_unmoved(seen):
        if decision := _out_of_junk(seen):
            return decision
        if seen.state not in (None, State.WAITING):
            return Decision()
    is_handled = seen.marks.seen or seen.is_flagged
    if is_handled or not seen.is_recent or State.RESCUED in seen.copies:
        return Decision(Record(State.KEPT))
    if may_be_rescued and seen.state is None:
        return Decision(Record(State.LEFT))
    if not is_trained:
        return Decision(Record(State.WAITING), recheck_seconds=NEW_MAIL_SECONDS)
    return Decision(judge=True)


def after_verdict(seen: Observation, result: Result) -> Record:
    """Return the record of a judged message. It must be durable before any move begins."""
    if result.verdict is Verdict.SPAM:
        return Record(State.MOVED, origin=seen.place)
    return Record(State.ALLOWED if result.decided_by else State.LEFT)


def _in_junk(seen: Observation, *, is_given: bool = False) -> Decision:
    if seen.record and seen.state is State.MOVED:
        return Decision(seen.record._replace(in_junk=seen.place), skip=Skip.OWN_VERDICT)
    marks = seen.marks._replace(verdict=Verdict.SPAM) if State.MOVED in seen.copies else seen.marks
    if seen.state is State.JUNK:
        marks = marks._replace(verdict=None)  # it was found not to be our doing
    meaning = rules.as_inferred(Role.JUNK, marks, has_read_marks=True, is_spam_filed=True)
    # A mail client's rule may file blocked mail by its header, after we saw it in the inbox.
    is_untaught = seen.state is None or (marks.is_ruled and seen.state is not State.RESCUED)
    if is_untaught and meaning is Skip.OWN_VERDICT:
        return Decision(Record(State.MOVED, seen.place), skip=meaning)
    if seen.state is State.UNCLEAR or (
        seen.state in (None, State.WAITING) and seen.predates_import
    ):
        return Decision(Record(State.UNCLEAR, seen.place), skip=Skip.BEFORE_RESTORE)
    record = Record(State.JUNK, seen.place)
    if seen.state not in (None, State.JUNK):
        return Decision(record, Label.SPAM, inferred=False)
    if isinstance(meaning, Skip) and not is_given:
        return _skipped(meaning)._replace(record=record)
    return Decision(record, Label.SPAM)


def _out_of_junk(seen: Observation) -> Decision | None:
    """Decide on a message outside Junk, if it was last seen in Junk or on its way there."""
    here, there = seen.place, seen.last_place
    if seen.record is None or there is None:
        return None
    # A renamed folder keeps its numbers, and its mail has not been rescued.
    is_renamed = here.folder != INBOX and (here.validity, here.uid) == (there.validity, there.uid)
    if seen.has_left and not (is_renamed or here == seen.record.origin or _is_unmoved(seen)):
        return Decision(Record(State.RESCUED), Label.HAM, inferred=False)
    why = Skip.OWN_VERDICT if seen.state is State.MOVED else Outcome.CONFLICT
    return Decision(skip=why, recheck_seconds=SLOW_MOVE_SECONDS)


def _is_unmoved(seen: Observation) -> bool:
    """Tell whether we were stopped before we could move this very copy."""
    if seen.record is None or seen.record.origin is None or seen.record.in_junk:
        return False
    origin, here = seen.record.origin, seen.place
    return origin == here or (origin.folder == here.folder and origin.validity != here.validity)


def _as_ham(seen: Observation, usage: AccountUsage, *, is_given: bool = False) -> Decision:
    if seen.state is State.RESCUED:
        return Decision(label=Label.HAM)
    states = {seen.state} if seen.state else seen.copies
    was_allowed = State.ALLOWED in states
    was_judged = was_allowed or State.LEFT in states
    will_be_judged = usage.is_watched and not seen.state and seen.role is Role.INBOX
    role, marks = seen.role, seen.marks
    if is_given:
        role, marks = Role.OTHER, Marks(seen=marks.seen)
    elif not seen.is_mail:
        return Decision(skip=Skip.NOT_MAIL)
    elif was_allowed:
        marks = marks._replace(is_ruled=True)
    if was_judged or (will_be_judged and seen.is_recent):
        # `watch` leaves no header, but its verdict is no more the user's than one that does.
        marks = marks._replace(verdict=marks.verdict or Verdict.HAM)
    meaning = rules.as_inferred(
        role, marks, has_read_marks=usage.has_read_marks, is_spam_filed=usage.is_spam_filed
    )
    if isinstance(meaning, Skip):
        return _skipped(meaning)
    if State.JUNK in seen.copies:
        return Decision(Record(State.KEPT), skip=Outcome.CONFLICT)
    return Decision(Record(State.KEPT), Label.HAM)


def _skipped(why: Skip) -> Decision:
    return Decision(skip=why, recheck_seconds=UNTIL_MARKED if why in _SKIPS_BY_MARKS else 0)
