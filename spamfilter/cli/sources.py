"""Label the mail under `--spam`, `--ham` and MAILDIR, for training and for evaluating."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from spamfilter.api import Filter
from spamfilter.bayes.verdict import Label
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.screening import Screen
from spamfilter.errors import UsageError
from spamfilter.mailboxes import labelling, reader
from spamfilter.mailboxes.labelling import Labelled, Labeller
from spamfilter.mailboxes.reader import Mail

Paths = Sequence[str] | None


class Source(NamedTuple):
    """A path, and its label unless the folders' names are to give one."""

    path: str
    label: Label | None


def sources_of(spam: Paths, ham: Paths, maildirs: Paths) -> list[Source]:
    """List what the arguments name, and refuse a path that does not say what it holds."""
    for path in maildirs or ():
        if not labelling.can_infer(path):
            raise UsageError(f"cannot tell what {path} holds; say so with --spam or --ham")
    given = ((Label.SPAM, spam), (Label.HAM, ham), (None, maildirs))
    return [Source(path, label) for label, paths in given for path in paths or ()]


def labelled(
    sources: Sequence[Source], inputs: Inputs, model: Filter | None = None
) -> Generator[tuple[Source, Labelled], None, None]:
    """Yield each message with its label, once every path is known to hold mail.

    A trained `model` tells which folders are full of spam.
    """
    labellers = {source: Labeller(*source) for source in sources}
    streams = [inputs.require(source.path, labellers[source].role) for source in sources]

    def preview() -> Iterator[tuple[Labelled, bool]]:
        for (path, given), labeller in labellers.items():
            for found in reader.read(path, role=labeller.role) if reader.can_reread(path) else ():
                if isinstance(found, Mail):
                    yield labeller.label(found), given is not None

    is_inferring = any(source.label is None for source in sources)
    judge = model if model and is_inferring and model.status().is_trained else None
    with closing(Screen(judge, preview())) as screen:
        for source, mails in zip(sources, streams, strict=True):
            messages = map(labellers[source].label, mails)
            for message in messages if source.label else screen.checked(messages):
                yield source, message
