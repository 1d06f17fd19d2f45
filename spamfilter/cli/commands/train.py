"""`spamfilter train`: label what the paths hold, and learn it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from spamfilter.api import Filter, Lesson, Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import job_count, open_filter
from spamfilter.cli.options import ATTACHED, DRY_RUN, HAM, JSON, SPAM, Argument, command
from spamfilter.cli.settings import LEARNING, Settings
from spamfilter.cli.sources import Source, labelled, sources_of
from spamfilter.cli.tally import NOTHING_ATTACHED, UNREADABLE, Tally
from spamfilter.cli.terminal import warn
from spamfilter.errors import UsageError
from spamfilter.mail.identity import identify
from spamfilter.mail.shown import attached_messages
from spamfilter.mailboxes.labelling import Labelled, role_of_path
from spamfilter.mailboxes.places import Role, readable
from spamfilter.mailboxes.rules import Skip

_BATCH_BYTES = 4_000_000
"""So much skipped mail is looked up in the model at a time."""


@command(
    Argument(
        "folders",
        "MAILDIR",
        "A tree of folders: Junk is spam, and other mail is ham once you have read it. "
        "Trash, Drafts and all that is in doubt are skipped.",
        repeats=True,
    ),
    SPAM,
    HAM,
    ATTACHED,
    DRY_RUN,
    JSON,
    settings=LEARNING,
)
def run(
    *,
    folders: list[str],
    spam: list[str],
    ham: list[str],
    attached: bool,
    dry_run: bool,
    as_json: bool,
    settings: Settings,
) -> int:
    """Learn from spam and ham.

    Writes only to the model's folder. A known message counts once, and the other label moves it.
    Exits 65 or 66 if a file could not be read, after learning the rest.

    \b
    Example:
      spamfilter train --spam junk.mbox --ham ~/Mail/archive
      spamfilter train --dry-run ~/Maildir
      spamfilter train --attached --spam ~/Maildir/.Reports
    """
    sources = sources_of(spam, ham, folders)
    if not sources:
        raise UsageError("nothing to learn; give --spam PATH, --ham PATH or a Maildir")
    for path, label in sources:
        if label is Label.HAM and os.path.isdir(path) and role_of_path(path) is Role.JUNK:
            warn(f"learning the Junk folder {path} as ham, as told; --spam reverses that")
    tally = Tally(name_of=readable)
    paths = [source.path for source in sources]
    with open_filter(settings) as model, Inputs(paths, "Learning") as inputs:
        outdated = _OutdatedHam(model)
        with closing(labelled(sources, inputs, model)) as messages:
            lessons = _lessons(messages, outdated, tally, attached=attached)
            model.learn_many(lessons, tally.record, jobs=job_count(settings), dry_run=dry_run)
        tally.forgotten = outdated.forget(dry_run=dry_run)
        status = model.status()
    tally.outcomes[UNREADABLE] = inputs.failures
    tally.outcomes.update(inputs.ignored.elements())
    tally.show(status, dry_run=dry_run, as_json=as_json)
    return inputs.exit_code


def _lessons(
    messages: Iterable[tuple[Source, Labelled]],
    outdated: "_OutdatedHam",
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
            outdated.note(raw, label)
            tally.folders[folder, label if isinstance(label, Label) else "skipped"] += 1
            if isinstance(label, Skip):
                tally.outcomes[label] += 1
            else:
                yield (
                    (mail.source, label),
                    Lesson(raw, label, inferred=source.label is None, sent=sent),
                )


class _OutdatedHam:
    """Finds the messages that an earlier run inferred to be ham, and that are now in Junk.

    Most such messages are simply relabelled as spam. But one that carries our own verdict, or a
    keyword that may be a mail client's guess, is skipped, and would stay ham unless forgotten.
    """

    def __init__(self, model: Filter) -> None:
        self._model = model
        self._batch: list[bytes] = []
        self._batch_bytes = 0
        self._wrong: dict[bytes, bytes] = {}

    def note(self, raw: bytes, label: Label | Skip) -> None:
        """Take note of each message of the run, with its label. Junk folders must come first."""
        if label is Skip.OWN_VERDICT or label is Skip.KEYWORD:
            self._batch.append(raw)
            self._batch_bytes += len(raw)
            if self._batch_bytes > _BATCH_BYTES:
                self._look_up()
        elif isinstance(label, Label):
            self._look_up()
            if self._wrong:  # another copy has a label, as when a rescue left one behind
                self._wrong.pop(identify(raw), None)

    def forget(self, *, dry_run: bool) -> int:
        """Forget the messages that were found, and return their number."""
        self._look_up()
        if self._wrong and not dry_run:
            self._model.forget_many(self._wrong.values())
        return len(self._wrong)

    def _look_up(self) -> None:
        """Try the batch as inferred spam in a dry run: only inferred ham would be relabelled."""
        if self._batch:
            lessons = [(raw, Lesson(raw, Label.SPAM, inferred=True)) for raw in self._batch]
            self._batch, self._batch_bytes = [], 0
            self._model.learn_many(lessons, self._keep_if_relabelled, dry_run=True)

    def _keep_if_relabelled(self, raw: bytes, outcome: Outcome) -> None:
        if outcome is Outcome.RELABELLED:
            self._wrong[identify(raw)] = raw
