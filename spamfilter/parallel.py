"""Apply a function to a stream of messages on several cores, in order and in bounded memory.

Workers are forked, so they start at once and share the scoring table. joblib's streaming backend
starts new interpreters, each of which must import NumPy and open the model again.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import TypeVar

Tag = TypeVar("Tag")
Answer = TypeVar("Answer")

BATCH_MESSAGES = 32
"""The most messages in a batch: enough to spread NumPy's cost for each call, and still in cache."""
BATCH_BYTES = 1 << 20
_BATCHES_WORTH_WORKERS = 3


def available_cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_messages(
    work: Callable[[Sequence[bytes]], Sequence[Answer]],
    messages: Iterable[tuple[Tag, bytes]],
    jobs: int,
) -> Iterator[tuple[Tag, Answer]]:
    """Yield each message's tag with the answer that `work` gives for it."""
    batches = in_batches(messages)
    # Each process starts with cold caches, so a few batches are done here.
    for tags, raws in islice(batches, _BATCHES_WORTH_WORKERS if jobs > 1 else None):
        yield from zip(tags, work(raws), strict=True)
    if first := next(batches, None):
        yield from _in_pool(work, chain([first], batches), jobs)


def in_batches(messages: Iterable[tuple[Tag, bytes]]) -> Iterator[tuple[list[Tag], list[bytes]]]:
    """Yield the tags and the messages of each batch."""
    tags, raws, size = [], [], 0
    for tag, raw in messages:
        tags.append(tag)
        raws.append(raw)
        size += len(raw)
        if len(raws) == BATCH_MESSAGES or size >= BATCH_BYTES:
            yield tags, raws
            tags, raws, size = [], [], 0
    if raws:
        yield tags, raws


def _in_pool(
    work: Callable[[Sequence[bytes]], Sequence[Answer]],
    batches: Iterable[tuple[list[Tag], list[bytes]]],
    jobs: int,
) -> Iterator[tuple[Tag, Answer]]:
    from spamfilter.pool import Pool  # noqa: PLC0415 - a single message needs none

    waiting: deque[list[Tag]] = deque()
    with closing(Pool(work, jobs - 1)) as pool:
        for tags, raws in batches:
            waiting.append(tags)
            for answers in pool.submit(raws):
                yield from zip(waiting.popleft(), answers, strict=True)
        for answers in pool.drain():
            yield from zip(waiting.popleft(), answers, strict=True)
