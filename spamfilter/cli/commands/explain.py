"""`spamfilter explain`: a verdict's reasons, in a sentence and as bars."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from spamfilter.api import CLUES
from spamfilter.bayes.verdict import Result, Verdict
from spamfilter.cli.clues import in_words
from spamfilter.cli.commands.classify import as_object, as_text
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import open_filter
from spamfilter.cli.options import JSON, PATH_HELP, Argument, Option, command
from spamfilter.cli.settings import SCORING, Settings
from spamfilter.cli.terminal import printable

if TYPE_CHECKING:
    from rich.table import Table

    from spamfilter.bayes.explanation import Clue, Explanation, Group

BAR_CELLS = 8
"""On each side. The strongest group fills them, and longer bars end in an arrow."""
MIN_COLUMNS, MAX_COLUMNS = 72, 100
"""A narrower terminal wraps the lines, rather than have them cut. Longer ones are hard to read."""
MIN_ILLUSTRATED_LOG_ODDS = 0.1
"""Examples would make a group with less evidence look as if it mattered."""
PIPED_COLUMNS = 1_000
"""In a pipe or a file no line is broken, so that each sentence can be searched for."""


@command(
    Argument("path", "PATH", PATH_HELP, default="-"),
    Option("clues", "--clues", "Show this many clues.", "N", minimum=0, default=CLUES),
    JSON,
    settings=SCORING,
)
def run(*, path: str, clues: int, as_json: bool, settings: Settings) -> int:
    """Show why a message gets its verdict.

    A sentence gives the reason. Then the evidence from each part of the message, the prior and any
    further steps add up to its log-odds. The strongest words come last, each with the share of its
    counts that came from spam. Reads stdin without a PATH. Give --user for a user's mail.

    \b
    Example:
      spamfilter explain message.eml
      spamfilter explain --user alice@example.org message.eml
    """
    with open_filter(settings) as model, Inputs([path], "Explaining", show_bar=False) as inputs:
        for number, mail in enumerate(inputs.read(path)):
            explanation = model.explain(mail.raw, clues)
            if as_json:
                terms = asdict(explanation)
                del terms["result"]
                print(json.dumps(as_object(mail.source, explanation.result) | terms))
            else:
                print(end="\n" * bool(number))
                _draw(mail.source, explanation)
    return inputs.exit_code


def _draw(source: str, explanation: "Explanation") -> None:
    from rich.console import Console  # noqa: PLC0415 - Rich takes 30 ms to load

    console = Console(markup=False, emoji=False, highlight=False)
    fitting = min(max(console.width, MIN_COLUMNS), MAX_COLUMNS)
    console.width = fitting if console.is_terminal else PIPED_COLUMNS
    console.print(printable(explanation.summary), style="bold")
    for note in explanation.notes:
        console.print(printable(note))
    print("", as_text(source, explanation.result), *_delivery_line(explanation), "", sep="\n")
    with console.capture() as tables:
        console.print(_account(explanation, "#" if console.options.ascii_only else "█"))
        if words := [clue for clue in explanation.clues if clue.interval]:
            console.print()
            console.print(_clues(words))
    print(*map(str.rstrip, tables.get().splitlines()), sep="\n")


def _delivery_line(explanation: "Explanation") -> Iterator[str]:
    """Set the verdict at delivery under today's, in the same columns."""
    if (then := explanation.delivered) is None:
        return
    if then.probability is None or then.log_odds is None:
        yield f"{then.verdict:<22}(at delivery)"
    else:
        yield as_text(
            "(at delivery)", Result(Verdict(then.verdict), then.probability, then.log_odds)
        )


def _account(explanation: "Explanation", block: str) -> "Table":
    """Lay out the terms that add up to the log-odds, each with a bar."""
    from rich.table import Column, Table  # noqa: PLC0415
    from rich.text import Text  # noqa: PLC0415

    rows = [(group.name, group.evidence, _examples(group)) for group in explanation.groups]
    rows.append(("(prior)", explanation.prior, "before any evidence"))
    rows += [("(step)", step.evidence, step.reason) for step in explanation.steps]
    names, terms, remarks = zip(*rows, strict=True)
    # A step to a fixed score, such as that of a block list, would dwarf all the evidence.
    full = max(1, *map(abs, terms[: len(explanation.groups) + 1]))
    table = Table(
        Column("", no_wrap=True),
        Column("log-odds", justify="right", no_wrap=True),
        Column(f"{'ham |':>{BAR_CELLS + 1}} spam", no_wrap=True, min_width=2 * BAR_CELLS + 1),
        Column("", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    total = explanation.result.log_odds
    for name, term, remark in zip(names, _rounded(terms, total), remarks, strict=True):
        cells = round(BAR_CELLS * abs(term) / full)
        bar = block * cells if cells <= BAR_CELLS else block * (BAR_CELLS - 1) + "<>"[term > 0]
        left, right = ("", bar) if term > 0 else (bar[::-1], "")
        drawn = Text.assemble((left.rjust(BAR_CELLS), "blue"), "|", (right, "red"))
        table.add_row(name, f"{term:+z.2f}", drawn, printable(remark))
    table.add_row("(total)", f"{total:+z.2f}")
    return table


def _examples(group: "Group") -> str:
    if abs(group.evidence) < MIN_ILLUSTRATED_LOG_ODDS:
        return ""
    return ", ".join(in_words(name).removeprefix(f"{group.name}:") for name in group.examples)


def _rounded(terms: Sequence[float], total: float) -> list[float]:
    """Round to hundredths. The greatest term takes up the error, so that the column adds up."""
    rounded = [round(term, 2) for term in terms]
    rounded[rounded.index(max(rounded, key=abs))] += round(total, 2) - sum(rounded)
    return rounded


def _clues(words: "list[Clue]") -> "Table":
    from rich.table import Column, Table  # noqa: PLC0415

    from spamfilter.bayes.explanation import is_vague  # noqa: PLC0415 - SciPy is slow to load

    table = Table(
        Column("strongest clues", overflow="fold"),
        Column("log-odds", no_wrap=True),
        Column("spam share (95%)", no_wrap=True),
        box=None,
        pad_edge=False,
    )
    for clue in words:
        low, high = clue.interval or (0, 1)
        share = f"{clue.probability:.2f} ({low:.2f} to {high:.2f})"
        table.add_row(
            printable(in_words(clue.name)),
            f"{abs(clue.evidence):.2f} for {'spam' if clue.evidence > 0 else 'ham'}",
            "too rare to tell" if is_vague((low, high)) else share,
        )
    return table
