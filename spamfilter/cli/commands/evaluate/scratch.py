"""A private temporary folder. It holds a copy of the mail, so no signal may leave it behind."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from spamfilter.errors import ModelError

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    """Passes every `except Exception`, as KeyboardInterrupt does."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield the folder. After a signal, remove it and exit with the shell's code for that."""
    # What nohup has us ignore stays ignored.
    handlers = {n: own for n in _STOPS if (own := signal.getsignal(n)) is not signal.SIG_IGN}

    def handle_with(handler: "signal._HANDLER") -> None:
        for number in handlers:
            signal.signal(number, handler)

    def stop(number: int, _frame: object) -> None:
        # A second Ctrl-C must not cut the cleaning short.
        if not isinstance(sys.exception(), _Stopped):
            raise _Stopped(number)

    try:
        handle_with(stop)
        with TemporaryDirectory(prefix="spamfilter-") as folder:
            try:
                yield Path(folder)
            finally:
                handle_with(signal.SIG_IGN)
    except _Stopped as stopped:
        raise typer.Exit(128 + stopped.args[0]) from None
    except (OSError, ModelError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("; ")[0]
        raise ModelError(
            f"cannot work in the temporary folder ({cause}); "
            "free some space there, or name another in TMPDIR"
        ) from error
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
