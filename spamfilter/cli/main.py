"""The entry point: choose the quickest way to a command, and end every failure in one line."""

import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from spamfilter.cli import plain
from spamfilter.cli.terminal.diagnostics import output_checked, report


def main() -> NoReturn:
    """Run the `spamfilter` command."""
    run_program(_dispatch)


def run_program(program: Callable[[list[str]], int], *, failure_code: int = 0) -> NoReturn:
    """Run a program on our arguments and exit. A `failure_code` stands for all of sysexits."""
    # We use no BLAS threads, and their stacks alone overflow the 256 MiB that Dovecot allows.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # imports and batches make many objects and next to no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = program(sys.argv[1:])
    except Exception as error:  # noqa: BLE001 - a traceback exits 1, which means "spam"
        code = report(error)
        code = failure_code or code
    except KeyboardInterrupt:
        code = failure_code or 130
    _exit(code)


def _exit(code: int) -> NoReturn:
    """Commands close all that they open. Taking NumPy apart would cost a hook a tenth more."""
    if "joblib" in sys.modules:  # its workers are stopped by an exit handler
        sys.exit(code)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # a command has reported any output that it lost
            stream.flush()
    os._exit(code)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["filter"] and not {"--help", "-h"} & set(arguments):
        from spamfilter.cli.commands import hook  # noqa: PLC0415

        return hook.run(arguments[1:])
    with output_checked():
        if arguments and (code := plain.run(arguments[0], arguments[1:])) is not None:
            return code
        from spamfilter.cli import app  # noqa: PLC0415

        return app.run(arguments)
