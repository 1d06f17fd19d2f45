"""The starter model's file: three rows of 32-bit numbers, for hashes, ham and spam weights."""

from functools import cache
from pathlib import Path

import numpy as np

from spamfilter.bayes.starter import Starter
from spamfilter.errors import ModelError

# In a checkout, a link to models/starter.npy; a wheel holds the file itself.
_SHIPPED = Path(__file__).with_name("starter.npy")


@cache
def load_starter(path: Path = _SHIPPED) -> Starter:
    """Read a starter model."""
    try:
        stored = np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise ModelError(f"cannot read the starter model {path}; reinstall spamfilter") from error
    return Starter(stored[0], stored[1:].T.astype(np.int32, order="C"))


def save_starter(path: Path, starter: Starter) -> None:
    """Write a starter model."""
    np.save(path, np.vstack((starter.features, starter.rows.T)).astype("<u4", order="C"))
