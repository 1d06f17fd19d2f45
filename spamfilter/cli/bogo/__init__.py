"""`spamfilter-bogo`: bogofilter's options, output and exit codes, for the programs that call it."""

from typing import NoReturn

from spamfilter.cli.bogo.options import EXIT_FAILURE
from spamfilter.cli.main import run_program
from spamfilter.cli.terminal import output_checked


def main() -> NoReturn:
    """Run the command."""
    run_program(_run, failure_code=EXIT_FAILURE)


def _run(arguments: list[str]) -> int:
    from spamfilter.cli.bogo import command  # noqa: PLC0415 - a broken library must exit 3 too

    with output_checked():
        return command.run(arguments)
