"""Rebuild models/starter.npy from unpacked corpora, and print the figures for its card.

python scripts/build_starter.py CORPORA/spamassassin CORPORA/enron1 CORPORA/enron2 CORPORA/enron3
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from benchmarks.corpus import read_corpus
from joblib import Parallel, delayed

from spamfilter import Cutoffs, Label, Verdict
from spamfilter.bayes.counts import COLUMN
from spamfilter.bayes.starter import Starter
from spamfilter.bayes.trainer import refit
from spamfilter.features.tokenizer import Features, tokenize, wording
from spamfilter.mail.identity import identify
from spamfilter.store.shipped import save_starter

PROJECT = Path(__file__).resolve().parent.parent
MIN_MESSAGES = 5
"""A rarer feature could point to one person's mail."""

Examples = dict[bytes, tuple[Label, Features]]


def examples_of(messages: list[tuple[Label, bytes]]) -> Examples:
    """Reduce each distinct message to its label and the wording of its body."""
    return {identify(raw): (label, wording(tokenize([raw])[0])) for label, raw in messages}


def build(corpora: list[Examples]) -> Starter:
    """Train as for a user, and sum the weights over the common features."""
    examples = {key: example for corpus in corpora for key, example in corpus.items()}
    keys = {label: sorted(key for key in examples if examples[key][0] is label) for label in Label}
    weighings = refit(keys, lambda key: examples[key][1]).weighings

    every = np.concatenate([features for _, features in examples.values()])
    vocabulary, frequency = np.unique(every, return_counts=True)
    rows = np.zeros((len(vocabulary), 2), np.int32)
    for key, (_, weights) in weighings.items():
        label, features = examples[key]
        rows[vocabulary.searchsorted(features), COLUMN[label]] += weights.content
    kept = (frequency >= MIN_MESSAGES) & rows.any(axis=1)
    return Starter(vocabulary[kept], rows[kept])


def table_row(name: str, starter: Starter, examples: Examples) -> str:
    """Count the starter's verdicts for each label."""
    seen = Counter(
        (label, Cutoffs().decide(starter.log_odds(features)).verdict)
        for label, features in examples.values()
    )
    cells = (" / ".join(str(seen[label, verdict]) for verdict in Verdict) for label in Label)
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    """Measure on each corpus with that one left out, then build from all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    folders = parser.parse_args().corpora
    corpora = Parallel(n_jobs=-1)(delayed(examples_of)(read_corpus(path)) for path in folders)

    print("| Unseen mail | Ham called ham / unsure / spam | Spam called ham / unsure / spam |")
    print("| --- | --- | --- |")
    for folder, left_out in zip(folders, corpora, strict=True):
        if others := [corpus for corpus in corpora if corpus is not left_out]:
            print(table_row(folder.name, build(others), left_out))
    starter = build(corpora)
    written = [
        (label, path.read_bytes())
        for label in Label
        for path in (PROJECT / "data" / label).iterdir()
    ]
    print(table_row("`data/`", starter, examples_of(written)))
    save_starter(PROJECT / "models" / "starter.npy", starter)
    print(f"\n{len(starter.features):,} features")


if __name__ == "__main__":
    main()
