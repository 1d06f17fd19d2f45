"""The recipes that `setup` prints and the tests follow.

In a recipe, `{{name}}` is a value and `{{>name}}` is another file. `## ` begins a step. The closing
notes, on upgrading and removing, are comments, so that pasting the last step does not run them.
"""

import re
from collections.abc import Mapping
from pathlib import Path

PERSONAL = ("procmail", "maildrop", "mutt")
"""These use one person's own model, and no daemon."""
SERVERS = (
    "systemd",
    "postfix",
    "sendmail",
    "exim",
    "dovecot",
    "dovecot-2.4",
    "rspamd",
    "spamc",
    *PERSONAL,
)

_PLACEHOLDER = re.compile(r"\{\{(>?)([\w.-]+)}}")


def fill(name: str, values: Mapping[str, str]) -> str:
    """Return a file's text with the values in it."""
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return _PLACEHOLDER.sub(
        lambda found: fill(found[2], values) if found[1] else values[found[2]], text
    ).rstrip("\n")
