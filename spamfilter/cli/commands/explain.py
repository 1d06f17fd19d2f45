"""`spamfilter explain`: a verdict's reasons, drawn as bars."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from spamfilter.api import CLUES
from spamfilter.cli.commands.classify import as_object, as_text
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import open_filter
from spamfilter.cli.options import (
    JSON,
    PATH_HELP,
    Argument,
    Option,
    command,
)
from spamfilter.cli.settings import (
    SCORING,
    Settings,
)
from spamfilter.cli.terminal import printable

if TYPE_CHECKING:
    from spamfilter.bayes.explanation import Explanation

BAR_CELLS = 10
"""On each side. The strongest clue fills them, and longer bars end in an arrow."""
MIN_COLUMNS = 72
"""A narrower terminal wraps the lines, rather than have them cut."""


@command(
    Argument("path", "PATH", PATH_HELP, default="-"),
    Option("clues", "--clues", "Show this many clues.", "N", minimum=0, default=CLUES),
    JSON,
    settings=SCORING,
)
def run(*, path: str, clues: int, as_json: bool, settings: Settings) -> int:
    """Show why a message gets its verdict.

    The prior, the strongest clues and the rest add up to its log-odds. Beside each word is the
    share of its counts that came from spam, with a 95% credible interval. Reads stdin without a
    PATH.

    \b
    Example:
      spamfilter explain message.eml
    """
    with open_filter(settings) as model, Inputs([path], "Explaining", show_bar=False) as inputs:
        for number, mail in enumerate(inputs.read(path)):
            explanation = model.explain(mail.raw, clues)
            if as_json:
                terms = asdict(explanation)
                del terms["result"]
                print(json.dumps(as_object(mail.source, explanation.result) | terms))
            else:
                print("\n" * bool(number) + as_text(mail.source, explanation.result), end="\n\n")
                _draw(explanation)
    return inputs.exit_code


def _draw(explanation: "Explanation") -> None:
    from rich.console import Console  # noqa: PLC0415 - Rich takes 30 ms to load
    from rich.table import Column, Table  # noqa: PLC0415
    from rich.text import Text  # noqa: PLC0415

    console = Console(markup=False, emoji=False, highlight=False)
    console.width = max(console.width, MIN_COLUMNS)
    block = "#" if console.options.ascii_only else "█"
    full = max((abs(clue.evidence) for clue in explanation.clues if clue.interval), default=1)
    table = Table(
        Column("", overflow="fold"),
        Column("log-odds", justify="right", no_wrap=True),
        Column(f"{'ham |':>{BAR_CELLS + 1}} spam", no_wrap=True),
        Column("spam share (95%)", no_wrap=True),
        box=None,
        pad_edge=False,
    )

    def add(name: str, evidence: float, belief: str = "") -> None:
        cells = round(BAR_CELLS * abs(evidence) / full)
        bar = block * cells if cells <= BAR_CELLS else block * (BAR_CELLS - 1) + "<>"[evidence > 0]
        left, right = ("", bar) if evidence > 0 else (bar[::-1], "")
        drawn = Text.assemble((left.rjust(BAR_CELLS), "blue"), "|", (right, "red"))
        table.add_row(printable(name), f"{evidence:+.2f}", drawn, belief)

    add("(prior)", explanation.prior)
    for clue in explanation.clues:
        share = ""
        if clue.interval:
            low, high = clue.interval
            share = f"{clue.probability:.2f} ({low:.2f} to {high:.2f})"
        add(clue.name, clue.evidence, share)
    # The rest takes up the rounding, so that the printed column adds up too.
    total = round(explanation.result.log_odds, 2)
    shown = (explanation.prior, *(clue.evidence for clue in explanation.clues))
    add("(all the rest)", total - sum(round(term, 2) for term in shown))
    table.add_row("(total)", f"{total:+.2f}")
    console.print(table)
