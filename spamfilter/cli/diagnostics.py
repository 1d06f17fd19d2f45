"""Write diagnostics. Names from mail and disk stay on one line and cannot steer a terminal."""

import os
import sys
from contextlib import suppress

from spamfilter.errors import SpamfilterError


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


def report(error: Exception) -> int:
    """Write an error as one line, and return its exit code."""
    if isinstance(error, SpamfilterError):
        warn(str(error))
        return error.exit_code
    warn(f"internal error ({type(error).__name__}: {error}); please report it")
    return os.EX_SOFTWARE
