"""The entry point: choose the quickest way to a command, and end every failure in one line."""

import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from spamfilter.cli import commands
from spamfilter.cli.terminal import StoppedBySignal, output_checked, report


def main() -> NoReturn:
    """Run the `spamfilter` command."""
    run_program(dispatch)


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
    except StoppedBySignal as stop:
        code = 128 + stop.args[0]
    _exit(code)


def _exit(code: int) -> NoReturn:
    """Commands close all that they open. Taking NumPy apart would cost a hook a tenth more."""
    if "joblib" in sys.modules:  # its workers are stopped by an exit handler
        sys.exit(code)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # a command has reported any output that it lost
            stream.flush()
    os._exit(code)


def dispatch(words: list[str]) -> int:
    """Run the command that the words name, and return its exit code.

    Typer is loaded only for help, completion and mistakes.
    """
    if words[:1] == ["filter"] and not {"--help", "-h"} & set(words):
        from spamfilter.cli.commands.filter import run_despite_mistakes  # noqa: PLC0415

        return run_despite_mistakes(words[1:])
    with output_checked():
        for name in commands.MODULES:
            if words[: (length := len(name.split()))] == name.split():
                command = commands.load(name)
                if (given := command.parse(words[length:])) is not None:
                    return commands.call(command, given)
        from spamfilter.cli import app  # noqa: PLC0415

        return app.run(words)
