"""Rebuild models/reference.npy from data/reference, and models/control.npy from data/starter/ham.

python scripts/build_reference.py
"""

from pathlib import Path

import numpy as np

from spamfilter.bayes.guard import reference_of
from spamfilter.features.tokenizer import Features, split_relations, tokenize
from spamfilter.store.shipped import END_OF_MESSAGE

PROJECT = Path(__file__).resolve().parent.parent


def features_in(folder: str) -> list[Features]:
    """Tokenize the messages of one of the project's folders."""
    return tokenize([path.read_bytes() for path in sorted(PROJECT.glob(f"{folder}/*.eml"))])


def main() -> None:
    """Write both files."""
    reference = reference_of(features_in("data/reference"))
    np.save(PROJECT / "models/reference.npy", reference.astype("<u2"))
    control = [
        np.append(split_relations(each)[0], END_OF_MESSAGE)
        for each in features_in("data/starter/ham")
    ]
    np.save(PROJECT / "models/control.npy", np.concatenate(control).astype("<u4"))
    print(f"{np.count_nonzero(reference):,} slots of reference, {len(control)} control messages")


if __name__ == "__main__":
    main()
