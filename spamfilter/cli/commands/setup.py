"""`spamfilter setup`: print a recipe, filled in with this installation's paths."""

import os
import pwd
import shlex
import stat
import sys
from pathlib import Path

from spamfilter.cli import recipes
from spamfilter.cli.options import Argument, Option, command
from spamfilter.cli.recipes import installation, site
from spamfilter.cli.settings import MAX_MESSAGE_BYTES, MODEL, SITE, SOCKETS, Settings
from spamfilter.cli.terminal import warn
from spamfilter.errors import UsageError


@command(
    Argument("server", "SERVER", ", ".join(recipes.SERVERS), is_required=True),
    Option(
        "owner",
        "--owner",
        "Who runs the daemon. Default: the model's owner, or else spamfilter.",
        "USER",
    ),
    Option(
        "mail_user",
        "--mail-user",
        "Who owns Dovecot's virtual users' mail. Default: vmail, if any.",
        "USER",
    ),
    settings=(*SITE, *SOCKETS, MAX_MESSAGE_BYTES),
)
def run(*, server: str, owner: str | None, mail_user: str | None, settings: Settings) -> int:
    """Print the lines that hook a mail server up.

    Changes nothing. For the daemon, the model defaults to /var/lib/spamfilter and the settings
    file to /etc/spamfilter/config.toml.

    \b
    Example:
      spamfilter setup systemd
      spamfilter setup postfix
    """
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
