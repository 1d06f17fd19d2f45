"""Rebuild models/reference.npy from the mail in data/reference.

python scripts/build_reference.py
"""

from pathlib import Path

import numpy as np

from spamfilter.bayes.guard import reference_of
from spamfilter.features.tokenizer import tokenize

PROJECT = Path(__file__).resolve().parent.parent


def main() -> None:
    """Count the features of all the messages."""
    raws = [path.read_bytes() for path in sorted(PROJECT.glob("data/reference/*.eml"))]
    reference = reference_of(tokenize(raws))
    np.save(PROJECT / "models" / "reference.npy", reference.astype("<u2"))
    print(f"{len(raws):,} messages, {np.count_nonzero(reference):,} slots")


if __name__ == "__main__":
    main()
