"""Tell whether a folder is full of spam, before its mail is learned as ham.

Training asks this of each folder whose name says nothing, on disk and in an IMAP account.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property

from spamfilter.api import Filter, Lesson
from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.mailboxes.rules import STAND_IN_MESSAGES


class Screen:
    """Classifies samples of folders, with the user's model if that is trained.

    On a first run it is not. A temporary model then learns the first `lessons` of each class, and
    the one that has learned more judges. `lessons` is read at the first sample, if at all.
    """

    def __init__(self, model: Filter | None, lessons: Iterable[Lesson]) -> None:
        self._model, self._lessons = model, lessons
        self._stack = ExitStack()

    def close(self) -> None:
        """Remove the temporary model."""
        self._stack.close()

    def verdicts(self, sample: Iterable[bytes]) -> list[Verdict]:
        """Classify messages, for `mailboxes.rules.is_full_of_spam`. Rules have no say."""
        results = self._judge.classify_many(enumerate(sample))
        return [result.verdict for _, result in results if not result.decided_by]

    @cached_property
    def _judge(self) -> Filter:
        if self._model and self._model.status().is_trained:
            return self._model
        from tempfile import TemporaryDirectory  # noqa: PLC0415 - most runs need none

        folder = self._stack.enter_context(TemporaryDirectory(prefix="spamfilter-"))
        temporary = self._stack.enter_context(Filter(folder))
        temporary.learn_many(enumerate(_first_of_each_class(self._lessons)))
        return max(self._model or temporary, temporary, key=lambda each: each.status().own_share)


def _first_of_each_class(lessons: Iterable[Lesson]) -> Iterable[Lesson]:
    taken = Counter[str]()
    for lesson in lessons:
        if taken[lesson.label] < STAND_IN_MESSAGES:
            taken[lesson.label] += 1
            yield lesson
        if taken.total() == len(Label) * STAND_IN_MESSAGES:
            return
