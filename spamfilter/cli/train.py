"""`spamfilter train`: label what the paths hold, learn it, and account for every message."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from spamfilter.api import Lesson, Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.cli.diagnostics import printable, warn
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.session import job_count, open_filter
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.status import advice, by_class
from spamfilter.errors import UsageError
from spamfilter.mail.shown import attached_messages
from spamfilter.mailboxes import labelling
from spamfilter.mailboxes.labelling import Skip
from spamfilter.mailboxes.reader import Mail
from spamfilter.mailboxes.roles import Role
from spamfilter.mailboxes.tree import Ignored

_UNREADABLE, _NOTHING_ATTACHED = "unreadable", "nothing_attached"
_REASONS = {
    Skip.DISCARDED: "in Trash or Drafts, or marked deleted",
    Skip.JUNK_UNDER_HAM: "in Junk under --ham; teach it with --spam",
    Skip.OWN_VERDICT: "in Junk by spamfilter's own verdict",
    Outcome.OUTRANKED: "you gave another label, which stands",
    Outcome.CONFLICT: "found under both labels, and kept as spam",
    _UNREADABLE: "files unreadable or not mail, as reported",
    _NOTHING_ATTACHED: "no message attached; teach it without --attached",
    Ignored.HOUSEKEEPING: "index files and the like, which hold no mail",
    Ignored.VANISHED: "files moved away or deleted during the run",
}


class Source(NamedTuple):
    """A path, and its label unless the folders' names are to give one."""

    path: str
    label: Label | None


@dataclass
class _Tally:
    folders: Counter[tuple[str, str]] = field(default_factory=Counter)
    learned: Counter[Label] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)

    def record(self, tag: tuple[str, Label], outcome: Outcome) -> None:
        source, label = tag
        self.outcomes[outcome] += 1
        if outcome in (Outcome.LEARNED, Outcome.RELABELLED):
            self.learned[label] += 1
        elif outcome is Outcome.CONFLICT:
            warn(f"{source} is under both labels, and is kept as spam; remove the wrong copy")


def run(
    sources: list[Source], settings: Settings, *, attached: bool, dry_run: bool, as_json: bool
) -> int:
    """Train, print the summary and return the exit code."""
    if not sources:
        raise UsageError("nothing to learn; give --spam PATH, --ham PATH or a Maildir")
    for path, label in sources:
        if label is None and not labelling.can_infer(path):
            raise UsageError(f"cannot tell what {path} holds; say so with --spam or --ham")
        if label is Label.HAM and os.path.isdir(path) and labelling.role_of_path(path) is Role.JUNK:
            warn(f"learning the Junk folder {path} as ham, as told; --spam reverses that")
    tally = _Tally()
    paths = [source.path for source in sources]
    with open_filter(settings) as model, Inputs(paths, "Learning") as inputs:
        opened = [(source, inputs.require(source.path)) for source in sources]
        if attached:
            opened = [(source, _forwarded(mails, tally)) for source, mails in opened]
        lessons = (pair for source, mails in opened for pair in _lessons(source, mails, tally))
        model.learn_many(lessons, tally.record, jobs=job_count(settings), dry_run=dry_run)
        status = model.status()
    tally.outcomes[_UNREADABLE] = inputs.failures
    tally.outcomes.update(inputs.ignored.elements())
    if as_json:
        print(json.dumps(_as_object(tally) | {"dry_run": dry_run, "messages": status.messages}))
    else:
        print(*_as_lines(tally, dry_run=dry_run), sep="\n")
        if not dry_run:
            print(f"The model holds {by_class(status.messages)}.", *advice(status))
    return inputs.exit_code


def _forwarded(wrappers: Iterator[Mail], tally: _Tally) -> Iterator[Mail]:
    for wrapper in wrappers:
        raws = list(attached_messages(wrapper.raw))
        tally.outcomes[_NOTHING_ATTACHED] += not raws
        yield from (wrapper._replace(raw=raw) for raw in raws)


def _lessons(
    source: Source, mails: Iterator[Mail], tally: _Tally
) -> Iterator[tuple[tuple[str, Label], Lesson]]:
    path_role = labelling.role_of_path(source.path)
    for mail in mails:
        if source.label:
            label = labelling.as_given(mail, source.label)
        else:
            label = labelling.as_inferred(mail, path_role)
        folder = source.path if mail.source == source.path else mail.folder
        tally.folders[folder, label if isinstance(label, Label) else "skipped"] += 1
        if isinstance(label, Skip):
            tally.outcomes[label] += 1
        else:
            yield (mail.source, label), Lesson(mail.raw, label, inferred=source.label is None)


def _as_object(tally: _Tally) -> dict[str, object]:
    return {
        "folders": [
            {"folder": folder, "label": label, "messages": count}
            for (folder, label), count in tally.folders.items()
        ],
        "learned": {label: tally.learned[label] for label in Label},
        "relabelled": tally.outcomes[Outcome.RELABELLED],
        "known": tally.outcomes[Outcome.KNOWN],
        "skipped": {reason: tally.outcomes[reason] for reason in _REASONS},
    }


def _as_lines(tally: _Tally, *, dry_run: bool) -> Iterator[str]:
    for (folder, label), count in tally.folders.items():
        yield f"{label:<7} {count:>7,}  {printable(folder)}"
    relabelled = tally.outcomes[Outcome.RELABELLED]
    skipped = {why: tally.outcomes[key] for key, why in _REASONS.items() if tally.outcomes[key]}
    yield (
        f"{'Would learn' if dry_run else 'Learned'} {by_class(tally.learned)}"
        f"{f' ({relabelled:,} relabelled)' if relabelled else ''}; "
        f"{tally.outcomes[Outcome.KNOWN]:,} already known; {sum(skipped.values()):,} skipped."
    )
    for why, count in skipped.items():
        yield f"  {count:,} skipped: {why}"
