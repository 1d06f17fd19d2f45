"""Label the mail under `--spam`, `--ham` and MAILDIR, for training and for evaluating."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamfilter.bayes.verdict import Label
from spamfilter.cli.inputs import Inputs
from spamfilter.errors import UsageError
from spamfilter.mailboxes import labelling
from spamfilter.mailboxes.labelling import Skip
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
    sources: Sequence[Source], inputs: Inputs
) -> Iterator[tuple[Source, Mail, Label | Skip]]:
    """Yield each message with its label, once every path is known to hold mail."""
    for source, mails in [(source, inputs.require(source.path)) for source in sources]:
        role = labelling.role_of_path(source.path)
        for mail in mails:
            if source.label:
                yield source, mail, labelling.as_given(mail, source.label)
            else:
                yield source, mail, labelling.as_inferred(mail, role)
