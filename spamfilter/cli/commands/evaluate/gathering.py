"""Read the labelled mail of folders, or of an index, and count what is passed over."""

from collections import Counter
from collections.abc import Generator, Sequence

from spamfilter.cli.inputs import Inputs
from spamfilter.cli.sources import Source, labelled
from spamfilter.cli.terminal.progress import progress
from spamfilter.cli.terminal.tally import UNLABELLED, UNREADABLE
from spamfilter.evaluation.index import read_index
from spamfilter.evaluation.spool import Labelled
from spamfilter.mailboxes.rules import Skip

EMPTY = "empty"
REASONS = UNLABELLED | {EMPTY: "empty"}


def from_folders(
    sources: Sequence[Source], inputs: Inputs, skipped: Counter[str]
) -> Generator[Labelled, None, None]:
    """Label mail as training does."""
    for source, (mail, label, _) in labelled(sources, inputs):
        if isinstance(label, Skip):
            skipped[label] += 1
        else:
            yield Labelled(mail.raw, mail.source, label, inferred=source.label is None)
    skipped[UNREADABLE] = inputs.failures


def from_index(path: str, skipped: Counter[str]) -> Generator[Labelled, None, None]:
    """Read an index's messages, in its order."""
    lines = list(read_index(path))
    with progress("Reading", lambda: len(lines)) as advance:
        for line in lines:
            if (raw := line.read()).strip():
                yield Labelled(raw, line.path, line.label)
            else:
                skipped[EMPTY] += 1
            advance(1)
