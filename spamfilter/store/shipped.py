"""What comes with the package: the starter, the reference ham's shares and the control ham.

In a checkout their files are links into models/. A wheel holds the files themselves.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.guard import Reference
from spamfilter.bayes.starter import Starter
from spamfilter.errors import ModelError
from spamfilter.features.tokenizer import Features

_FOLDER = Path(__file__).parent
END_OF_MESSAGE = 0xFFFF_FFFF
"""Follows each message's features in the control ham's file. No feature has this value."""


@cache
def load_reference() -> Reference:
    """Map what is known of legitimate mail in general."""
    return _map(_FOLDER / "reference.npy")


@cache
def load_control_ham() -> list[Features]:
    """Read the features of legitimate messages that the guard must keep out of spam."""
    stored = _map(_FOLDER / "control.npy")
    ends = np.flatnonzero(stored == END_OF_MESSAGE)
    return [features[:-1] for features in np.split(stored, ends + 1)[:-1]]


@cache
def load_starter(path: Path = _FOLDER / "starter.npy") -> Starter:
    """Read a starter model: 32-bit hashes, and then a (ham, spam) row for each."""
    stored = _map(path)
    count = len(stored) // 3
    return Starter(stored[:count], stored[count:].view("<i4").reshape(count, 2))


def save_starter(path: Path, starter: Starter) -> None:
    """Write a starter model."""
    np.save(path, np.append(starter.features, starter.table).astype("<u4"))


def _map(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        raise ModelError(f"cannot read {path}; reinstall spamfilter") from error
