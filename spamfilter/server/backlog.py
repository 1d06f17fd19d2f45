"""The lessons that wait for the learner. Users take turns, and each one's stay in order."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Generic, Protocol, TypeVar


class _Lesson(Protocol):
    @property
    def layer(self) -> str | None: ...
    @property
    def size(self) -> int: ...


Waiting = TypeVar("Waiting", bound=_Lesson)


class Backlog(Generic[Waiting]):
    """Holds one queue of lessons for each user's layer, and serves the queues in turn."""

    def __init__(self) -> None:
        self._queues: dict[str | None, deque[Waiting]] = {}
        self._count = self._bytes = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Waiting]:
        """Yield all waiting lessons, starting with the one that `take` would return."""
        return chain.from_iterable(self._queues.values())

    def add(self, lesson: Waiting) -> None:
        """Put a lesson behind the others of its user."""
        self._queues.setdefault(lesson.layer, deque()).append(lesson)
        self._count += 1
        self._bytes += lesson.size

    def take(self) -> Waiting:
        """Remove the lesson whose turn it is, and send its user to the back."""
        layer = next(iter(self._queues))
        queue = self._queues[layer] = self._queues.pop(layer)
        return self._forget(queue.popleft())

    def shed(self, most_lessons: int, most_bytes: int) -> Iterator[Waiting]:
        """Remove and yield the newest lessons of the largest queue, until the rest fit."""
        while self._queues and (self._count > most_lessons or self._bytes > most_bytes):
            room = len if self._count > most_lessons else _bytes_of
            yield self._forget(max(reversed(self._queues.values()), key=room).pop())

    def _forget(self, lesson: Waiting) -> Waiting:
        self._count -= 1
        self._bytes -= lesson.size
        if not self._queues[lesson.layer]:
            del self._queues[lesson.layer]
        return lesson


def _bytes_of(queue: deque[Waiting]) -> int:
    return sum(lesson.size for lesson in queue)
