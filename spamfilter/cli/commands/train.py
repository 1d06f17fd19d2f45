"""`spamfilter train`: label what the paths hold, and learn it."""

import os
from collections.abc import Iterator

from spamfilter.api import Lesson
from spamfilter.bayes.verdict import Label
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.session import job_count, open_filter
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.sources import Source, labelled
from spamfilter.cli.terminal.diagnostics import warn
from spamfilter.cli.terminal.tally import NOTHING_ATTACHED, UNREADABLE, Tally
from spamfilter.errors import UsageError
from spamfilter.mail.shown import attached_messages
from spamfilter.mailboxes.labelling import Skip, role_of_path
from spamfilter.mailboxes.roles import Role


def run(
    sources: list[Source], settings: Settings, *, attached: bool, dry_run: bool, as_json: bool
) -> int:
    """Train, print the summary and return the exit code."""
    if not sources:
        raise UsageError("nothing to learn; give --spam PATH, --ham PATH or a Maildir")
    for path, label in sources:
        if label is Label.HAM and os.path.isdir(path) and role_of_path(path) is Role.JUNK:
            warn(f"learning the Junk folder {path} as ham, as told; --spam reverses that")
    tally = Tally()
    paths = [source.path for source in sources]
    with open_filter(settings) as model, Inputs(paths, "Learning") as inputs:
        lessons = _lessons(sources, inputs, tally, attached=attached)
        model.learn_many(lessons, tally.record, jobs=job_count(settings), dry_run=dry_run)
        status = model.status()
    tally.outcomes[UNREADABLE] = inputs.failures
    tally.outcomes.update(inputs.ignored.elements())
    tally.show(status, dry_run=dry_run, as_json=as_json)
    return inputs.exit_code


def _lessons(
    sources: list[Source], inputs: Inputs, tally: Tally, *, attached: bool
) -> Iterator[tuple[tuple[str, Label], Lesson]]:
    for source, mail, label in labelled(sources, inputs):
        raws = list(attached_messages(mail.raw)) if attached else [mail.raw]
        tally.outcomes[NOTHING_ATTACHED] += not raws
        folder = source.path if mail.source == source.path else mail.folder
        for raw in raws:
            tally.folders[folder, label if isinstance(label, Label) else "skipped"] += 1
            if isinstance(label, Skip):
                tally.outcomes[label] += 1
            else:
                yield (mail.source, label), Lesson(raw, label, inferred=source.label is None)
