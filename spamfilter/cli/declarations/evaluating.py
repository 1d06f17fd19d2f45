"""The command that measures accuracy."""

from typing import Annotated

import typer

from spamfilter.cli.declarations.labels import LabelledCommand
from spamfilter.cli.declarations.options import Ham, Json, Spam, with_settings
from spamfilter.cli.settings.common import CONFIG, DECIDING, JOBS, MODEL
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.sources import sources_of

app = typer.Typer()

# Taken, so that a wrapper can pass the same --model to every command.
_UNUSED_MODEL = MODEL._replace(default=None, help="Not used: your model is never opened.")  # type: ignore[arg-type]


@app.command("evaluate", cls=LabelledCommand)
@with_settings(*DECIDING, JOBS, CONFIG, _UNUSED_MODEL)
def _evaluate(
    *,
    folders: Annotated[
        list[str] | None,
        typer.Argument(metavar="MAILDIR", help="A tree of folders, labelled as by train."),
    ] = None,
    spam: Spam = None,
    ham: Ham = None,
    index: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="'ham PATH' and 'spam PATH' lines in arrival order, as in TREC."
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="K", min=2, help="Cross-validate in K folds instead of replaying."),
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(
            metavar="SETTINGS",
            help="Test against these changes: a settings file, or name=value,name=value.",
        ),
    ] = None,
    report: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write an HTML page. Needs the report extra."),
    ] = None,
    worst: Annotated[
        int, typer.Option(metavar="N", min=0, help="List this many mistakes of each class.")
    ] = 10,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Measure accuracy on your own mail.

    Replays it by date through an empty model: each message is classified, and then learned. Works
    in a private temporary folder, and leaves your mail and your model alone. Exits 65 on too few
    messages, and 65 or 66 if a file could not be read.

    \b
    Example:
      spamfilter evaluate ~/Maildir --report report.html
      spamfilter evaluate --spam junk.mbox --ham archive --folds 5
      spamfilter evaluate --index corpus/index --compare method=bernoulli
    """
    from spamfilter.cli.commands.evaluate import command  # noqa: PLC0415 - scikit-learn takes a second

    return command.run(
        sources_of(spam, ham, folders),
        settings,
        index=index,
        folds=folds,
        compare=compare,
        report_path=report,
        worst=worst,
        as_json=as_json,
    )
