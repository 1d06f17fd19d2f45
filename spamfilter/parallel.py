"""Apply a function to a stream of messages on several cores, in order and in bounded memory.

Workers are forked, so they start at once and share the scoring table. joblib's streaming backend
starts new interpreters, each of which must import NumPy and open the model again.
"""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

Tag = TypeVar("Tag")
Answer = TypeVar("Answer")

BATCH_MESSAGES = 48
"""Spreads NumPy's cost for each call, while the arrays still fit the processor's cache."""
BATCH_BYTES = 2 << 20
_BATCHES_WORTH_WORKERS = 6
_BATCHES_AHEAD_PER_WORKER = 8
_MAX_BYTES_AHEAD = 64 << 20

_work: Callable[[Sequence[bytes]], Sequence[Any]]  # set in each worker


def available_cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_messages(
    work: Callable[[Sequence[bytes]], Sequence[Answer]],
    messages: Iterable[tuple[Tag, bytes]],
    jobs: int,
) -> Iterator[tuple[Tag, Answer]]:
    """Yield each message's tag with the answer that `work` gives for it."""
    batches = _batches(messages)
    first = list(islice(batches, _BATCHES_WORTH_WORKERS)) if jobs > 1 else []
    if len(first) == _BATCHES_WORTH_WORKERS:
        yield from _in_workers(work, chain(first, batches), jobs)
    else:
        for tags, raws in chain(first, batches):
            yield from zip(tags, work(raws), strict=True)


def _batches(messages: Iterable[tuple[Tag, bytes]]) -> Iterator[tuple[list[Tag], list[bytes]]]:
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


def _in_workers(
    work: Callable[[Sequence[bytes]], Sequence[Answer]],
    batches: Iterable[tuple[list[Tag], list[bytes]]],
    jobs: int,
) -> Iterator[tuple[Tag, Answer]]:
    # Imported here, as a single message would pay 20 ms for them.
    from concurrent.futures import ProcessPoolExecutor  # noqa: PLC0415
    from multiprocessing import get_context  # noqa: PLC0415

    pool = ProcessPoolExecutor(jobs, get_context("fork"), _start_worker, (work,))
    ahead: deque[tuple[list[Tag], int, Future[Sequence[Answer]]]] = deque()
    try:
        for tags, raws in batches:
            ahead.append((tags, sum(map(len, raws)), pool.submit(_run, raws)))
            while len(ahead) > jobs * _BATCHES_AHEAD_PER_WORKER or (
                len(ahead) > 1 and sum(size for _, size, _ in ahead) > _MAX_BYTES_AHEAD
            ):
                done_tags, _, answers = ahead.popleft()
                yield from zip(done_tags, answers.result(), strict=True)
        for tags, _, answers in ahead:
            yield from zip(tags, answers.result(), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Sequence[bytes]], Sequence[Any]]) -> None:
    from multiprocessing import parent_process  # noqa: PLC0415
    from threading import Thread  # noqa: PLC0415

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(os.EX_SOFTWARE)

    global _work  # noqa: PLW0603
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports Ctrl-C, once
    Thread(target=exit_with_parent, daemon=True).start()


def _run(raws: Sequence[bytes]) -> Sequence[Any]:
    return _work(raws)
