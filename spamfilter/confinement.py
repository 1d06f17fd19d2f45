"""Run code that hostile input could hang or crash in a short-lived child process.

The child is a fork, so it starts in a few milliseconds with the caller's libraries loaded. It
answers through shared memory, and the kernel ends it at a limit, so the caller only has to wait.
"""

import faulthandler
import gc
import mmap
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

Answer = TypeVar("Answer")

MAX_PROCESSOR_SECONDS = 1
"""Unlike the time on the clock, it does not depend on how busy the machine is."""
MAX_WAITING_SECONDS = 30
"""Ends a child that hangs without working, as on a lock that another thread held at the fork."""
MAX_MEMORY_BYTES = 128 << 20
"""The address space that the child may add to the caller's. Only Linux enforces it."""
MAX_ANSWER_BYTES = 16 << 20


def run_confined(work: Callable[[], Answer]) -> Answer | None:
    """Return the result of `work`, or None if it fails, exceeds a limit or cannot be started."""
    try:
        with mmap.mmap(-1, 1 + MAX_ANSWER_BYTES) as shared:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                pid = os.fork()  # Python 3.12 warns if there are threads
            if not pid:
                _answer(work, shared)
            with suppress(ChildProcessError):  # the program may reap its children itself
                os.waitpid(pid, 0)
            is_complete = shared.read_byte()
            return pickle.load(shared) if is_complete else None
    except (OSError, MemoryError):
        return None


def _answer(work: Callable[[], object], shared: mmap.mmap) -> NoReturn:
    """Write the result after the first byte of `shared`, and then set that byte."""
    try:
        _isolate()
        _set_limits()
        shared.seek(1)
        pickle.dump(work(), shared)
        shared[0] = 1
    finally:
        os._exit(0)


def _isolate() -> None:
    """Keep the child from finalising the caller's objects, and from writing to its mail or log."""
    gc.disable()
    faulthandler.disable()
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for output in (1, 2):
        os.dup2(nowhere, output)


def _set_limits() -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(MAX_WAITING_SECONDS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_PROCESSOR_SECONDS, MAX_PROCESSOR_SECONDS))
    with suppress(FileNotFoundError), open("/proc/self/statm", "rb") as sizes:
        most = int(sizes.read().split()[0]) * mmap.PAGESIZE + MAX_MEMORY_BYTES
        inherited, _ = resource.getrlimit(resource.RLIMIT_AS)
        if inherited == resource.RLIM_INFINITY or most < inherited:
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
