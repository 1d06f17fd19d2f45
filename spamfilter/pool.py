"""Share batches between this process and forked helpers, and collect their answers in order.

A batch and then its answer lie in a slot of shared memory, and only the slots' numbers pass through
pipes. So nobody blocks on a full pipe, no thread is needed, and this process works too.

That saves 14% of the processor time that `concurrent.futures.ProcessPoolExecutor` needs to classify
a corpus with two jobs: 2.23 s against 2.58 s for the SpamAssassin corpus, and 0.95 s against 1.11 s
for Enron 1. `multiprocessing.Pool` is slower still.
"""

import mmap
import os
import pickle
import resource
import select
import signal
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Generic, NoReturn, TypeVar

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")

SLOT_BYTES = 3 << 20
"""The size of a slot. A batch whose messages or answers do not fit is done by this process."""
MAX_HELPERS = 15
"""The most helpers to fork, as one process cannot read mail quickly enough to feed more."""
_SPARE_SLOTS = 48
"""The slots beyond one for each process. They keep the helpers busy while the caller commits."""
_FAILED = 0x80  # is added to a slot's number, which travels as one byte
_PARENT_CHECK_MILLISECONDS = 200


class Pool(Generic[Batch, Answer]):
    """Applies `work` to batches. Whoever is idle takes the next: a helper, or the caller."""

    def __init__(self, work: Callable[[Batch], Answer], helpers: int) -> None:
        helpers, spare_slots = min(helpers, MAX_HELPERS), _SPARE_SLOTS
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            helpers, spare_slots = min(helpers, 2), 2  # slots take address space, used or not
        self._work = work
        self._slots = [mmap.mmap(-1, SLOT_BYTES) for _ in range(1 + helpers + spare_slots)]
        self._free = list(range(len(self._slots)))
        self._unanswered: deque[int] = deque()
        self._batches: dict[int, Batch] = {}
        self._answers: dict[int, Answer] = {}
        self._helpers: dict[int, int] = {}
        """The helpers' process ids, by the pipe on which each reports its finished slots."""
        self._queue_reader, self._queue_writer = os.pipe()
        os.set_blocking(self._queue_reader, False)
        with suppress(OSError):  # where processes are rationed, fewer will do
            for _ in range(helpers):
                self._fork()

    def close(self) -> None:
        """End the helpers."""
        for reports, pid in self._helpers.items():
            with suppress(ProcessLookupError, ChildProcessError):  # the program may reap its own
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            os.close(reports)
        os.close(self._queue_reader)
        os.close(self._queue_writer)

    def submit(self, batch: Batch) -> Iterator[Answer]:
        """Queue a batch. If no slot is left, yield the oldest answer."""
        self._unanswered.append(slot := self._free.pop())
        self._batches[slot] = batch
        if _store(batch, self._slots[slot]):
            os.write(self._queue_writer, bytes([slot]))
        else:
            self._do(slot)
        if not self._free:
            yield self._oldest()

    def drain(self) -> Iterator[Answer]:
        """Yield all answers that are left."""
        while self._unanswered:
            yield self._oldest()

    def _oldest(self) -> Answer:
        slot = self._unanswered.popleft()
        while slot not in self._answers:
            if not self._collect(timeout=0):
                if (waiting := self._take_queued_slot()) is not None:
                    self._do(waiting)
                else:
                    self._collect(timeout=None)
        self._free.append(slot)
        return self._answers.pop(slot)

    def _do(self, slot: int) -> None:
        self._answers[slot] = self._work(self._batches.pop(slot))

    def _collect(self, timeout: int | None) -> bool:
        """Take the answers that helpers have finished, and tell whether there were any."""
        ready = _readable(*self._helpers, timeout=timeout)
        for reports in ready:
            if not (finished := os.read(reports, len(self._slots))):
                raise RuntimeError("a worker process died")
            for slot in finished:
                if slot >= _FAILED:
                    self._do(slot - _FAILED)  # so that a fault is raised here, with its traceback
                else:
                    self._answers[slot] = pickle.loads(self._slots[slot])
                    del self._batches[slot]
        return bool(ready)

    def _take_queued_slot(self) -> int | None:
        """Return the slot of a batch that nobody has begun, if there is one."""
        try:
            return os.read(self._queue_reader, 1)[0]
        except BlockingIOError:
            return None

    def _fork(self) -> None:
        parent, (reports, reports_writer) = os.getpid(), os.pipe()
        try:
            if not (pid := os.fork()):
                self._run_helper(parent, reports_writer)
        except OSError:
            os.close(reports)
            raise
        finally:
            os.close(reports_writer)
        self._helpers[reports] = pid

    def _run_helper(self, parent: int, reports: int) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports Ctrl-C, once
            while os.getppid() == parent:
                if (slot := self._take_queued_slot()) is None:
                    _readable(self._queue_reader, timeout=_PARENT_CHECK_MILLISECONDS)
                    continue
                memory, is_done = self._slots[slot], False
                with suppress(Exception):
                    is_done = _store(self._work(pickle.loads(memory)), memory)
                os.write(reports, bytes([slot if is_done else slot + _FAILED]))
        finally:
            os._exit(os.EX_OK)


def _store(value: object, memory: mmap.mmap) -> bool:
    """Write a value into a slot, and tell whether it fits."""
    memory.seek(0)
    try:
        pickle.dump(value, memory, pickle.HIGHEST_PROTOCOL)
    except ValueError:
        return False
    return True


def _readable(*pipes: int, timeout: int | None) -> list[int]:
    poll = select.poll()  # select() fails in a program with a thousand open files
    for pipe in pipes:
        poll.register(pipe, select.POLLIN)
    return [pipe for pipe, _ in poll.poll(timeout)]
