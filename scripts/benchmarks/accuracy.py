"""Measure accuracy beside the peers, in one run, and print Markdown tables.

    python scripts/benchmarks/accuracy.py CORPORA/spamassassin CORPORA/enron1 ...

Each corpus is a folder with an `index`. Needs bogofilter and, for the replay, CRM114.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from corpus import read_corpus
from joblib import Parallel, delayed
from peers import Answer, Bogofilter, Crm114, Spamfilter
from tables import print_table
from trials import OTHER, WRONG_LABEL_SHARE, Messages, trials

from spamfilter import Label
from spamfilter.evaluation.metrics import calibration_error, one_minus_roca_percent

Peer = Callable[[Path], Spamfilter | Bogofilter | Crm114]

PAIR: dict[str, Peer] = {"spamfilter": Spamfilter, "bogofilter": Bogofilter}
REPLAYED: dict[str, Peer] = PAIR | {
    "CRM114 OSB": partial(Crm114, classifier="osb", margin=10),
    "CRM114 OSBF": partial(Crm114, classifier="osbf", margin=20),
    "spamfilter, `multinomial`": partial(Spamfilter, method="multinomial"),
    "spamfilter, `bernoulli`": partial(Spamfilter, method="bernoulli"),
    "spamfilter, capped at 30 MB": partial(Spamfilter, cap=30),
}
ERRORS = ("Ham called spam", "Spam not called spam")


class Tally:
    """The answers to the messages of one run."""

    def __init__(self, messages: Messages, answers: Sequence[Answer]) -> None:
        self.is_spam = np.array([label is Label.SPAM for label, _ in messages])
        self.scores, called_spam = map(np.array, zip(*answers, strict=True))
        self.loss = one_minus_roca_percent(self.is_spam, self.scores)
        self.lost, self.missed = called_spam[~self.is_spam], ~called_spam[self.is_spam]


def replay(folder: Path, peer: Peer, wrong_share: float = 0) -> Tally:
    """From an empty model, classify each message and then learn it."""
    messages, answers, chance = read_corpus(folder), [], random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        model = peer(Path(scratch))
        for label, raw in messages:
            answers += model.classify([raw])
            model.learn([(OTHER[label] if chance.random() < wrong_share else label, raw)])
    return Tally(messages, answers)


def run_trials(folder: Path) -> list[tuple[str, str, Tally]]:
    """Put both filters through each trial, and through a replay with wrong labels."""
    results = []
    for trial in trials(read_corpus(folder)):
        for name, peer in PAIR.items():
            with tempfile.TemporaryDirectory() as scratch:
                model = peer(Path(scratch))
                model.learn(trial.taught)
                answers = model.classify([raw for _, raw in trial.tested])
            results.append((trial.name, name, Tally(trial.tested, answers)))
    return results + [
        ("Replay, 2% of labels wrong", name, replay(folder, peer, WRONG_LABEL_SHARE))
        for name, peer in PAIR.items()
    ]


def print_replays(folders: list[Path], peers: dict[str, Peer]) -> None:
    """Replay each corpus through each filter."""
    names = [folder.name for folder in folders]
    rows = []
    for name, peer in peers.items():
        tallies = Parallel(n_jobs=-1)(delayed(replay)(folder, peer) for folder in folders)
        errors = (sum(t.lost.sum() for t in tallies), sum(t.missed.sum() for t in tallies))
        rows.append([name, *(f"{t.loss:.3f}" for t in tallies), *(f"{n:,}" for n in errors)])
        if peer is Spamfilter:
            gaps = (f"{calibration_error(t.is_spam, t.scores):.4f}" for t in tallies)
            rows.append(["Its calibration error", *gaps, "", ""])
    print_table(["Filter", *names, *ERRORS], *rows)


def print_trials(folders: list[Path]) -> None:
    """Print each corpus's mean loss in each trial, and the mean error rates over all."""
    by_row: dict[tuple[str, str], dict[Path, list[Tally]]] = defaultdict(lambda: defaultdict(list))
    for folder, results in zip(
        folders, Parallel(n_jobs=-1)(map(delayed(run_trials), folders)), strict=True
    ):
        for trial, name, tally in results:
            by_row[trial, name][folder].append(tally)
    names = [folder.name for folder in folders]
    rows = []
    for row, by_folder in by_row.items():
        every = [tally for tallies in by_folder.values() for tally in tallies]
        rows.append(
            [
                *row,
                *(f"{np.mean([t.loss for t in tallies]):.2f}" for tallies in by_folder.values()),
                f"{np.mean([t.lost.mean() for t in every]):.2%}",
                f"{np.mean([t.missed.mean() for t in every]):.0%}",
            ]
        )
    print_table(["Trial", "Filter", *names, *ERRORS], *rows)


def main() -> None:
    """Run the parts asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--only", choices=("ours", "replay", "trials"))
    options = parser.parse_args()
    if options.only != "trials":
        peers = {"spamfilter": Spamfilter} if options.only == "ours" else REPLAYED
        print_replays(options.corpora, peers)
    if options.only in (None, "trials"):
        print_trials(options.corpora)


if __name__ == "__main__":
    main()
