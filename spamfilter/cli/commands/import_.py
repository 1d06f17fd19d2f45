"""`spamfilter import`: restore a backup from a file or from standard input."""

import os
import sys
from contextlib import nullcontext

from spamfilter.cli.opening import open_filter
from spamfilter.cli.options import Argument, Option, command
from spamfilter.cli.settings import SITE, Settings
from spamfilter.cli.wording import by_class
from spamfilter.mailboxes.reader import STDIN
from spamfilter.mailboxes.tree import unreadable


@command(
    Argument("path", "FILE", "- is a pipe.", default=STDIN),
    Option("replace", "--replace", "Discard what the model holds now."),
    settings=SITE,
)
def run(*, path: str, replace: bool, settings: Settings) -> int:
    """Restore a backup from 'spamfilter export'.

    Reads stdin without a FILE. A damaged backup changes nothing, and exits 65.

    \b
    Example:
      spamfilter import backup.jsonl --model new-model
    """
    try:
        source = nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise unreadable(path, error) from error
    with source as file, open_filter(settings) as model:
        model.import_from(file, replace=replace)
        print(f"The model holds {by_class(model.for_user('').status().messages)}.")
    return os.EX_OK
