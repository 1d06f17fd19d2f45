"""Read a labelled corpus: a folder with an `index` of `label path` lines in arrival order."""

from pathlib import Path

from spamfilter import Label
from spamfilter.evaluation.index import read_index


def read_corpus(folder: Path) -> list[tuple[Label, bytes]]:
    """Return each message with its label."""
    return [(line.label, line.read()) for line in read_index(str(folder / "index"))]
