"""One file for each command, with its options, its help and its work.

To add a command, write a file whose `run` is declared with `cli.options.command`, and name it in
`MODULES`. The help loads every file here, so import a slow library where it is used.
"""

import os
from importlib import import_module
from typing import Any

from spamfilter.cli.options import Command
from spamfilter.cli.settings import Settings

MODULES = {
    "train": "train",
    "forget": "forget",
    "review": "review",
    "classify": "classify",
    "explain": "explain",
    "filter": "filter",
    "allow": "allow",
    "block": "block",
    "evaluate": "evaluate",
    "status": "status",
    "users": "users",
    "export": "export",
    "import": "import_",
    "serve": "serve",
    "setup": "setup",
    "imap train": "imap_train",
    "imap watch": "imap_watch",
}
"""Each command's file, in the order of the help."""


def named_by(words: list[str]) -> str | None:
    """Return the command that a command line starts with, if any."""
    return next((name for name in MODULES if name.split() in (words[:1], words[:2])), None)


def load(name: str) -> Command:
    """Import one command, and no other."""
    command: Command = import_module(f"{__name__}.{MODULES[name]}").run
    return command


def call(command: Command, given: dict[str, Any]) -> int:
    """Run a command with the values that its command line gave, and return its exit code."""
    flags = {setting.name: given.get(setting.name) for setting in command.settings}
    return command.function(settings=Settings(flags, os.environ), **command.keywords(given))
