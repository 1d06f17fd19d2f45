"""The commands that look after a model."""

from typing import Annotated

import typer

from spamfilter.cli.commands import backup, status
from spamfilter.cli.declarations.options import Json, with_settings
from spamfilter.cli.settings.common import LOCATING, SITE
from spamfilter.cli.settings.resolve import Settings

app = typer.Typer()

File = Annotated[str, typer.Argument(metavar="FILE", help="- is a pipe.", show_default=False)]


@app.command("status")
@with_settings(*LOCATING)
def _status(
    *,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the counts against the ledger; exit 65 if not.")
    ] = False,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Show what the model holds.

    A shared model is fetched first.

    \b
    Example:
      spamfilter status --json
    """
    return status.run(settings, verify=verify, as_json=as_json)


@app.command("export")
@with_settings(*SITE)
def _export(*, path: File = "-", settings: Settings) -> int:
    """Write a portable backup of the model, users included.

    The file is as private as the mail. Writes to stdout without a FILE.

    \b
    Example:
      spamfilter export backup.jsonl
    """
    return backup.export(path, settings)


@app.command("import")
@with_settings(*SITE)
def _import(
    *,
    path: File = "-",
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard what the model holds now.")
    ] = False,
    settings: Settings,
) -> int:
    """Restore a backup from 'spamfilter export'.

    Reads stdin without a FILE. A damaged backup changes nothing, and exits 65.

    \b
    Example:
      spamfilter import backup.jsonl --model new-model
    """
    return backup.restore(path, settings, replace=replace)
