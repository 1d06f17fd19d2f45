"""`spamfilter imap train`: learn an account's folders, and account for every message."""

import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from spamfilter.api import Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.cli.commands.imap.session import open_account, persist, warn_unreadable
from spamfilter.cli.session import job_count
from spamfilter.cli.settings.remote import JUNK
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.diagnostics import report, warn
from spamfilter.cli.terminal.progress import Advance, progress
from spamfilter.cli.terminal.tally import UNREADABLE, Tally
from spamfilter.imap.errors import RefusedError
from spamfilter.imap.folders import Choice, Layout
from spamfilter.imap.scan import Batch
from spamfilter.imap.server import Server
from spamfilter.imap.training import Trainer
from spamfilter.mailboxes.rules import Skip


class Folders(NamedTuple):
    """The names that the user gave."""

    spam: Sequence[str]
    ham: Sequence[str]
    skip: Sequence[str]


class _Report:
    def __init__(self) -> None:
        self.tally = Tally()
        self.exit_code = os.EX_OK
        self._planned = 0
        self._bar = ExitStack()
        self._advance: Advance | None = None

    def planned(self, choice: Choice, messages: int) -> None:
        row = (choice.folder.name, choice.label or "skipped")
        if choice.label:
            self._planned += messages
            self.tally.folders[row] += 0
        elif row not in self.tally.folders:
            self.tally.folders[row] = messages
            self.tally.outcomes[choice.why_skipped] += messages

    def held_back(self, choice: Choice, messages: int) -> None:
        name = choice.folder.name
        if not self.tally.folders[name, Label.HAM]:
            del self.tally.folders[name, Label.HAM]
        if (row := (name, "skipped")) not in self.tally.folders:
            warn(
                f"holding back {name}, whose latest messages look like spam; "
                f"check it, and name it with --spam or --ham {shlex.quote(name)}"
            )
            self.tally.folders[row] = messages
            self.tally.outcomes[Skip.HELD_BACK] += messages
        if self._advance:
            self._advance(messages)

    def fetched(self, choice: Choice, batch: Batch) -> None:
        count = len(batch.messages) + len(batch.unreadable)
        self.tally.folders[choice.folder.name, choice.label or ""] += count
        self.tally.outcomes.update(m.step.skip for m in batch.messages if m.step.skip)
        if batch.unreadable:
            warn_unreadable(batch.unreadable)
            self.tally.outcomes[UNREADABLE] += len(batch.unreadable)
            self.exit_code = os.EX_DATAERR
        if self._advance is None:
            self._advance = self._bar.enter_context(progress("Learning", lambda: self._planned))
        self._advance(count)

    def learned(self, tag: tuple[str, Label], outcome: Outcome) -> None:
        self.tally.record(tag, outcome)

    def refused(self, error: RefusedError) -> None:
        self.exit_code = report(error)

    def close(self) -> None:
        """Remove the bar. A new connection brings a new plan."""
        self._bar.close()
        self._advance, self._planned = None, 0


def run(
    url: str, folders: Folders, settings: Settings, *, rescan: bool, dry_run: bool, as_json: bool
) -> int:
    """Train, print the summary and return the exit code."""
    heard = _Report()
    with open_account(url, settings, dry_run=dry_run) as (access, model, journal):
        trainer = Trainer(model, journal, heard, jobs=job_count(settings), rescan=rescan)

        def train(server: Server) -> None:
            layout = Layout(server.folders(), settings[JUNK], folders.skip)
            is_given = folders.spam or folders.ham
            choices = layout.given(folders.spam, folders.ham) if is_given else layout.inferred()
            with closing(heard):
                trainer.run(server, layout, choices)

        persist(access, train)
        status = model.status()
    unread = heard.tally.outcomes[Skip.UNREAD]
    heard.tally.show(status, dry_run=dry_run, as_json=as_json, unread=unread)
    return heard.exit_code
