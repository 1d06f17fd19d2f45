"""Read a labelled corpus: a folder with an `index` of `label path` lines in arrival order."""

from pathlib import Path

from spamfilter import Label


def read_corpus(folder: Path) -> list[tuple[Label, bytes]]:
    """Return each message with its label."""
    lines = (line.split(maxsplit=1) for line in (folder / "index").read_text().splitlines())
    return [(Label(label), (folder / path).read_bytes()) for label, path in lines]
