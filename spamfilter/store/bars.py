"""A file for the guard's bars of a ledger that has none, since 0.1.0 wrote it.

Measuring them takes as long as starting a hook, and a reader must not change the ledger. So the
first reader leaves them here, until the site's next lesson stores them.
"""

from contextlib import suppress
from pathlib import Path

from spamfilter.bayes.guard import USUAL_BARS, Bars
from spamfilter.durability import replacing
from spamfilter.ownership import hand_over

FILE_NAME = "bars"


def load(folder: Path, stamp: str) -> Bars | None:
    """Return the bars that were left for the summary with this stamp, if any."""
    with suppress(OSError, ValueError):
        measured_for, *bars = (folder / FILE_NAME).read_text("ascii").split(" ")
        if measured_for == stamp and len(bars) == len(USUAL_BARS):
            return tuple(map(float, bars))
    return None


def save(folder: Path, stamp: str, bars: Bars) -> None:
    """Leave bars for the next reader. A read-only model does without."""
    with suppress(OSError), replacing(folder / FILE_NAME) as file:
        hand_over(file.fileno(), folder)
        file.write(" ".join((stamp, *map(str, bars))).encode())


def delete(folder: Path) -> None:
    """Remove the file, as the ledger has its own bars."""
    with suppress(OSError):
        (folder / FILE_NAME).unlink()
