"""Write warnings, errors and progress bars. Text from mail cannot steer the terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import OutputError, SpamfilterError, cause_of

_REDRAW_SECONDS = 0.1

Advance = Callable[[int], object]
"""Counts this much as done, in bytes or in messages."""


class StoppedBySignal(BaseException):
    """Ends a command as KeyboardInterrupt does. Its argument is the signal's number."""


def printable(text: str) -> str:
    """Escape control characters and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def warn(message: str) -> None:
    """Write one line to standard error. A full or closed log must not stop the mail."""
    if sys.stderr:
        with suppress(OSError):
            print(f"spamfilter: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def output_checked() -> Iterator[None]:
    """Flush standard output at the end, and raise `OutputError` if writing to it fails."""
    # Without a standard output, one that cannot be written fails like any other.
    sys.stdout = sys.stdout or open(os.devnull)  # noqa: SIM115
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Otherwise Python fails again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OutputError(
            f"input or output failed ({cause_of(error)}); check the free space and try again"
        ) from error


def report(error: Exception) -> int:
    """Write an error as one line, and return its exit code."""
    if isinstance(error, SpamfilterError):
        if not isinstance(error.__cause__, BrokenPipeError):  # `| head` needs no remark
            warn(str(error))
        return error.exit_code
    warn(f"internal error ({type(error).__name__}: {error}); please report it")
    return os.EX_SOFTWARE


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
