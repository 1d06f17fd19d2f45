"""Watch an account: move new spam to Junk, and learn from the user's moves.

A move is recorded before it begins, so that we never take it for the user's. It is complete when
we have read the message back from Junk and the original is gone; any later pass sees to that.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import date, timedelta
from functools import cache
from itertools import pairwise
from typing import Protocol

from spamfilter.api import Filter, Outcome
from spamfilter.bayes.verdict import Label, Result, Verdict
from spamfilter.imap import decisions, survey
from spamfilter.imap.client import Client
from spamfilter.imap.decisions import Decision, Location, Observation, Record, State
from spamfilter.imap.errors import RefusedError
from spamfilter.imap.folders import INBOX, Folder, LabelledFolder, Layout
from spamfilter.imap.journal import TRAIN, WATCH, Cursor, Journal
from spamfilter.imap.scan import Batch, FolderScan, Message
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.places import Role
from spamfilter.screening import Screen

SKIPPED_UIDS = 1_000
"""A gap of this many UIDs was skipped by the server, and is not mail that came and went."""


class Report(Protocol):
    """The callbacks through which a watcher reports what it does."""

    def judged(self, message: Message, result: Result, moved_to: Folder | None) -> None:
        """Note a verdict."""

    def sheltered(self, message: Message) -> None:
        """Note new mail that is left unjudged, as the user may have rescued it."""

    def learned(self, message: Message, outcome: Outcome) -> None:
        """Note what a lesson did."""

    def untrained(self) -> None:
        """Note that the model may not move mail yet."""

    def unreadable(self, places: Sequence[Location]) -> None:
        """Note the messages of a batch that cannot be fetched."""


class Watcher:
    """Watches an account over one connection. What must outlive that is kept in the journal."""

    def __init__(
        self,
        client: Client,
        model: Filter,
        journal: Journal,
        report: Report,
        layout: Callable[[Sequence[Folder]], Layout],
        interval_seconds: float,
    ) -> None:
        self._client = client
        self._model = model
        self._journal = journal
        self._report = report
        self._lay_out = layout
        self._interval_seconds = interval_seconds
        self._archives_due = 0.0
        self._list_folders()

    def look(self) -> None:
        """Process the changes in Junk and the inbox, and in the other folders if they are due."""
        with self._journal.turn():
            self._protect_unseen_rescues()
            for folder in self._junk_folders:
                self._read_junk(folder)
            self._complete_moves()
            self._read_inbox()
            if time.monotonic() >= self._archives_due:
                for choice in self._archives:
                    with suppress(RefusedError):  # deleted just now, or not ours to read
                        self._read_archive(choice)
                self._archives_due = time.monotonic() + self._interval_seconds

    def wait(self) -> None:
        """Return when there may be something to do."""
        for name in (self._junk.wire_name, INBOX):
            scan = self._scan(name)
            if scan.folder.next_uid > scan.cursor.next_uid:
                return
        self._client.wait(max(self._archives_due - time.monotonic(), 0))
        if time.monotonic() >= self._archives_due:
            self._list_folders()

    def _list_folders(self) -> None:
        self._layout = layout = self._lay_out(self._client.folders())
        choices = [choice for choice in layout.inferred() if choice.folder.wire_name != INBOX]
        self._junk = layout.junk()
        self._junk_folders = [choice.folder for choice in choices if choice.label is Label.SPAM]
        self._archives = [choice for choice in choices if choice.label is Label.HAM]

    def _protect_unseen_rescues(self) -> None:
        """Leave the inbox's new mail alone if some mail has passed through Junk unseen.

        The user may have rescued that mail, and any of the new messages could be it.
        """
        junk = self._scan(self._junk.wire_name)
        first, end = max(junk.cursor.next_uid, junk.cursor.backlog_end), junk.folder.next_uid
        present = [first - 1, *self._client.uids(junk.folder, first, end), end]
        if any(0 < above - below - 1 < SKIPPED_UIDS for below, above in pairwise(present)):
            inbox = self._scan(INBOX)
            cursor = inbox.cursor._replace(sheltered_end=inbox.folder.next_uid)
            self._journal.set_cursor(WATCH, INBOX, cursor)

    def _read_junk(self, folder: Folder) -> None:
        scan = self._scan(folder.wire_name)
        uids = self._client.uids(scan.folder, scan.cursor.next_uid, scan.folder.next_uid)

        def decide(seen: Observation) -> Decision:
            is_backlog = seen.place.uid < scan.cursor.backlog_end
            return decisions.watching_junk(seen, is_backlog=is_backlog)

        self._learn(scan, scan.due() + uids, decide)

    def _read_archive(self, choice: LabelledFolder) -> None:
        scan = self._scan(choice.folder.wire_name)

        @cache
        def is_held_back() -> bool:
            sample = survey.sample_of(self._client, choice.folder)
            with closing(Screen(self._model, lessons=())) as screen:
                return rules.is_full_of_spam(screen.verdicts(sample))

        def decide(seen: Observation) -> Decision:
            decision = decisions.watching_archive(seen)
            if decision.label and choice.role is Role.OTHER and is_held_back():
                self._layout.hold_back(choice.folder)
                return Decision()
            return decision

        self._learn(scan, scan.due() + self._new_uids(scan), decide)

    def _read_inbox(self) -> None:
        scan = self._scan(INBOX)
        is_trained = self._model.status().is_trained
        if not is_trained:
            self._report.untrained()

        def decide(seen: Observation) -> Decision:
            sheltered = seen.place.uid < scan.cursor.sheltered_end
            return decisions.watching_inbox(seen, is_trained=is_trained, may_be_rescued=sheltered)

        def judge(batch: Batch) -> None:
            for message in batch.messages:
                if message.decision.record == Record(State.LEFT):
                    self._report.sheltered(message)
            self._judge(scan, batch.messages)

        self._learn(scan, (scan.due() if is_trained else []) + self._new_uids(scan), decide, judge)

    def _judge(self, scan: FolderScan, messages: Sequence[Message]) -> None:
        # A rule's verdict need not wait for the model to be trained.
        asked = [
            m for m in messages if m.decision.judge or m.decision.record == Record(State.WAITING)
        ]
        results = self._model.classify_many((message, message.raw) for message in asked)
        judged = [(m, result) for m, result in results if m.decision.judge or result.decided_by]
        for message, result in judged:
            record = decisions.after_verdict(message.seen, result)
            self._journal.remember(message.key, record)
        self._journal.commit()
        # Of two exact copies only one is moved: the journal can follow no more.
        spam = {m.key: m.seen.place.uid for m, result in judged if result.verdict is Verdict.SPAM}
        if spam and not self._journal.dry_run:
            self._client.move(scan.folder, list(spam.values()), self._junk)
        for message, result in judged:
            is_moved = spam.get(message.key) == message.seen.place.uid
            self._report.judged(message, result, self._junk if is_moved else None)
        if spam:
            self._read_junk(self._junk)
            self._complete_moves()

    def _complete_moves(self) -> None:
        moves = {
            key: (record.origin, record.in_junk)
            for key, record in self._journal.open_moves().items()
            if record.origin and record.in_junk
        }
        if not moves or self._journal.dry_run:
            return
        gone = self._client.gone([copy for _, copy in moves.values()])
        inbox = self._client.open(INBOX)
        uids = [
            origin.uid
            for origin, copy in moves.values()
            if copy not in gone and origin.validity == inbox.validity
        ]
        self._client.remove(inbox, uids)
        for key, (_, copy) in moves.items():
            self._journal.remember(key, Record(State.MOVED, copy))
        self._journal.commit()

    def _learn(
        self,
        scan: FolderScan,
        uids: Sequence[int],
        decide: Callable[[Observation], Decision],
        then: Callable[[Batch], None] = lambda _batch: None,
    ) -> None:
        """Learn each batch's lessons and commit. The cursor passes it only after `then`."""
        for batch in scan.batches(uids, decide):
            self._report.unreadable(batch.unreadable)
            if lessons := batch.lessons():
                self._model.learn_many(lessons, self._report.learned, dry_run=self._journal.dry_run)
            self._journal.commit()
            then(batch)
        self._journal.commit()

    def _scan(self, name: str) -> FolderScan:
        folder = self._client.open(name)
        cursor = self._journal.cursor(WATCH, name)
        if cursor is None or cursor.validity != folder.validity:
            trained = self._journal.cursor(TRAIN, name)
            # A first look starts where training ended, but for the unread mail that it left.
            if trained and trained.validity == folder.validity:
                start = 1 if name == INBOX else trained.next_uid
                cursor = Cursor(folder.validity, start, backlog_end=trained.next_uid)
            else:
                cursor = Cursor(folder.validity, backlog_end=folder.next_uid)
            self._journal.set_cursor(WATCH, name, cursor)
        return FolderScan(self._client, self._layout, self._journal, WATCH, folder, cursor)

    def _new_uids(self, scan: FolderScan) -> list[int]:
        """List what came since the last look, and only the recent part of a backlog."""
        folder, cursor = scan.folder, scan.cursor
        since = date.today() - timedelta(days=1, seconds=decisions.NEW_MAIL_SECONDS)
        return [
            *self._client.uids(folder, cursor.next_uid, cursor.backlog_end, "SINCE", since),
            *self._client.uids(folder, max(cursor.next_uid, cursor.backlog_end), folder.next_uid),
        ]
