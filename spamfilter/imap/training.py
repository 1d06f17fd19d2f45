"""Learn an account's folders, from where the last run stopped."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol

from spamfilter.api import Filter, Lesson, Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.imap import survey
from spamfilter.imap.client import Client, OpenFolder
from spamfilter.imap.decisions import AccountUsage, Decision, Observation, in_training
from spamfilter.imap.errors import RefusedError, UnreachableError
from spamfilter.imap.folders import INBOX, LabelledFolder, Layout
from spamfilter.imap.journal import TRAIN, WATCH, Cursor, Journal
from spamfilter.imap.scan import Batch, FolderScan, describe
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.places import Role
from spamfilter.screening import Screen

CHECKPOINT_SECONDS = 2.0
"""The least time between commits, and so about as much as a killed run has to fetch again."""
_CHECKPOINT_COST = 0.1
"""The largest share of a run's time for commits. One can refit the model, so they grow rarer."""


class Report(Protocol):
    """The callbacks through which a training run reports its progress."""

    def planned(self, choice: LabelledFolder, messages: int) -> None:
        """Note a folder, with the number of messages to fetch from it or to skip."""

    def held_back(self, choice: LabelledFolder, messages: int) -> None:
        """Note that a planned folder is not learned after all, as it is full of spam."""

    def fetched(self, choice: LabelledFolder, batch: Batch) -> None:
        """Note a batch."""

    def learned(self, tag: tuple[str, Label], outcome: Outcome) -> None:
        """Note what a lesson did."""

    def refused(self, error: RefusedError) -> None:
        """Note a folder that cannot be read."""


class _Task(NamedTuple):
    choice: LabelledFolder
    scan: FolderScan
    uids: list[int]


class Trainer:
    """Teaches a model from an account. With `rescan`, it reads each folder from the start."""

    def __init__(
        self, model: Filter, journal: Journal, report: Report, *, jobs: int, rescan: bool
    ) -> None:
        self._model = model
        self._journal = journal
        self._report = report
        self._jobs = jobs
        self._rescan = rescan
        self._begun: set[str] = set()
        self._is_done = False
        self._failure: UnreachableError | RefusedError | None = None
        self._fetched_until = 0.0

    def run(self, client: Client, layout: Layout, choices: Sequence[LabelledFolder]) -> None:
        """Learn the folders. After a failure, a call with a new connection carries on."""
        with self._journal.turn():
            tasks, usage = self._plan(client, layout, choices)
            batches = self._batches(client, layout, tasks, usage)
            self._is_done, self._failure = False, None
            # Only within one call does a dry run know what it would have learned already.
            seconds = math.inf if self._journal.dry_run else CHECKPOINT_SECONDS
            while not self._is_done:
                self._model.learn_many(
                    self._lessons(batches, time.monotonic() + seconds),
                    self._report.learned,
                    jobs=self._jobs,
                    dry_run=self._journal.dry_run,
                )
                self._journal.commit()
                cost = time.monotonic() - self._fetched_until
                seconds = max(CHECKPOINT_SECONDS, cost / _CHECKPOINT_COST)
        if self._failure:
            raise self._failure

    def _plan(
        self, client: Client, layout: Layout, choices: Sequence[LabelledFolder]
    ) -> tuple[list[_Task], AccountUsage]:
        opened: dict[LabelledFolder, OpenFolder] = {}
        for choice in choices:
            try:
                opened[choice] = client.open(choice.folder.wire_name)
            except RefusedError as error:
                if choice.label:
                    self._report.refused(error)
        # Remembered, as the owner may delete all that they have read.
        inbox = self._journal.cursor(TRAIN, INBOX)
        has_read_marks = bool(inbox and inbox.has_read_marks) or survey.has_read_marks(
            client, (folder for choice, folder in opened.items() if choice.inferred)
        )
        tasks = []
        for choice, folder in opened.items():
            if choice.label is None:
                self._report.planned(choice, folder.messages)
                continue
            cursor = self._cursor(choice, folder.validity)._replace(has_read_marks=has_read_marks)
            scan = FolderScan(client, layout, self._journal, TRAIN, folder, cursor)
            uids = scan.due() + client.uids(folder, cursor.next_uid, folder.next_uid)
            self._report.planned(choice, len(uids))
            tasks.append(_Task(choice, scan, uids))
        # An untrained model judges nothing, and needs all the mail that it can get.
        is_trained = self._model.status().is_trained
        is_watched = is_trained and self._journal.cursor(WATCH, INBOX) is not None
        return tasks, AccountUsage(has_read_marks, is_watched=is_watched)

    def _cursor(self, choice: LabelledFolder, validity: int) -> Cursor:
        name = choice.folder.wire_name
        taught = f"{'inferred' if choice.inferred else 'given'} {choice.label}"
        if choice.role is Role.SENT:
            taught += ", sent"  # so a folder that was read as plain ham is read again
        cursor = self._journal.cursor(TRAIN, name)
        starts_over = self._rescan and name not in self._begun
        self._begun.add(name)
        if starts_over or cursor is None or (cursor.validity, cursor.taught) != (validity, taught):
            cursor = Cursor(validity, taught=taught)
            self._journal.set_cursor(TRAIN, name, cursor)
        return cursor

    def _batches(
        self, client: Client, layout: Layout, tasks: Sequence[_Task], usage: AccountUsage
    ) -> Iterator[Batch]:
        junk = [task.choice.folder for task in tasks if task.choice.role is Role.JUNK]
        # What `watch` moves shows no filing at delivery, and the journal knows the rescues there.
        filing = survey.JunkFiling(client, [] if usage.is_watched else junk)

        def decide(choice: LabelledFolder, seen: Observation) -> Decision:
            known = usage._replace(is_spam_filed=filing.would_have_filed(seen))
            return in_training(seen, choice, known, is_rescan=self._rescan)

        # What a first run has fetched so far, for the screen to learn from.
        kept: dict[str, list[Lesson]] = {label: [] for label in Label}
        with closing(Screen(self._model, chain.from_iterable(kept.values()))) as screen:
            for choice, scan, uids in tasks:
                if uids and self._holds_back(client, screen, choice, len(uids)):
                    layout.hold_back(choice.folder)
                    continue
                for batch in scan.batches(uids, partial(decide, choice)):
                    self._report.fetched(choice, batch)
                    for _, lesson in batch.lessons():
                        if len(same := kept[lesson.label]) < rules.STAND_IN_MESSAGES:
                            same.append(lesson._replace(raw=lesson.raw[: survey.SAMPLE_BYTES]))
                    yield batch

    def _holds_back(
        self, client: Client, screen: Screen, choice: LabelledFolder, messages: int
    ) -> bool:
        if not choice.inferred or choice.role is not Role.OTHER:
            return False
        try:
            verdicts = screen.verdicts(survey.sample_of(client, choice.folder))
            if is_full := rules.is_full_of_spam(verdicts):
                self._report.held_back(choice, messages)
        except RefusedError as error:
            self._report.refused(error)
            return True
        return is_full

    def _lessons(
        self, batches: Iterator[Batch], deadline: float
    ) -> Iterator[tuple[tuple[str, Label], Lesson]]:
        """Yield the lessons of whole batches until the deadline, or until the connection fails."""
        try:
            for batch in batches:
                for message, lesson in batch.lessons():
                    yield (describe(message.seen.place), Label(lesson.label)), lesson
                if time.monotonic() > deadline:
                    break
            else:
                self._is_done = True
        except (UnreachableError, RefusedError) as error:
            self._is_done, self._failure = True, error
        self._fetched_until = time.monotonic()
