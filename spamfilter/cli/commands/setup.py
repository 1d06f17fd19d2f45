"""`spamfilter setup`: print a recipe, filled in with this installation's paths."""

import os
import pwd
import shlex
import stat
import sys
from pathlib import Path

from spamfilter.cli import recipes
from spamfilter.cli.recipes import installation, site
from spamfilter.cli.settings.common import MODEL
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.diagnostics import warn
from spamfilter.errors import UsageError


def run(server: str, settings: Settings, *, owner: str | None, mail_user: str | None) -> int:
    """Print a server's recipe."""
    server = server.lower().removesuffix("-2.3")
    if server not in recipes.SERVERS:
        known = ", ".join(recipes.SERVERS)
        raise UsageError(f"there is no recipe for {server!r}; choose from {known}")
    settings.check()
    program = installation.program()
    if server in recipes.PERSONAL:
        values = {"model": shlex.quote(site.printable_location(settings[MODEL]))}
    else:
        values = site.values(server, settings, owner, mail_user)
    values |= {"program": shlex.join(program), "reinstall": installation.reinstall_command()}
    print(recipes.fill(f"{server}.txt", values))
    if server == "systemd" and values["owner"] != pwd.getpwuid(os.getuid()).pw_name:
        _warn_if_private(program[0], values["owner"])
    return os.EX_OK


def _warn_if_private(program: str, owner: str) -> None:
    for path in map(Path, (program, sys.executable)):
        for folder in (*path.parents, *path.resolve().parents):
            if not folder.stat().st_mode & stat.S_IXOTH:
                warn(
                    f"{path} needs {folder}, which is closed to the user {owner}; "
                    "install spamfilter with the system's Python in a place such as /opt"
                )
                return
