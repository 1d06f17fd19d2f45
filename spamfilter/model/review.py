"""Ask about the messages that would teach the model most, and learn each answer at once.

A review reads mail into a bounded pool of candidates. It leaves out what is taught already, and the
near copies of what was taught or asked about. After each answer it scores the pool again, and
`bayes.choosing` picks the next question. Nothing here knows of a terminal.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from spamfilter.bayes import choosing, tuning
from spamfilter.bayes.copies import Probe
from spamfilter.bayes.verdict import Cutoffs, Label, Result
from spamfilter.features.tokenizer import Features, read
from spamfilter.mail.identity import identify
from spamfilter.model.judge import Judge
from spamfilter.model.lessons import Lesson
from spamfilter.model.site import SiteModel
from spamfilter.model.status import Status
from spamfilter.parallel import in_batches
from spamfilter.store.records import SITE, Entry

if TYPE_CHECKING:
    from spamfilter.model.users import UserModel

Tag = TypeVar("Tag")

POOL_BYTES = 100_000_000
"""The most mail that a review keeps in memory, apart from the messages that it has asked about."""


class Question(NamedTuple, Generic[Tag]):
    """A message to label, with the verdict that it gets now."""

    tag: Tag
    raw: bytes
    result: Result


class Learner(Protocol):
    """The methods of `Filter` that a review calls."""

    def classify(self, raw: bytes) -> Result:
        """Give the verdict on a message."""

    def learn_many(self, lessons: Iterable[tuple[None, Lesson]]) -> None:
        """Learn lessons durably."""

    def forget(self, raw: bytes) -> bool:
        """Erase what a message taught."""

    def status(self) -> Status:
        """Tell what the model holds."""


@dataclass(eq=False)
class _Candidate(Generic[Tag]):
    tag: Tag
    raw: bytes
    identity: bytes
    features: Features
    log_odds: float = 0.0
    adjustment: float = 0.0
    """What the judge added to the scorer's log-odds when the message was read. Finding it again
    after each answer would take a question from 0.25 to 0.9 s."""


class _Step(NamedTuple, Generic[Tag]):
    """An answer or a skip, with all that undoing it needs."""

    asked: _Candidate[Tag]
    label: Label | None
    earlier: Entry | None
    """What another process taught of this message while the question was open."""


class Review(Generic[Tag]):
    """One sitting of questions and answers. `Filter.review` makes it; use it from one thread."""

    def __init__(
        self,
        messages: Iterable[tuple[Tag, bytes]],
        learner: Learner,
        model: "SiteModel | UserModel",
        judge: Callable[[], Judge],
        cutoffs: Cutoffs,
        lock: AbstractContextManager[object],
    ) -> None:
        self._batches = in_batches(messages)
        self._learner, self._model, self._lock = learner, model, lock
        self._latest_judge, self._cutoffs = judge, cutoffs
        self._pool: list[_Candidate[Tag]] = []
        self._seen: set[bytes] = set()
        self._steps: list[_Step[Tag]] = []
        self._open: _Candidate[Tag] | None = None

    @property
    def answers(self) -> list[tuple[Tag, Label | None]]:
        """The answers so far, in order and without those undone. A skip has the label None."""
        return [(step.asked.tag, step.label) for step in self._steps]

    def question(self, reading_seconds: float = math.inf) -> Question[Tag] | None:
        """Return the open question, or choose the next one. None means that none is left.

        Before choosing, it reads more mail for up to this long, or until it has a question.
        """
        deadline = time.monotonic() + reading_seconds
        while not self._open and time.monotonic() < deadline and self.read_ahead():
            pass
        while not self._open:
            self._open = self._choose()
            if not self._open and not self.read_ahead():
                return None
        return Question(self._open.tag, self._open.raw, self._learner.classify(self._open.raw))

    def answer(self, label: str) -> None:
        """Learn the open question's message as ham or spam. Durable on return."""
        asked = self._open_candidate()
        with self._lock:
            self._model.folder.sync()
            row = self._model.folder.find_all(self._model.user, [asked.identity]).get(
                asked.identity
            )
            self._learner.learn_many([(None, Lesson(asked.raw, label))])
        self._close(_Step(asked, Label(label), row.entry if row else None))

    def skip(self) -> None:
        """Learn nothing from the open question, and ask about neither it nor its copies again."""
        self._close(_Step(self._open_candidate(), None, None))

    def undo(self) -> bool:
        """Take back the last answer or skip, and reopen its question. False if there is none."""
        if not self._steps:
            return False
        asked, label, earlier = self._steps[-1]
        if label:
            self._learner.forget(asked.raw)
            if earlier:
                lesson = Lesson(asked.raw, earlier.label, earlier.inferred, bool(earlier.contacts))
                self._learner.learn_many([(None, lesson)])
        self._steps.pop()
        if self._open:
            self._pool.append(self._open)
        self._open = asked
        return True

    def read_ahead(self) -> bool:
        """Read a few more messages, as while waiting for an answer. False if all are read."""
        if (batch := next(self._batches, None)) is None:
            return False
        by_identity = {
            identity: (tag, raw)
            for tag, raw in zip(*batch, strict=True)
            if raw.strip() and (identity := identify(raw)) not in self._seen
        }
        self._seen.update(by_identity)
        for identity in self._taught(list(by_identity)):
            del by_identity[identity]
        judge = self._judge()
        readings = read([raw for _, raw in by_identity.values()])
        for (identity, (tag, raw)), reading in zip(by_identity.items(), readings, strict=True):
            candidate = _Candidate(tag, raw, identity, reading.features)
            if not self._is_covered(candidate, judge, self._steps):
                with self._lock:
                    judgement = judge.judge(reading, raw, self._cutoffs)
                candidate.log_odds = judgement.log_odds
                candidate.adjustment = sum(judgement.reasons.values())
                self._pool.append(candidate)
        self._trim()
        return True

    def _judge(self) -> Judge:
        with self._lock:
            return self._latest_judge()

    def _taught(self, identities: Sequence[bytes]) -> set[bytes]:
        """Select the messages that the site has taught, or the user who reviews."""
        with self._lock:
            users, folder = {SITE, self._model.user}, self._model.folder
            return {identity for user in users for identity in folder.find_all(user, identities)}

    def _open_candidate(self) -> _Candidate[Tag]:
        if not self._open:
            raise RuntimeError("no question is open; call question() first")
        return self._open

    def _close(self, step: _Step[Tag]) -> None:
        self._steps.append(step)
        self._open = None
        self._pool = [
            each
            for each in self._pool
            if not choosing.are_near_copies(each.features, step.asked.features)
        ]

    def _choose(self) -> _Candidate[Tag] | None:
        """Take the best candidate out of the pool, and drop any better one that needs no asking."""
        judge = self._judge()
        for each in self._pool:
            each.log_odds = judge.scorer.assess(each.features).log_odds + each.adjustment
        while self._pool:
            ranking = choosing.ranked(
                [each.features for each in self._pool],
                [each.log_odds for each in self._pool],
                [step.asked.features for step in self._steps],
                self._learner.status().messages,
            )
            for candidate in [self._pool[place] for place in ranking]:
                self._pool.remove(candidate)
                if self._needs_asking(candidate, judge):
                    return candidate
        return None

    def _needs_asking(self, candidate: _Candidate[Tag], judge: Judge) -> bool:
        """Check what may have changed since a candidate was read, and whether a rule decides it."""
        return not (
            self._taught([candidate.identity])
            or self._is_covered(candidate, judge, ())
            or self._learner.classify(candidate.raw).decided_by
        )

    def _is_covered(
        self, candidate: _Candidate[Tag], judge: Judge, steps: Sequence[_Step[Tag]]
    ) -> bool:
        """Tell whether a message is a near copy of a taught one, or of one that was asked about."""
        probe = Probe(candidate.features, candidate.raw)
        with self._lock:
            sketches = [taught.sketches(label) for taught in judge.taught for label in Label]
        return any(each.has_near(probe) for each in sketches) or any(
            choosing.are_near_copies(candidate.features, s.asked.features) for s in steps
        )

    def _trim(self) -> None:
        """Keep by turns the least sure and the first read, which stand for the mail as a whole."""
        unsure_first = sorted(self._pool, key=lambda each: abs(each.log_odds))
        by_turns = dict.fromkeys(chain.from_iterable(zip(unsure_first, self._pool, strict=True)))
        kept = set(_within_room(list(by_turns)[: tuning.REVIEW_POOL]))
        self._pool = [each for each in self._pool if each in kept]


def _within_room(candidates: list[_Candidate[Tag]]) -> Iterator[_Candidate[Tag]]:
    room = POOL_BYTES
    for each in candidates:
        if room > 0:
            room -= len(each.raw)
            yield each
