"""The commands for IMAP accounts. Each loads IMAPClient only when it runs."""

from typing import Annotated

import typer

from spamfilter.cli.declarations.options import DryRun, Json, with_settings
from spamfilter.cli.settings.common import JOBS, LOCATING, SCORING
from spamfilter.cli.settings.remote import CONNECTING, REMOTE
from spamfilter.cli.settings.resolve import Settings

app = typer.Typer(
    help="""Learn from an IMAP account, and keep its inbox free of spam.

    The password comes from SPAMFILTER_IMAP_PASSWORD, --imap-password-command or a prompt.

    \b
    More exit codes: 66 no such folder, 69 no safe connection, 75 busy server, 77 login rejected.
    """
)

_Url = Annotated[
    str,
    typer.Argument(metavar="URL", help="imaps://USER@HOST[:PORT], or imap:// for STARTTLS."),
]
_Skip = Annotated[
    list[str] | None,
    typer.Option(metavar="FOLDER", help="Ignore this folder and those below it; may repeat."),
]


@app.command("train")
@with_settings(*CONNECTING, *LOCATING, JOBS)
def _train(
    *,
    url: _Url,
    spam: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="A folder of spam; may repeat.")
    ] = None,
    ham: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="A folder of legitimate mail; may repeat."),
    ] = None,
    skip: _Skip = None,
    rescan: Annotated[
        bool, typer.Option("--rescan", help="Fetch all mail again, not only what is new.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Learn from an account's folders.

    Junk is spam and the rest is ham, but Trash, Drafts, unread mail in the inbox and whatever is in
    doubt are skipped. With --spam or --ham, only those folders are read. Changes nothing on the
    server, and carries on where the last run ended.

    \b
    Example:
      spamfilter imap train imaps://me@example.org@mail.example.org
      spamfilter imap train imaps://me@mail.example.org --spam Junk --ham Archive
    """
    from spamfilter.cli.commands.imap import train  # noqa: PLC0415

    folders = train.Folders(spam or (), ham or (), skip or ())
    return train.run(url, folders, settings, rescan=rescan, dry_run=dry_run, as_json=as_json)


@app.command("watch")
@with_settings(*REMOTE, *SCORING)
def _watch(
    *,
    url: _Url,
    once: Annotated[bool, typer.Option("--once", help="Look once and exit, as for cron.")] = False,
    skip: _Skip = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what it would move and learn.")
    ] = False,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Move new spam to Junk, and learn from your moves.

    Moves only unread mail, and none until your own training is enough. Prints a line for each
    verdict and lesson. Exits 75 if another process watches the account.

    \b
    Example:
      spamfilter imap watch imaps://me@mail.example.org --imap-password-command 'pass mail'
    """
    from spamfilter.cli.commands.imap import watch  # noqa: PLC0415

    return watch.run(url, skip or (), settings, once=once, dry_run=dry_run, as_json=as_json)
