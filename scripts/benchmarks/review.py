"""Compare the model after 50 answers to `review` with the model after 50 other answers.

    python scripts/benchmarks/review.py CORPUS...

Each draw shuffles a corpus into mail to ask about, mail to test on, and 50 messages for a model
that starts lightly trained. The corpus's labels are the answers. The starter is off, as it has
learned these corpora.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from corpus import read_corpus
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score
from tables import print_table

from spamfilter import Filter, Label, Lesson
from spamfilter.bayes import choosing

Messages = Sequence[tuple[Label, bytes]]

ANSWERS, MAILBOX, TESTED = 50, 1_000, 1_000
TAUGHT_BEFORE = (0, 50)
DRAWS = 2


class Errors(NamedTuple):
    """Counts on the tested mail, and the share of (ham, spam) pairs in the wrong order."""

    tested: int
    ham_lost: int
    spam_missed: int
    unsure: int
    wrong_side: int
    """Of even odds, whatever the verdict."""
    misranked: float


def at_random(model: Filter, mailbox: Messages) -> None:
    """Teach the first messages of the shuffled mailbox, one at a time."""
    for label, raw in mailbox[:ANSWERS]:
        model.learn(raw, label)


def by_review(model: Filter, mailbox: Messages) -> None:
    """Answer the questions of a review."""
    review = model.review(mailbox)
    while len(review.answers) < ANSWERS and (question := review.question()):
        review.answer(question.tag)


def least_sure(model: Filter, mailbox: Messages) -> None:
    """Answer a review that always asks about the message nearest to even odds."""

    def ranked(_pool: object, log_odds: Sequence[float], *_: object) -> list[int]:
        return sorted(range(len(log_odds)), key=lambda place: abs(log_odds[place]))

    with patch.object(choosing, "ranked", ranked):
        by_review(model, mailbox)


WAYS: dict[str, Callable[[Filter, Messages], None]] = {
    "At random": at_random,
    "Nearest to even odds": least_sure,
    "`review`": by_review,
}


def trial(corpus: Path, seed: int) -> dict[tuple[int, str], Errors]:
    """Try each way from each start, on one draw of a corpus."""
    messages = list({raw: (label, raw) for label, raw in read_corpus(corpus)}.values())
    random.Random(seed).shuffle(messages)
    tested, rest = messages[::2][:TESTED], messages[1::2]
    mailbox = rest[max(TAUGHT_BEFORE) :][:MAILBOX]
    found = {}
    for before in TAUGHT_BEFORE:
        for name, way in WAYS.items():
            with TemporaryDirectory() as folder, Filter(folder, starter=False) as model:
                model.learn_many((None, Lesson(raw, label)) for label, raw in rest[:before])
                way(model, mailbox)
                found[before, name] = errors_of(model, tested)
    return found


def errors_of(model: Filter, tested: Messages) -> Errors:
    """Classify mail that the model has not seen."""
    results = [(label is Label.SPAM, result) for label, result in model.classify_many(tested)]
    return Errors(
        len(results),
        sum(not is_spam and result.verdict == "spam" for is_spam, result in results),
        sum(is_spam and result.verdict != "spam" for is_spam, result in results),
        sum(result.verdict == "unsure" for _, result in results),
        sum(is_spam != (result.log_odds > 0) for is_spam, result in results),
        1 - roc_auc_score(*zip(*((s, result.log_odds) for s, result in results), strict=True)),
    )


def main() -> None:
    """Print the errors, summed over all corpora and draws."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=DRAWS)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    trials = Parallel(options.jobs)(
        delayed(trial)(corpus, seed) for corpus in options.corpora for seed in range(options.draws)
    )
    rows = []
    for key in trials[0]:
        *counts, misranked = zip(*(each[key] for each in trials), strict=True)
        rows.append((*key, *(f"{sum(each):,}" for each in counts), f"{100 * fmean(misranked):.2f}"))
    head = ("Tested", "Ham lost", "Spam missed", "Unsure", "Wrong side of 0.5", "(1-ROCA)%")
    print_table(("Taught before", "50 answers", *head), *rows)


if __name__ == "__main__":
    main()
