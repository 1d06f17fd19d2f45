"""The commands that teach a model."""

from typing import Annotated

import typer

from spamfilter.cli.commands import forget, train
from spamfilter.cli.declarations.labels import LabelledCommand
from spamfilter.cli.declarations.options import PATH_HELP, DryRun, Ham, Json, Spam, with_settings
from spamfilter.cli.settings.common import LEARNING, LOCATING
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.sources import sources_of

app = typer.Typer()

Attached = Annotated[
    bool,
    typer.Option(
        "--attached", help="Take the messages forwarded as attachments, and not their wrappers."
    ),
]


@app.command("train", cls=LabelledCommand)
@with_settings(*LEARNING)
def _train(
    *,
    folders: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MAILDIR",
            help="A tree of folders: Junk is spam, and other mail is ham once you have read it. "
            "Trash, Drafts and all that is in doubt are skipped.",
        ),
    ] = None,
    spam: Spam = None,
    ham: Ham = None,
    attached: Attached = False,
    dry_run: DryRun = False,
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
      spamfilter train --attached --spam ~/Maildir/.Reports
    """
    sources = sources_of(spam, ham, folders)
    return train.run(sources, settings, attached=attached, dry_run=dry_run, as_json=as_json)


@app.command("forget")
@with_settings(*LOCATING)
def _forget(
    *,
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help=PATH_HELP)],
    attached: Attached = False,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Erase what these messages taught.

    Writes only to the model's folder. Exits 0 also for a message that was never learned.

    \b
    Example:
      spamfilter forget misfiled.eml
    """
    return forget.run(paths, settings, attached=attached, as_json=as_json)
