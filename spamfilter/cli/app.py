"""The `spamfilter` command as Typer sees it."""

import os
from typing import Annotated

import typer

from spamfilter import __version__
from spamfilter.cli.declarations import classifying, evaluating, keeping, learning, remote, serving
from spamfilter.errors import UsageError

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (learning, classifying, evaluating, keeping, serving):
    app.add_typer(group.app)
app.add_typer(remote.app, name="imap")


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code."""
    try:
        code: int | None = app(arguments, prog_name="spamfilter", standalone_mode=False)
    except typer.TyperException as error:
        cause = error.format_message().rstrip(".")
        raise UsageError(f"{cause}; see 'spamfilter --help'") from error
    except SystemExit as stop:
        # Typer ends a closed pipe with 1, which means "spam".
        return os.EX_IOERR if stop.code else os.EX_OK
    return code or os.EX_OK


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"spamfilter {__version__}")
        raise typer.Exit


@app.callback()
def _spamfilter(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """A naive Bayes spam filter.

    \b
    Example:
      spamfilter train ~/Maildir
      spamfilter classify < message.eml

    An option with a default can also be set as SPAMFILTER_<NAME> or in the settings file.

    \b
    Exit codes: 0 done, 64 bad usage, 65 not mail or damaged model, 66 unreadable path,
    69 server or database unreachable, 70 internal error, 74 cannot write,
    75 try again later, 77 login rejected, 78 bad setting.
    """
