"""Write a verdict as bogofilter does."""

from collections import Counter

from spamfilter import __version__
from spamfilter.bayes.verdict import Result
from spamfilter.cli.terminal.diagnostics import printable
from spamfilter.mail import header

FIELD = "X-Bogosity"


def header_line(result: Result) -> str:
    """Write the header field. Recipes match it up to `tests=bogofilter`."""
    return (
        f"{FIELD}: {result.verdict.title()}, tests=bogofilter, "
        f"spamicity={result.probability:.6f}, version={__version__}"
    )


def summary(result: Result, given: Counter[str], path: str | None) -> str | None:
    """Write the line that the options ask for, if any."""
    letter = result.verdict[0].upper()
    if given["T"] > 1:
        line = f"{result.probability:.16f}"
    elif given["T"]:
        line = f"{letter} {result.probability:.6g}"
    elif given["t"]:
        line = f"{letter} {result.probability:.6f}"
    elif given["v"]:
        line = header_line(result)
    else:
        return None
    return line if path is None else f"{printable(path)} {line}"


def passed_through(raw: bytes, result: Result) -> bytes:
    """End the header with our field, and remove any other copy of it."""
    line = header_line(result)
    on_top = header.splice(raw, [line], replacing=[FIELD])
    start = header.envelope_length(on_top)
    head, rest = header.split_part(on_top[start:])
    ours, newline, others = head.partition(b"\n")
    if not (ours.startswith(FIELD.encode()) and head.endswith(b"\n")):
        return on_top  # the header has no proper start or end
    return b"".join((on_top[:start], others, ours, newline, rest))
