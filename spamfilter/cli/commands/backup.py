"""`spamfilter export` and `spamfilter import`."""

import os
import sys
from contextlib import nullcontext

from spamfilter.cli.files import private_replacement
from spamfilter.cli.session import catch_up, open_filter
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.wording import by_class
from spamfilter.errors import UsageError
from spamfilter.mailboxes.reader import STDIN
from spamfilter.mailboxes.tree import unreadable


def export(path: str, settings: Settings) -> int:
    """Write the model to a file or to standard output."""
    if path == STDIN and sys.stdout.isatty():
        raise UsageError("an export is not for the terminal; name a FILE, or redirect the output")
    with open_filter(settings) as model:
        code, folder = catch_up(model), os.path.realpath(model.status().location)
        if path != STDIN and os.path.dirname(os.path.realpath(path)) == folder:
            raise UsageError(f"{path} is in the model's own folder; keep an export elsewhere")
        with nullcontext(sys.stdout.buffer) if path == STDIN else private_replacement(path) as file:
            model.export_to(file)
    return code


def restore(path: str, settings: Settings, *, replace: bool) -> int:
    """Read the model from a file or from standard input."""
    try:
        source = nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise unreadable(path, error) from error
    with source as file, open_filter(settings) as model:
        model.import_from(file, replace=replace)
        print(f"The model holds {by_class(model.for_user('').status().messages)}.")
    return os.EX_OK
