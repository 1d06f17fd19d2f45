"""`spamfilter imap watch`: run a watcher, and print a line for each verdict and lesson."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from spamfilter.api import Outcome
from spamfilter.bayes.classifier import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Result
from spamfilter.cli.commands.imap.session import open_account, persist, warn_unreadable
from spamfilter.cli.settings.remote import INTERVAL, JUNK
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.diagnostics import printable, warn
from spamfilter.errors import ModelUnavailableError
from spamfilter.imap.decisions import Place
from spamfilter.imap.folders import Folder, Layout
from spamfilter.imap.scan import Message, describe
from spamfilter.imap.server import Server
from spamfilter.imap.watching import Watcher
from spamfilter.mail.message import parse

SUBJECT_CHARACTERS = 80


class _Report:
    def __init__(self, *, dry_run: bool, as_json: bool) -> None:
        self._dry_run = dry_run
        self._as_json = as_json
        self._has_warned = False

    def judged(self, message: Message, result: Result, moved_to: Folder | None) -> None:
        action = f"{result.verdict:<6} {result.probability:.3f}"
        if moved_to:
            action += f"  {'would move' if self._dry_run else 'moved'} to {moved_to.name}"
        self._print(
            message,
            action,
            event="moved" if moved_to else "kept",
            verdict=result.verdict,
            probability=result.probability,
            log_odds=result.log_odds,
        )

    def sheltered(self, message: Message) -> None:
        self._print(message, "not judged, as it may have come from Junk", event="sheltered")

    def learned(self, message: Message, outcome: Outcome) -> None:
        if outcome is not Outcome.OUTRANKED:
            label, inferred = message.step.label, message.step.inferred
            verb = "would learn" if self._dry_run else "learned"
            action = f"{verb} as {label}, {'found in Junk' if inferred else 'moved by you'}"
            self._print(message, action, event="learned", label=label, inferred=inferred)

    def untrained(self) -> None:
        if not self._has_warned:
            warn(
                f"no mail is moved until the model has learned {TRUSTED_MESSAGES} ham and "
                f"{TRUSTED_MESSAGES} spam of your own; run 'spamfilter imap train'"
            )
        self._has_warned = True

    def unreadable(self, places: Sequence[Place]) -> None:
        warn_unreadable(places)

    def _print(self, message: Message, action: str, **facts: object) -> None:
        source = describe(message.seen.place)
        subject = parse(message.raw).subject()[:SUBJECT_CHARACTERS]
        facts |= {"source": source, "subject": subject, "dry_run": self._dry_run}
        line = json.dumps(facts) if self._as_json else printable(f"{action}  {source}  {subject}")
        print(line, flush=True)


def run(
    url: str, skip: Sequence[str], settings: Settings, *, once: bool, dry_run: bool, as_json: bool
) -> int:
    """Watch until stopped, or look once, and return the exit code."""
    report = _Report(dry_run=dry_run, as_json=as_json)
    with (
        open_account(url, settings, dry_run=dry_run) as (access, model, journal),
        journal.sole_watcher(),
    ):
        layout = partial(Layout, junk=settings[JUNK], skip=skip)

        def watch(server: Server) -> None:
            watcher = Watcher(server, model, journal, report, layout, settings[INTERVAL])
            while True:
                with suppress(ModelUnavailableError):  # this host's copy can still judge
                    model.sync()
                watcher.look()
                if once:
                    return
                watcher.wait()

        persist(access, watch, for_ever=not once)
    return os.EX_OK
