"""The commands for mail servers."""

from typing import Annotated

import typer

from spamfilter.cli import recipes
from spamfilter.cli.commands import setup
from spamfilter.cli.declarations.options import with_settings
from spamfilter.cli.settings.common import FILTERING, MAX_SIZE, SITE, USER
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.settings.serving import MAX_MESSAGE_BYTES, SERVING, SOCKETS

app = typer.Typer()


@app.command("serve")
# Each request names its own user.
@with_settings(*SERVING, *(setting for setting in FILTERING if setting is not USER), MAX_SIZE)
def _serve(*, settings: Settings) -> int:
    """Run the daemon for mail servers.

    It speaks milter and spamd, where an ADDRESS is unix:PATH, HOST:PORT, or a PORT on loopback. It
    stays in the foreground and logs to stderr. On SIGHUP it reads the settings file again, and on
    SIGTERM it finishes its work and exits 0. It writes only to the model's folder, its sockets
    and unnamed temporary files.

    \b
    Example:
      spamfilter serve --milter 8891 --spamd unix:/run/spamfilter/spamd.sock
    """
    from spamfilter.cli.commands import serve  # noqa: PLC0415 - no other command needs these libraries

    return serve.run(settings)


@app.command("setup")
@with_settings(*SITE, *SOCKETS, MAX_MESSAGE_BYTES)
def _setup(
    *,
    server: Annotated[str, typer.Argument(metavar="SERVER", help=", ".join(recipes.SERVERS))],
    owner: Annotated[
        str | None,
        typer.Option(
            metavar="USER",
            help="Who runs the daemon. Default: the model's owner, or else spamfilter.",
        ),
    ] = None,
    mail_user: Annotated[
        str | None,
        typer.Option(
            metavar="USER", help="Who owns Dovecot's virtual users' mail. Default: vmail, if any."
        ),
    ] = None,
    settings: Settings,
) -> int:
    """Print the lines that hook a mail server up.

    Changes nothing. For the daemon, the model defaults to /var/lib/spamfilter and the settings
    file to /etc/spamfilter/config.toml.

    \b
    Example:
      spamfilter setup systemd
      spamfilter setup postfix
    """
    return setup.run(server, settings, owner=owner, mail_user=mail_user)
