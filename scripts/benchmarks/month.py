"""Simulate a month in a Maildir that `train MAILDIR` learns every night.

    python scripts/benchmarks/month.py CORPUS

Mail arrives and is filtered. Its owner looks at part of it, and corrects what is misfiled there,
some of it days later. A second model is taught only the true labels of the mail that was looked
at. Both then classify every fourth message of the corpus, which never arrived.
"""

import argparse
import io
import os
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from corpus import read_corpus
from tables import print_table

from spamfilter import Filter, Label, Lesson, Outcome
from spamfilter.cli.main import dispatch
from spamfilter.mail import header
from spamfilter.verdict_header import verdict_fields, verdict_lines

Messages = Sequence[tuple[Label, bytes]]

DAYS = 30
SORTED_AT_FIRST = 100
"""Messages that are read and in the right folder when the month begins."""
LOOKED_AT = {Label.HAM: 0.8, Label.SPAM: 0.4}
"""The share that is opened or moved, of the inbox and of the ham in Junk."""
ARCHIVED = 0.3
"""Of the ham that is read."""
DRAWS = 5


class Habit(NamedTuple):
    """How a mailbox is kept."""

    name: str
    is_spam_filed: bool = True
    moved_later: float = 0.3
    """Of the spam that is looked at: it lies read in the inbox for one to three nights."""
    never_moved: float = 0
    """Of the spam that is looked at. No rule can tell it from ham."""


HABITS = (
    Habit("Filed; corrected the same day", moved_later=0),
    Habit("Filed; 30% corrected days later"),
    Habit("Only marked; 30% corrected days later", is_spam_filed=False),
    Habit("Filed; 30% corrected days later, 10% never", never_moved=0.1),
)


class Score(NamedTuple):
    """The shares of spam and of ham that a model calls spam, and what it has learned."""

    caught: float
    lost: float
    learned: int
    wrong: int
    """Messages that it holds under the other label."""


class Month:
    """A mailbox with its model, and the model that is taught the truth."""

    def __init__(self, folder: Path, habit: Habit, seed: int) -> None:
        self.nightly, self.ideal = folder / "nightly", folder / "ideal"
        self._maildir, self._habit, self._chance = folder / "Maildir", habit, random.Random(seed)
        self._looked_at: list[Lesson] = []
        self._to_move: dict[int, list[Path]] = defaultdict(list)
        self._day = self._delivered = 0
        for name in ("", ".Archive", ".Junk"):
            for part in ("cur", "new"):
                (self._maildir / name / part).mkdir(parents=True)

    def run(self, messages: Messages) -> None:
        """Let these messages arrive. All corrections that are due are made by the last night."""
        for label, raw in messages[:SORTED_AT_FIRST]:
            self._put(self._deliver(raw, ""), ".Junk" if label is Label.SPAM else "")
            self._looked_at.append(Lesson(raw, label))
        self._train()
        arriving = messages[SORTED_AT_FIRST:]
        for day in range(1, DAYS + 1):
            self._day = day
            with Filter(self.nightly) as model:
                for label, raw in arriving[day - 1 :: DAYS]:
                    self._receive(model, label, raw)
            for file in self._to_move.pop(day, ()):
                self._put(file, ".Junk")
            self._train()

    def _receive(self, model: Filter, label: Label, raw: bytes) -> None:
        result = model.classify(raw)
        lines, fields = verdict_lines(result, with_flag=False), verdict_fields(with_flag=False)
        is_filed = self._habit.is_spam_filed and result.verdict == "spam"
        file = self._deliver(header.splice(raw, lines, fields), ".Junk" if is_filed else "")
        look, place, delay = self._chance.random(), self._chance.random(), self._chance.random()
        if look >= LOOKED_AT[label] or (is_filed and label is Label.SPAM):
            return
        self._looked_at.append(Lesson(raw, label))
        if label is Label.HAM:
            self._put(file, ".Archive" if place < ARCHIVED else "")
        elif place < self._habit.never_moved:
            self._put(file, "")
        else:
            nights = 1 + int(3 * delay) if place > 1 - self._habit.moved_later else 0
            self._to_move[min(self._day + nights, DAYS)].append(self._put(file, ""))

    def _deliver(self, raw: bytes, folder: str) -> Path:
        self._delivered += 1
        file = self._maildir / folder / "new" / f"{self._delivered:06}.host"
        file.write_bytes(raw)
        os.utime(file, (time.time() - (DAYS - self._day) * 86_400,) * 2)
        return file

    def _put(self, file: Path, folder: str) -> Path:
        """Mark a message as read, and move it."""
        return file.rename(self._maildir / folder / "cur" / f"{file.name.partition(':')[0]}:2,S")

    def _train(self) -> None:
        with redirect_stdout(io.StringIO()):
            words = [str(self._maildir), "--model", str(self.nightly), "--jobs", "1"]
            if code := dispatch(["train", *words]):
                raise SystemExit(code)
        with Filter(self.ideal) as model:
            model.learn_many(enumerate(self._looked_at))
        self._looked_at.clear()


def simulate(messages: Messages, habit: Habit, seed: int) -> tuple[Score, Score]:
    """Return the scores of the nightly model, and of the one that was taught the truth."""
    shuffled = random.Random(seed).sample(messages, len(messages))
    with TemporaryDirectory() as folder:
        month = Month(Path(folder), habit, seed)
        arriving = [message for number, message in enumerate(shuffled) if number % 4]
        month.run(arriving)
        tested = shuffled[::4]
        return _score(month.nightly, arriving, tested), _score(month.ideal, arriving, tested)


def _score(location: Path, arrived: Messages, tested: Messages) -> Score:
    called_spam: dict[Label, list[bool]] = defaultdict(list)
    outcomes: list[Outcome] = []
    with Filter(location) as model:
        for label, result in model.classify_many(tested):
            called_spam[label].append(result.verdict == "spam")
        truth = ((None, Lesson(raw, label)) for label, raw in arrived)
        model.learn_many(truth, lambda _, outcome: outcomes.append(outcome), dry_run=True)
        learned = sum(model.status().messages.values())
    caught, lost = fmean(called_spam[Label.SPAM]), fmean(called_spam[Label.HAM])
    return Score(caught, lost, learned, outcomes.count(Outcome.RELABELLED))


def main() -> None:
    """Print the means of several months for each habit, with the second model's in brackets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--draws", type=int, default=DRAWS)
    options = parser.parse_args()
    messages, rows = read_corpus(options.corpus), []
    for habit in HABITS:
        months = [simulate(messages, habit, seed) for seed in range(options.draws)]
        nightly, ideal = (
            Score(*map(fmean, zip(*scores, strict=True))) for scores in zip(*months, strict=True)
        )
        gaps = [100 * (own.caught - true.caught) for own, true in months]
        rows.append(
            (
                habit.name,
                f"{nightly.caught:.1%} ({ideal.caught:.1%})",
                f"{min(gaps):+.1f} to {max(gaps):+.1f}",
                f"{nightly.lost:.2%} ({ideal.lost:.2%})",
                f"{nightly.learned:,.0f} ({ideal.learned:,.0f})",
                f"{nightly.wrong:.0f}",
            )
        )
    head = ("Spam", "Caught", "Gap in one month", "Ham lost", "Learned", "Wrong labels")
    print_table(head, *rows)


if __name__ == "__main__":
    main()
