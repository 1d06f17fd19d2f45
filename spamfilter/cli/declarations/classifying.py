"""The commands that give verdicts."""

from typing import Annotated

import typer

from spamfilter.api import CLUES
from spamfilter.cli.arguments import CHECK_FLAG
from spamfilter.cli.commands import classify, explain
from spamfilter.cli.declarations.options import PATH_HELP, Json, with_settings
from spamfilter.cli.settings.common import CLASSIFYING, FILTERING, SCORING
from spamfilter.cli.settings.resolve import Settings
from spamfilter.errors import UsageError

app = typer.Typer()


@app.command("classify")
@with_settings(*CLASSIFYING)
def _classify(
    *,
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help=PATH_HELP)] = None,
    check: Annotated[bool, typer.Option(CHECK_FLAG, help="Exit 1 if any message is spam.")] = False,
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


@app.command("explain")
@with_settings(*SCORING)
def _explain(
    *,
    path: Annotated[str, typer.Argument(metavar="PATH", help=PATH_HELP, show_default=False)] = "-",
    clues: Annotated[int, typer.Option(metavar="N", min=0, help="Show this many clues.")] = CLUES,
    as_json: Json = False,
    settings: Settings,
) -> int:
    """Show why a message gets its verdict.

    The prior, the strongest clues and the rest add up to its log-odds. Beside each word is the
    share of its counts that came from spam, with a 95% credible interval. Reads stdin without a
    PATH.

    \b
    Example:
      spamfilter explain message.eml
    """
    return explain.run(path, settings, clues=clues, as_json=as_json)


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
