"""A progress bar on standard error, which leaves nothing behind."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_REDRAW_SECONDS = 0.1

Advance = Callable[[int], object]
"""Counts this much as done, in bytes or in messages."""


@contextmanager
def progress(activity: str, total: Callable[[], int]) -> Iterator[Advance]:
    """Show a bar if there is a terminal. Only then is the total worked out."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console  # noqa: PLC0415 - Rich takes 30 ms to load
    from rich.progress import Progress  # noqa: PLC0415

    console = Console(stderr=True, soft_wrap=True)
    # No thread redraws it, as forking workers beside a thread is unsafe.
    bar = Progress(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    task = bar.add_task(activity, total=(whole := total()))
    done, next_redraw = 0, 0.0

    def advance(amount: int) -> None:
        nonlocal done, next_redraw
        done += amount
        if done == whole:
            bar.update(task, description="Finishing")
        elif time.monotonic() < next_redraw:
            return
        bar.update(task, completed=done, refresh=True)
        next_redraw = time.monotonic() + _REDRAW_SECONDS

    with bar:
        console.show_cursor()  # or a kill would leave it hidden
        yield advance
