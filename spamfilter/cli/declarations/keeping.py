"""The commands that look after a model."""

import typer

from spamfilter.cli import status
from spamfilter.cli.declarations.options import Json, with_settings
from spamfilter.cli.settings.common import LOCATING
from spamfilter.cli.settings.resolve import Settings

app = typer.Typer()


@app.command("status")
@with_settings(*LOCATING)
def _status(*, as_json: Json = False, settings: Settings) -> int:
    """Show what the model holds.

    \b
    Example:
      spamfilter status --json
    """
    return status.run(settings, as_json=as_json)
