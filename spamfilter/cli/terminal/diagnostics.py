"""Write diagnostics. Names from mail and disk stay on one line and cannot steer a terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilter.errors import OutputError, SpamfilterError, cause_of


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
