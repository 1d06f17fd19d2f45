"""`spamfilter train`: label what the paths hold, and learn it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from spamfilter.api import Lesson
from spamfilter.bayes.verdict import Label
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.retraction import Retraction
from spamfilter.cli.session import job_count, open_filter
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.sources import Source, labelled
from spamfilter.cli.terminal.diagnostics import warn
from spamfilter.cli.terminal.tally import NOTHING_ATTACHED, UNREADABLE, Tally
from spamfilter.errors import UsageError
from spamfilter.mail.shown import attached_messages
from spamfilter.mailboxes.labelling import Labelled, role_of_path
from spamfilter.mailboxes.places import Role, readable
from spamfilter.mailboxes.rules import Skip


def run(
    sources: list[Source], settings: Settings, *, attached: bool, dry_run: bool, as_json: bool
) -> int:
    """Train, print the summary and return the exit code."""
    if not sources:
        raise UsageError("nothing to learn; give --spam PATH, --ham PATH or a Maildir")
    for path, label in sources:
        if label is Label.HAM and os.path.isdir(path) and role_of_path(path) is Role.JUNK:
            warn(f"learning the Junk folder {path} as ham, as told; --spam reverses that")
    tally = Tally(name_of=readable)
    paths = [source.path for source in sources]
    with open_filter(settings) as model, Inputs(paths, "Learning") as inputs:
        retraction = Retraction(model)
        with closing(labelled(sources, inputs, model)) as messages:
            lessons = _lessons(messages, retraction, tally, attached=attached)
            model.learn_many(lessons, tally.record, jobs=job_count(settings), dry_run=dry_run)
        tally.forgotten = retraction.finish(dry_run=dry_run)
        status = model.status()
    tally.outcomes[UNREADABLE] = inputs.failures
    tally.outcomes.update(inputs.ignored.elements())
    tally.show(status, dry_run=dry_run, as_json=as_json)
    return inputs.exit_code


def _lessons(
    messages: Iterable[tuple[Source, Labelled]],
    retraction: Retraction,
    tally: Tally,
    *,
    attached: bool,
) -> Iterator[tuple[tuple[str, Label], Lesson]]:
    for source, (mail, label, role) in messages:
        raws = list(attached_messages(mail.raw)) if attached else [mail.raw]
        tally.outcomes[NOTHING_ATTACHED] += not raws
        folder = source.path if mail.source == source.path else mail.folder
        # What the user forwarded is someone else's mail.
        sent = role is Role.SENT and label is Label.HAM and not attached
        for raw in raws:
            retraction.note(raw, label)
            tally.folders[folder, label if isinstance(label, Label) else "skipped"] += 1
            if isinstance(label, Skip):
                tally.outcomes[label] += 1
            else:
                yield (
                    (mail.source, label),
                    Lesson(raw, label, inferred=source.label is None, sent=sent),
                )
