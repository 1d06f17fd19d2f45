"""`spamfilter imap train`: learn an account's folders, and account for every message."""

# ruff: noqa: PLC0415 - the help loads this file too, and needs no IMAP library

from __future__ import annotations

import os
import shlex
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from spamfilter.api import Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.cli.opening import job_count
from spamfilter.cli.options import ACCOUNT, DRY_RUN, JSON, SKIP, Option, command
from spamfilter.cli.settings import CONNECTING, JOBS, JUNK, LOCATING, Settings
from spamfilter.cli.tally import UNREADABLE, Tally
from spamfilter.cli.terminal import Advance, progress, report, warn
from spamfilter.mailboxes.rules import Skip

if TYPE_CHECKING:
    from spamfilter.imap.client import Client
    from spamfilter.imap.errors import RefusedError
    from spamfilter.imap.folders import LabelledFolder
    from spamfilter.imap.scan import Batch


@command(
    ACCOUNT,
    Option("spam", "--spam", "A folder of spam; may repeat.", "FOLDER", repeats=True),
    Option("ham", "--ham", "A folder of legitimate mail; may repeat.", "FOLDER", repeats=True),
    SKIP,
    Option("rescan", "--rescan", "Fetch all mail again, not only what is new."),
    DRY_RUN,
    JSON,
    settings=(*CONNECTING, *LOCATING, JOBS),
)
def run(
    *,
    url: str,
    spam: list[str],
    ham: list[str],
    skip: list[str],
    rescan: bool,
    dry_run: bool,
    as_json: bool,
    settings: Settings,
) -> int:
    """Learn from an account's folders.

    Junk is spam and the rest is ham, but Trash, Drafts, unread mail in the inbox and whatever is in
    doubt are skipped. With --spam or --ham, only those folders are read. Changes nothing on the
    server, and carries on where the last run ended.

    \b
    Example:
      spamfilter imap train imaps://me@example.org@mail.example.org
      spamfilter imap train imaps://me@mail.example.org --spam Junk --ham Archive
    """
    from spamfilter.cli.accounts import open_account, with_retries
    from spamfilter.imap.folders import Layout
    from spamfilter.imap.training import Trainer

    summary = _Summary()
    with open_account(url, settings, dry_run=dry_run) as (access, model, journal):
        trainer = Trainer(model, journal, summary, jobs=job_count(settings), rescan=rescan)

        def train(client: Client) -> None:
            layout = Layout(client.folders(), settings[JUNK], skip)
            choices = layout.given(spam, ham) if spam or ham else layout.inferred()
            with closing(summary):
                trainer.run(client, layout, choices)

        with_retries(access, train)
        status = model.status()
    unread = summary.tally.outcomes[Skip.UNREAD]
    summary.tally.show(status, dry_run=dry_run, as_json=as_json, unread=unread)
    return summary.exit_code


class _Summary:
    """Counts what the trainer reports, and shows its progress."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.exit_code = os.EX_OK
        self._planned = 0
        self._bar = ExitStack()
        self._advance: Advance | None = None

    def planned(self, choice: LabelledFolder, messages: int) -> None:
        row = (choice.folder.name, choice.label or "skipped")
        if choice.label:
            self._planned += messages
            self.tally.folders[row] += 0
        elif row not in self.tally.folders:
            self.tally.folders[row] = messages
            self.tally.outcomes[choice.why_skipped] += messages

    def held_back(self, choice: LabelledFolder, messages: int) -> None:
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

    def fetched(self, choice: LabelledFolder, batch: Batch) -> None:
        count = len(batch.messages) + len(batch.unreadable)
        self.tally.folders[choice.folder.name, choice.label or ""] += count
        self.tally.outcomes.update(m.decision.skip for m in batch.messages if m.decision.skip)
        if batch.unreadable:
            from spamfilter.cli.accounts import warn_unreadable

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
