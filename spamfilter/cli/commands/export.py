"""`spamfilter export`: write a backup to a file or to standard output."""

import os
import sys
from contextlib import nullcontext

from spamfilter.cli.files import private_replacement
from spamfilter.cli.opening import open_filter, sync_or_warn
from spamfilter.cli.options import Argument, command
from spamfilter.cli.settings import SITE, Settings
from spamfilter.errors import UsageError
from spamfilter.mailboxes.reader import STDIN


@command(Argument("path", "FILE", "- is a pipe.", default=STDIN), settings=SITE)
def run(*, path: str, settings: Settings) -> int:
    """Write a portable backup of the model, users included.

    The file is as private as the mail. Writes to stdout without a FILE.

    \b
    Example:
      spamfilter export backup.jsonl
    """
    if path == STDIN and sys.stdout.isatty():
        raise UsageError("an export is not for the terminal; name a FILE, or redirect the output")
    with open_filter(settings) as model:
        code, folder = sync_or_warn(model), os.path.realpath(model.status().location)
        if path != STDIN and os.path.dirname(os.path.realpath(path)) == folder:
            raise UsageError(f"{path} is in the model's own folder; keep an export elsewhere")
        with nullcontext(sys.stdout.buffer) if path == STDIN else private_replacement(path) as file:
            model.export_to(file)
    return code
