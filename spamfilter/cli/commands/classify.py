"""`spamfilter classify`: one line for each message, in input order."""

import json
import sys

from spamfilter.bayes.verdict import Result, Verdict
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import job_count, open_filter
from spamfilter.cli.options import JSON, PATH_HELP, Argument, Option, command
from spamfilter.cli.settings import CLASSIFYING, Settings
from spamfilter.cli.terminal import printable
from spamfilter.mailboxes.reader import STDIN

EXIT_SPAM = 1


@command(
    Argument("paths", "PATH", PATH_HELP, repeats=True),
    Option("check", "--check", "Exit 1 if any message is spam."),
    JSON,
    settings=CLASSIFYING,
)
def run(*, paths: list[str], check: bool, as_json: bool, settings: Settings) -> int:
    """Print a verdict for each message.

    A line holds ham, unsure or spam, the probability of spam, its log-odds and the source. Reads
    stdin without a PATH, learns nothing, and exits 0 on any verdict.

    \b
    Example:
      spamfilter classify < message.eml
      spamfilter classify --json ~/Maildir/new
    """
    paths = paths or [STDIN]
    found_spam = False
    # On a terminal, the lines themselves show the progress.
    inputs = Inputs(paths, "Classifying", show_bar=not sys.stdout.isatty())
    with open_filter(settings) as model, inputs:
        messages = ((mail.source, mail.raw) for path in paths for mail in inputs.read(path))
        for source, result in model.classify_many(messages, jobs=job_count(settings)):
            found_spam |= result.verdict is Verdict.SPAM
            line = json.dumps(as_object(source, result)) if as_json else as_text(source, result)
            sys.stdout.write(line + "\n")
    return inputs.exit_code or (EXIT_SPAM if check and found_spam else 0)


def as_text(source: str, result: Result) -> str:
    """Describe a result in one line."""
    return (
        f"{result.verdict:<6} {result.probability:.3f} {result.log_odds:>7.2f}  {printable(source)}"
    )


def as_object(source: str, result: Result) -> dict[str, object]:
    """Describe a result for JSON."""
    return {
        "source": source,
        "verdict": result.verdict,
        "probability": result.probability,
        "log_odds": result.log_odds,
    } | ({"decided_by": result.decided_by} if result.decided_by else {})
