"""Share batches between this process and forked helpers, and collect their answers in order.

A batch and then its answer lie in a slot of shared memory, and only the slots' numbers pass through
pipes. So nobody blocks on a full pipe, and no thread is needed. `concurrent.futures` would copy
each batch through a pipe, and leave this process to wait.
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
"""A batch or an answer that is larger stays with this process."""
MAX_HELPERS = 15
"""One process cannot read mail quickly enough for more."""
_SPARE_SLOTS = 48
"""Beside one for each process. They keep a helper busy while the caller commits."""
_FAILED = 0x80  # is added to a slot's number, which travels as one byte
_ORPHAN_MILLISECONDS = 200


class Pool(Generic[Batch, Answer]):
    """Whoever is idle takes the next batch: a helper, or this process while it waits."""

    def __init__(self, work: Callable[[Batch], Answer], helpers: int) -> None:
        helpers, spare_slots = min(helpers, MAX_HELPERS), _SPARE_SLOTS
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            helpers, spare_slots = min(helpers, 2), 2  # slots take address space, used or not
        self._work = work
        self._slots = [mmap.mmap(-1, SLOT_BYTES) for _ in range(1 + helpers + spare_slots)]
        self._free = list(range(len(self._slots)))
        self._open: deque[int] = deque()
        self._batches: dict[int, Batch] = {}
        self._answers: dict[int, Answer] = {}
        self._helpers: dict[int, int] = {}
        """Process ids, by the pipe on which each reports."""
        self._tickets, self._new_tickets = os.pipe()
        os.set_blocking(self._tickets, False)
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
        os.close(self._tickets)
        os.close(self._new_tickets)

    def submit(self, batch: Batch) -> Iterator[Answer]:
        """Queue a batch. If no slot is left, yield the oldest answer."""
        self._open.append(slot := self._free.pop())
        self._batches[slot] = batch
        if _store(batch, self._slots[slot]):
            os.write(self._new_tickets, bytes([slot]))
        else:
            self._do(slot)
        if not self._free:
            yield self._oldest()

    def drain(self) -> Iterator[Answer]:
        """Yield all answers that are left."""
        while self._open:
            yield self._oldest()

    def _oldest(self) -> Answer:
        slot = self._open.popleft()
        while slot not in self._answers:
            if not self._collect(timeout=0):
                if (waiting := self._take_ticket()) is not None:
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

    def _take_ticket(self) -> int | None:
        """Return the slot of a batch that nobody has begun, if there is one."""
        try:
            return os.read(self._tickets, 1)[0]
        except BlockingIOError:
            return None

    def _fork(self) -> None:
        parent, (reports, new_reports) = os.getpid(), os.pipe()
        try:
            if not (pid := os.fork()):
                self._help(parent, new_reports)
        except OSError:
            os.close(reports)
            raise
        finally:
            os.close(new_reports)
        self._helpers[reports] = pid

    def _help(self, parent: int, reports: int) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports Ctrl-C, once
            while os.getppid() == parent:
                if (slot := self._take_ticket()) is None:
                    _readable(self._tickets, timeout=_ORPHAN_MILLISECONDS)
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
