"""`spamfilter review`: ask about the most instructive messages, and learn each answer."""

# ruff: noqa: PLC0415 - the help loads this file too, and a review of folders needs no IMAP library

from __future__ import annotations

import json
import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from spamfilter.api import Filter
from spamfilter.bayes.verdict import Label
from spamfilter.cli.dialogue import Terminal, card, open_terminal
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import open_filter
from spamfilter.cli.options import JSON, PATH_HELP, SKIP, Argument, command
from spamfilter.cli.settings import CONNECTING, JUNK, SCORING, Settings
from spamfilter.cli.terminal import report
from spamfilter.cli.wording import by_class
from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.reader import STDIN, Mail

if TYPE_CHECKING:
    from spamfilter.imap.client import Client
    from spamfilter.model.review import Review

FIRST_READING_SECONDS = 1.0
"""The first question is chosen from the mail read by then. The rest is read between keys."""
_OPEN_PATHS = 16
"""So many paths are read by turns. Each holds a file open."""
_LABELS = {"s": Label.SPAM, "h": Label.HAM}
_KEYS = "[s]pam  [h]am  s[k]ip  [u]ndo  [q]uit"
_URL = re.compile(r"\w+://")


@command(
    Argument(
        "paths",
        "PATH",
        f"{PATH_HELP} Or an account: imaps://USER@HOST[:PORT].",
        repeats=True,
        is_required=True,
    ),
    SKIP._replace(help="Ignore this folder of an account, and those below it; may repeat."),
    JSON._replace(help="Print the closing summary as JSON."),
    settings=(*SCORING, *CONNECTING),
)
def run(*, paths: list[str], skip: list[str], as_json: bool, settings: Settings) -> int:
    """Label the mail that would teach the most.

    Shows one message at a time on the terminal. Press s for spam, h for ham, k or space to skip,
    u to undo and q to quit. Each answer is saved at once. Writes only to the model, and moves or
    marks no mail.

    \b
    Example:
      spamfilter review ~/Maildir
      spamfilter review imaps://me@mail.example.org
    """
    is_account = any(map(_URL.match, paths))
    if is_account and paths[1:]:
        raise UsageError("an account is reviewed on its own; name one URL, or only paths")
    if skip and not is_account:
        raise UsageError("--skip is for an account's folders; name the paths that you want")
    with open_filter(settings) as model:
        if is_account:
            return _review_account(model, paths[0], skip, settings, as_json=as_json)
        inputs = Inputs(paths, "", show_bar=False)
        mails = _by_turns([inputs.require(path, shuffled=True) for path in paths])
        messages = (
            (mail.source, mail.raw)
            for mail in mails
            if not mail.marks.is_discarded and rules.is_worth_reviewing(mail.role, mail.raw)
        )
        _review(model, messages, is_stdin_mail=STDIN in paths, as_json=as_json)
    return inputs.exit_code


def _by_turns(streams: Iterable[Iterator[Mail]]) -> Iterator[Mail]:
    """Mix the paths, so that the first questions are not all from the first one."""
    waiting = iter(streams)
    turns = deque(islice(waiting, _OPEN_PATHS))
    while turns:
        stream = turns.popleft()
        if mail := next(stream, None):
            turns.append(stream)
            yield mail
        else:
            turns.extend(islice(waiting, 1))


def _review_account(
    model: Filter, url: str, skip: list[str], settings: Settings, *, as_json: bool
) -> int:
    from spamfilter.cli.accounts import access_to, with_retries
    from spamfilter.imap.folders import Layout
    from spamfilter.imap.sampling import recent_mail

    codes = [os.EX_OK]

    def until_failure(messages: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        """If the connection breaks, the review goes on with the mail that has come."""
        try:
            yield from messages
        except SpamfilterError as error:
            codes.append(report(error))

    def work(client: Client) -> None:
        layout = Layout(client.folders(), settings[JUNK], skip)
        messages = recent_mail(client, layout, lambda error: codes.append(report(error)))
        _review(model, until_failure(messages), is_stdin_mail=False, as_json=as_json)

    with_retries(access_to(url, settings), work)
    return codes[-1]


def _review(
    model: Filter, messages: Iterable[tuple[str, bytes]], *, is_stdin_mail: bool, as_json: bool
) -> None:
    """Hold the dialogue, and sum it up however it ends."""
    with open_terminal(is_stdin_mail=is_stdin_mail) as terminal:
        review = model.review(messages)
        try:
            _ask(model, review, terminal)
        finally:
            counts = Counter(label for _, label in review.answers)
            learned = {label: counts[label] for label in Label}
            held = model.status().messages
            if as_json:
                print(json.dumps({"learned": learned, "skipped": counts[None], "messages": held}))
            else:
                print(f"Learned {by_class(learned)}; {counts[None]:,} skipped.")
                print(f"The model holds {by_class(held)}.")


def _ask(model: Filter, review: Review[str], terminal: Terminal) -> None:
    question = review.question(FIRST_READING_SECONDS)
    if not question:
        terminal.say("There is nothing to ask: this mail is taught already, or is left out.")
    while question or review.answers:
        lines = ["", "There is nothing more to ask.", "[u]ndo  [q]uit"]
        if question:
            columns = terminal.columns()
            title = f"--- Message {len(review.answers) + 1} ".ljust(columns, "-")
            shown = card(question.tag, question.raw, model.explain(question.raw), columns)
            lines = ["", title, *shown, "", _KEYS]
        terminal.drop_typed_keys()
        terminal.say(*lines)
        if not _follow_key(review, terminal, is_asking=bool(question)):
            return
        question = review.question(0)


def _follow_key(review: Review[str], terminal: Terminal, *, is_asking: bool) -> bool:
    """Wait for a key that does something, and do it. Return False for the one that quits."""
    while (key := terminal.key(meanwhile=review.read_ahead)) != "q":
        if key == "u":
            if review.undo():
                terminal.say("Undone.")
                return True
            terminal.say("There is nothing to undo.")
        elif not is_asking:
            return False
        elif label := _LABELS.get(key):
            review.answer(label)
            terminal.say(f"Learned as {label}.")
            return True
        elif key in ("k", " "):
            review.skip()
            terminal.say("Skipped.")
            return True
        elif key:
            terminal.say(_KEYS)
    return False
