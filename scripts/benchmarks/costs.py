"""Run a command, and measure its time, its memory and the size of its model. For Linux."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event
from typing import NamedTuple

from peers import run

DISK_SAMPLE_SECONDS = 0.025
DISK_SAMPLES_PER_MEMORY_SAMPLE = 10
"""Reading the memory of a process takes milliseconds, from the cores that it runs on."""


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    memory_bytes: int = 0
    """The peak of all its processes' summed PSS, or of the largest one's RSS if that is more."""
    disk_bytes: int = 0
    """The largest size that the model was seen to have."""
    output: bytes = b""


def timed(*commands: Sequence[str | Path], stdin: bytes = b"") -> Cost:
    """Measure only the wall time, of some commands in a row."""
    start = time.perf_counter()
    output = b"".join(run(command, stdin) for command in commands)
    return Cost(time.perf_counter() - start, output=output)


def watched(command: Sequence[str | Path], model: Path, stdin: bytes = b"") -> Cost:
    """Measure everything. No other child of this process may be running."""
    done = Event()
    with ThreadPoolExecutor(1) as pool, NamedTemporaryFile() as note:
        peaks = pool.submit(_peaks_until, done, model)
        try:
            # Our own count of a child's peak would start at the size of this process.
            cost = timed(["time", "-f", "%M", "-o", note.name, *command], stdin=stdin)
        finally:
            done.set()
        memory, disk = peaks.result()
        return cost._replace(memory_bytes=max(memory, int(note.read()) * 1024), disk_bytes=disk)


def _peaks_until(done: Event, model: Path) -> tuple[int, int]:
    memory = disk = 0
    for number in count(1):
        is_last = done.wait(DISK_SAMPLE_SECONDS)
        with suppress(OSError):  # files and processes come and go
            disk = max(disk, sum(path.stat().st_size for path in model.iterdir()))
            if not number % DISK_SAMPLES_PER_MEMORY_SAMPLE:
                memory = max(memory, sum(_shares_below(os.getpid())))
        if is_last:
            break
    return memory, disk


def _shares_below(pid: int) -> Iterator[int]:
    """Yield the PSS of each descendant: its resident bytes, with shared pages divided up."""
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            rollup = Path(f"/proc/{child}/smaps_rollup").read_text()
            yield from (int(size) * 1024 for size in re.findall(r"\nPss: *(\d+)", rollup))
            yield from _shares_below(child)
