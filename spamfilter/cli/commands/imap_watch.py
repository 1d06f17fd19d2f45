"""`spamfilter imap watch`: run a watcher, and print a line for each verdict and lesson."""

# ruff: noqa: PLC0415 - the help loads this file too, and needs no IMAP library

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from spamfilter.api import Outcome
from spamfilter.bayes.tuning import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Result
from spamfilter.cli.options import ACCOUNT, JSON, SKIP, Option, command
from spamfilter.cli.settings import INTERVAL, JUNK, REMOTE, SCORING, Settings
from spamfilter.cli.terminal import printable, warn
from spamfilter.errors import ModelUnavailableError
from spamfilter.mail.message import parse

if TYPE_CHECKING:
    from spamfilter.imap.client import Client
    from spamfilter.imap.decisions import Location
    from spamfilter.imap.folders import Folder
    from spamfilter.imap.scan import Message

SUBJECT_CHARACTERS = 80


@command(
    ACCOUNT,
    Option("once", "--once", "Look once and exit, as for cron."),
    SKIP,
    Option("dry_run", "--dry-run", "Show what it would move and learn."),
    JSON,
    settings=(*REMOTE, *SCORING),
)
def run(
    *, url: str, once: bool, skip: list[str], dry_run: bool, as_json: bool, settings: Settings
) -> int:
    """Move new spam to Junk, and learn from your moves.

    Moves only unread mail, and none until your own training is enough. Prints a line for each
    verdict and lesson. Exits 75 if another process watches the account.

    \b
    Example:
      spamfilter imap watch imaps://me@mail.example.org --imap-password-command 'pass mail'
    """
    from spamfilter.cli.accounts import open_account, with_retries
    from spamfilter.imap.folders import Layout
    from spamfilter.imap.watching import Watcher

    report = _Printer(dry_run=dry_run, as_json=as_json)
    with (
        open_account(url, settings, dry_run=dry_run) as (access, model, journal),
        journal.sole_watcher(),
    ):
        layout = partial(Layout, junk=settings[JUNK], skip=skip)

        def watch(client: Client) -> None:
            watcher = Watcher(client, model, journal, report, layout, settings[INTERVAL])
            while True:
                with suppress(ModelUnavailableError):  # this host's copy can still judge
                    model.sync()
                watcher.look()
                if once:
                    return
                watcher.wait()

        with_retries(access, watch, for_ever=not once)
    return os.EX_OK


class _Printer:
    """Prints a line for each event that the watcher reports."""

    def __init__(self, *, dry_run: bool, as_json: bool) -> None:
        self._dry_run = dry_run
        self._as_json = as_json
        self._has_warned = False

    def judged(self, message: Message, result: Result, moved_to: Folder | None) -> None:
        action = f"{result.verdict:<6} {result.probability:.3f}"
        if result.decided_by:
            action += f"  {result.decided_by}"
        if moved_to:
            action += f"  {'would move' if self._dry_run else 'moved'} to {moved_to.name}"
        self._print(
            message,
            action,
            event="moved" if moved_to else "kept",
            verdict=result.verdict,
            probability=result.probability,
            log_odds=result.log_odds,
            **({"decided_by": result.decided_by} if result.decided_by else {}),
        )

    def sheltered(self, message: Message) -> None:
        self._print(message, "not judged, as it may have come from Junk", event="sheltered")

    def learned(self, message: Message, outcome: Outcome) -> None:
        if outcome not in (Outcome.OUTRANKED, Outcome.GTUBE):
            label, inferred = message.decision.label, message.decision.inferred
            verb = "would learn" if self._dry_run else "learned"
            action = f"{verb} as {label}, {'found in Junk' if inferred else 'moved by you'}"
            self._print(message, action, event="learned", label=label, inferred=inferred)

    def untrained(self) -> None:
        if not self._has_warned:
            warn(
                f"no mail is moved until the model has learned {TRUSTED_MESSAGES} ham and "
                f"{TRUSTED_MESSAGES} spam of your own, unless it is blocked; "
                "run 'spamfilter imap train'"
            )
        self._has_warned = True

    def unreadable(self, places: Sequence[Location]) -> None:
        from spamfilter.cli.accounts import warn_unreadable

        warn_unreadable(places)

    def _print(self, message: Message, action: str, **facts: object) -> None:
        from spamfilter.imap.scan import describe

        source = describe(message.seen.place)
        subject = parse(message.raw).subject()[:SUBJECT_CHARACTERS]
        facts |= {"source": source, "subject": subject, "dry_run": self._dry_run}
        line = json.dumps(facts) if self._as_json else printable(f"{action}  {source}  {subject}")
        print(line, flush=True)
