"""Learn an account's folders, from where the last run stopped."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

from spamfilter.api import Filter, Lesson, Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.imap.decisions import in_training
from spamfilter.imap.errors import RefusedError, UnreachableError
from spamfilter.imap.folders import INBOX, Choice
from spamfilter.imap.journal import TRAIN, WATCH, Cursor, Journal
from spamfilter.imap.scan import Batch, Scan, describe
from spamfilter.imap.server import Server

CHECKPOINT_SECONDS = 2.0
"""About as much fetching as a killed run has to repeat."""
_CHECKPOINT_COST = 0.1
"""A checkpoint can refit the model, so they grow rarer to stay within this share of the time."""


class Report(Protocol):
    """Hears what a run does."""

    def planned(self, choice: Choice, messages: int) -> None:
        """Note a folder, with the number of messages to fetch from it or to skip."""

    def fetched(self, choice: Choice, batch: Batch) -> None:
        """Note a batch."""

    def learned(self, tag: tuple[str, Label], outcome: Outcome) -> None:
        """Note what a lesson did."""

    def refused(self, error: RefusedError) -> None:
        """Note a folder that cannot be read."""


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

    def run(self, server: Server, choices: Sequence[Choice]) -> None:
        """Learn the folders. After a failure, a call with a new connection carries on."""
        with self._journal.turn():
            batches = self._batches(self._plan(server, choices))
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
        self, server: Server, choices: Sequence[Choice]
    ) -> list[tuple[Choice, Scan, list[int]]]:
        plan = []
        for choice in choices:
            try:
                folder = server.open(choice.folder.wire_name)
            except RefusedError as error:
                if choice.label:
                    self._report.refused(error)
                continue
            if choice.label is None:
                self._report.planned(choice, folder.messages)
                continue
            cursor = self._cursor(choice, folder.validity)
            scan = Scan(server, self._journal, TRAIN, folder, cursor)
            uids = scan.due() + server.uids(folder, cursor.next_uid, folder.next_uid)
            self._report.planned(choice, len(uids))
            plan.append((choice, scan, uids))
        return plan

    def _cursor(self, choice: Choice, validity: int) -> Cursor:
        name = choice.folder.wire_name
        taught = f"{'inferred' if choice.inferred else 'given'} {choice.label}"
        cursor = self._journal.cursor(TRAIN, name)
        starts_over = self._rescan and name not in self._begun
        self._begun.add(name)
        if starts_over or cursor is None or (cursor.validity, cursor.taught) != (validity, taught):
            cursor = Cursor(validity, taught=taught)
            self._journal.set_cursor(TRAIN, name, cursor)
        return cursor

    def _batches(self, plan: Sequence[tuple[Choice, Scan, list[int]]]) -> Iterator[Batch]:
        # An untrained model judges nothing, and needs all the mail that it can get.
        is_trained = self._model.status().is_trained
        is_watched = is_trained and self._journal.cursor(WATCH, INBOX) is not None
        for choice, scan, uids in plan:
            decide = partial(in_training, choice=choice, is_watched=is_watched)
            for batch in scan.batches(uids, decide):
                self._report.fetched(choice, batch)
                yield batch

    def _lessons(
        self, batches: Iterator[Batch], deadline: float
    ) -> Iterator[tuple[tuple[str, Label], Lesson]]:
        """Yield whole batches up to the next checkpoint. A failure only brings that forward."""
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
