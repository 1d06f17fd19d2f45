"""The commands' arguments and help. Each command's work is in the module of its name."""

import os
from typing import Annotated

import typer

from spamfilter import __version__
from spamfilter.bayes.verdict import Label
from spamfilter.cli import classify, forget, status, train
from spamfilter.cli.options import with_settings
from spamfilter.cli.settings import CLASSIFYING, FILTERING, JOBS, LOCATING, Settings
from spamfilter.errors import UsageError

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_PATH_HELP = "A message, an mbox, a Maildir, an MH or plain folder, compressed or not; - is stdin."
Json = Annotated[bool, typer.Option(classify.JSON_FLAG, help="Print JSON.")]


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code."""
    _refuse_extra_spam(arguments)
    try:
        code: int | None = app(arguments, prog_name="spamfilter", standalone_mode=False)
    except typer.TyperException as error:
        cause = error.format_message().rstrip(".")
        raise UsageError(f"{cause}; see 'spamfilter --help'") from error
    except SystemExit as stop:
        # Typer ends a closed pipe with 1, which means "spam".
        return os.EX_IOERR if stop.code else os.EX_OK
    return code or os.EX_OK


def _refuse_extra_spam(arguments: list[str]) -> None:
    """In `--spam junk/*`, all paths but the first would be Maildirs, and so ham."""
    for option, following in zip(arguments, arguments[2:], strict=False):
        if option == "--spam" and not following.startswith("-"):
            raise UsageError(
                f"--spam takes one path, but {following} follows it; "
                "repeat --spam, name the folder that holds them, or put a MAILDIR first"
            )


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
    70 internal error, 74 cannot write, 75 try again later, 78 bad setting.
    """


@app.command("train")
@with_settings(*LOCATING, JOBS)
def _train(
    *,
    folders: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MAILDIR",
            help="A tree of folders: Junk or Spam is spam, Trash and Drafts are skipped, "
            "the rest is ham.",
        ),
    ] = None,
    spam: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help=f"Spam; may repeat. {_PATH_HELP}")
    ] = None,
    ham: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Legitimate mail; may repeat.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each folder's label and learn nothing.")
    ] = False,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Learn from spam and ham.

    Writes only to the model's folder. A known message counts once, and the other label moves it.
    Exits 65 or 66 if a file could not be read, after learning the rest.

    \b
    Example:
      spamfilter train --spam junk.mbox --ham ~/Mail/archive
      spamfilter train --dry-run ~/Maildir
    """
    given = ((Label.SPAM, spam), (Label.HAM, ham), (None, folders))
    sources = [train.Source(path, label) for label, paths in given for path in paths or ()]
    return train.run(sources, settings, dry_run=dry_run, as_json=as_json)


@app.command("forget")
@with_settings(*LOCATING)
def _forget(
    *,
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help=_PATH_HELP)],
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Erase what these messages taught.

    Writes only to the model's folder. Exits 0 also for a message that was never learned.

    \b
    Example:
      spamfilter forget misfiled.eml
    """
    return forget.run(paths, settings, as_json=as_json)


@app.command("classify")
@with_settings(*CLASSIFYING)
def _classify(
    *,
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help=_PATH_HELP)] = None,
    check: Annotated[
        bool, typer.Option(classify.CHECK_FLAG, help="Exit 1 if any message is spam.")
    ] = False,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Print a verdict for each message.

    A line holds ham, unsure or spam, the probability of spam, its log-odds and the source. Reads
    stdin without a PATH, learns nothing, and exits 0 on any verdict.

    \b
    Example:
      spamfilter classify < message.eml
      spamfilter classify --json ~/Maildir/new
    """
    return classify.run(paths or [], settings, check=check, as_json=as_json)


@app.command("filter")
@with_settings(*FILTERING)
def _filter(*, settings: Settings) -> int:  # noqa: ARG001
    """Copy stdin to stdout with a verdict header.

    Forged X-Spamfilter headers are removed; every other byte stays. If the model or the settings
    are broken, the message passes as "X-Spamfilter: error". Exit 0 means that it was written whole.

    \b
    Example:
      spamfilter filter < message.eml > tagged.eml
    """
    # Declared for the help and for completion. `main` runs the hook without loading Typer.
    raise UsageError("'filter' must be the first argument; see 'spamfilter filter --help'")


@app.command("status")
@with_settings(*LOCATING)
def _status(*, as_json: Json = False, settings: Settings) -> int:
    """Show what the model holds.

    \b
    Example:
      spamfilter status --json
    """
    return status.run(settings, as_json=as_json)
