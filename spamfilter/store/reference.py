"""The reference ham's file: one 16-bit number for each slot, mapped and never copied."""

from functools import cache
from pathlib import Path

import numpy as np

from spamfilter.bayes.guard import Reference
from spamfilter.errors import ModelError

# In a checkout, a link to models/reference.npy; a wheel holds the file itself.
_SHIPPED = Path(__file__).with_name("reference.npy")


@cache
def load_reference() -> Reference:
    """Map what is known of legitimate mail in general."""
    try:
        return np.asarray(np.load(_SHIPPED, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        raise ModelError(f"cannot read {_SHIPPED}; reinstall spamfilter") from error
