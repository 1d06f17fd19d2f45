"""Write a verdict as bogofilter does."""

from spamfilter import __version__
from spamfilter.bayes.verdict import Cutoffs, Result
from spamfilter.cli.bogo.options import Options
from spamfilter.cli.terminal import printable
from spamfilter.mail import header
from spamfilter.mail.annotations import DECIDED_BY

VERSION_LINE = f"spamfilter-bogo version {__version__}"


def header_line(result: Result, field: str) -> str:
    """Write the header field. Recipes match it up to `tests=bogofilter`."""
    return (
        f"{field}: {result.verdict.title()}, tests=bogofilter, "
        f"spamicity={result.probability:.6f}, version={__version__}"
        + (f", {DECIDED_BY}{result.decided_by}" if result.decided_by else "")
    )


def summary(result: Result, options: Options, path: str | None) -> str | None:
    """Write the line that the options ask for, if any."""
    given, letter = options.given, result.verdict[0].upper()
    if given["T"] > 1:
        line = f"{result.probability:.16f}"
    elif given["T"]:
        line = f"{letter} {result.probability:.6g}"
    elif given["t"]:
        line = f"{letter} {result.probability:.6f}"
    elif given["v"]:
        line = header_line(result, options.field)
    else:
        return None
    return line if path is None else f"{printable(path)} {line}"


def configuration(cutoffs: Cutoffs, field: str, model: str) -> str:
    """Write those lines of `bogofilter -QQ` that have a meaning here."""
    return f"""\
# {VERSION_LINE}

ham_cutoff  = {cutoffs.ham:.6f}  # ({cutoffs.ham:.2e})
spam_cutoff = {cutoffs.spam:.6f}  # ({cutoffs.spam:.2e})

spam-header-name  = {field}
header-format     = %h: %c, tests=bogofilter, spamicity=%p, version=%v
terse-format      = %1.1c %f
spamicity-tags    = Spam, Ham, Unsure
spamicity-formats = %0.6f, %0.6f, %0.6f

bogofilter-dir    = {printable(model)}"""


def passed_through(raw: bytes, result: Result, field: str) -> bytes:
    """End the header with our field, and remove any other copy of it."""
    return header.splice(raw, [header_line(result, field)], replacing=[field], at_end=True)
