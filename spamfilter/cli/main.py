"""The entry point: run the command that the arguments name, and end every failure in one line."""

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
    """Run a program on our arguments, and exit. A `failure_code` replaces every error's code."""
    # We use no BLAS threads, and their stacks alone overflow the 256 MiB that Dovecot allows.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports make many objects and few cycles. The default costs one message 4 to 8% more time.
    gc.set_threshold(100_000)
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
    """Exit without the interpreter's clean-up, which would take the hook from 89 ms to 106 ms.

    That loses nothing, as commands close all that they open.
    """
    if "joblib" in sys.modules:  # its workers are stopped by an exit handler
        sys.exit(code)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # a command has reported any output that it lost
            stream.flush()
    os._exit(code)


def dispatch(words: list[str]) -> int:
    """Run the command that the words name, and return its exit code.

    Typer is loaded only for help, completion and mistakes: it takes `status` from 96 ms to 184 ms.
    """
    if words[:1] == ["filter"] and not {"--help", "-h"} & set(words):
        from spamfilter.cli.commands.filter import run_despite_mistakes  # noqa: PLC0415

        return run_despite_mistakes(words[1:])
    with output_checked():
        if name := commands.named_by(words):
            command = commands.load(name)
            if (given := command.parse(words[len(name.split()) :])) is not None:
                return commands.call(command, given)
        from spamfilter.cli import app  # noqa: PLC0415

        return app.run(words)
