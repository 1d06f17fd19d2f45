"""Keep the mail under test in one file, as mboxes, archives and pipes cannot be read at random."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.verdict import Label
from spamfilter.evaluation.present_verdicts import PresentVerdicts, verdicts_in
from spamfilter.features.tokenizer import Features, tokenize
from spamfilter.mail.annotations import without_report
from spamfilter.mail.identity import identify
from spamfilter.parallel import map_messages


class Labelled(NamedTuple):
    """A message, and what it is said to be."""

    raw: bytes
    source: str
    label: Label
    inferred: bool = False


class Sample(NamedTuple):
    """All that stays in memory of a message."""

    source: str
    label: Label
    inferred: bool
    identity: bytes
    offset: int
    size: int
    feature_count: int
    present_verdicts: PresentVerdicts


class Spool(NamedTuple):
    """Each message and then its features, in a private folder that the trial models share."""

    folder: Path

    def write(self, mails: Iterable[Labelled]) -> list[Sample]:
        """Store the messages in order, each without any report that SpamAssassin put around it."""
        samples = []
        originals = ((mail, without_report(mail.raw)) for mail in mails)
        tokenized = map_messages(tokenize, ((pair, pair[1]) for pair in originals), jobs=1)
        with (self.folder / "mail").open("wb") as file:
            for ((marked, source, label, inferred), raw), features in tokenized:
                place = (file.tell(), len(raw), len(features))
                verdicts = verdicts_in(marked)
                samples.append(Sample(source, label, inferred, identify(raw), *place, verdicts))
                file.writelines((raw, features.tobytes()))
        return samples

    def read(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, bytes]]:
        """Yield each sample with its message."""
        with (self.folder / "mail").open("rb") as file:
            for sample in samples:
                file.seek(sample.offset)
                yield sample, file.read(sample.size)

    def features(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Features]]:
        """Yield each sample with its features."""
        with (self.folder / "mail").open("rb") as file:
            for sample in samples:
                file.seek(sample.offset + sample.size)
                yield sample, np.frombuffer(file.read(4 * sample.feature_count), np.uint32)
