"""Label the mail under `--spam`, `--ham` and MAILDIR, for training and for evaluating."""

import shlex
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby
from typing import NamedTuple

from spamfilter.api import Filter, Lesson
from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.terminal import warn
from spamfilter.errors import UsageError
from spamfilter.mailboxes import labelling, places, reader, rules
from spamfilter.mailboxes.labelling import Labelled, Labeller
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.reader import Mail
from spamfilter.mailboxes.rules import Skip
from spamfilter.screening import Screen


class Source(NamedTuple):
    """A path, and its label unless the folders' names are to give one."""

    path: str
    label: Label | None


def sources_of(spam: Sequence[str], ham: Sequence[str], maildirs: Sequence[str]) -> list[Source]:
    """List what the arguments name, and refuse a path that does not say what it holds."""
    for path in maildirs:
        if not labelling.can_infer(path):
            raise UsageError(f"cannot tell what {path} holds; say so with --spam or --ham")
    given = ((Label.SPAM, spam), (Label.HAM, ham), (None, maildirs))
    return [Source(path, label) for label, paths in given for path in paths]


def labelled(
    sources: Sequence[Source], inputs: Inputs, model: Filter | None = None
) -> Generator[tuple[Source, Labelled], None, None]:
    """Yield each message with its label, once every path is known to hold mail.

    A trained `model` tells which folders are full of spam.
    """
    labellers = {source: Labeller(*source) for source in sources}
    streams = [inputs.require(source.path, labellers[source].role) for source in sources]

    def sure_lessons() -> Iterator[Lesson]:
        for (path, given), labeller in labellers.items():
            for found in reader.read(path, role=labeller.role) if reader.can_reread(path) else ():
                if isinstance(found, Mail):
                    message = labeller.label(found)
                    if isinstance(message.label, Label) and (given or not _is_guess(message)):
                        yield Lesson(found.raw, message.label)

    is_inferring = any(source.label is None for source in sources)
    judge = model if model and is_inferring and model.status().is_trained else None
    is_held: dict[str, bool] = {}
    with closing(Screen(judge, sure_lessons())) as screen:
        for source, mails in zip(sources, streams, strict=True):
            messages = map(labellers[source].label, mails)
            for message in messages if source.label else _screened(messages, screen, is_held):
                yield source, message


def _screened(
    messages: Iterable[Labelled], screen: Screen, is_held: dict[str, bool]
) -> Iterator[Labelled]:
    """Pass messages on, without a guessed label in a folder that is full of spam.

    `is_held` remembers the answer for each folder.
    """
    for folder, group in groupby(messages, lambda message: message.mail.folder):
        sample: list[Labelled] = []
        if folder not in is_held:
            for message in group:
                if not _is_guess(message):
                    yield message
                    continue
                sample.append(message)
                if len(sample) == rules.SAMPLE_MESSAGES:
                    break
            if len(sample) >= rules.FEWEST_SPAM:
                is_held[folder] = _is_full_of_spam(screen, folder, sample)
        for message in chain(sample, group):
            holds = is_held.get(folder) and _is_guess(message)
            yield message._replace(label=Skip.HELD_BACK) if holds else message


def _is_full_of_spam(screen: Screen, folder: str, sample: list[Labelled]) -> bool:
    verdicts = screen.verdicts(message.mail.raw for message in sample)
    if is_full := rules.is_full_of_spam(verdicts):
        warn(
            f"holding back {places.readable(folder)}, where {verdicts.count(Verdict.SPAM)} of "
            f"the first {len(verdicts)} messages look like spam; "
            f"check it, and name it with --spam or --ham {shlex.quote(folder)}"
        )
    return is_full


def _is_guess(message: Labelled) -> bool:
    """Tell whether a message is ham only because its folder's name says nothing else."""
    return message.label is Label.HAM and message.role is Role.OTHER
