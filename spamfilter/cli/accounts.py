"""Log in to an IMAP account for a command, and reconnect when the connection breaks."""

import getpass
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial

from spamfilter.api import Filter
from spamfilter.cli.opening import open_filter
from spamfilter.cli.settings import AUTH, CA_FILE, PASSWORD_COMMAND, REMOTE, Settings
from spamfilter.cli.terminal import printable, warn
from spamfilter.errors import ModelUnavailableError, SettingsError, SpamfilterError
from spamfilter.imap.address import PASSWORD_VARIABLE, Address, parse_url
from spamfilter.imap.client import Client
from spamfilter.imap.decisions import Location
from spamfilter.imap.errors import BusyError, RefusedError, UnreachableError
from spamfilter.imap.journal import Journal
from spamfilter.imap.login import Access, connect
from spamfilter.imap.scan import describe

RETRIES = 3
"""How often a command other than `watch` reconnects. The pauses add up to 7 seconds."""
MAX_PAUSE_SECONDS = 60
"""The pause before reconnecting doubles up to this. A connection that lasts as long resets it."""
MAX_SUGGESTED_SECONDS = 900
"""The longest pause that a server can ask for. Exchange asks for five minutes."""
NAMED_MESSAGES = 10
"""More unreadable messages in a batch share one warning."""


def access_to(url: str, settings: Settings) -> Access:
    """Check the URL and the settings, and return what logging in takes."""
    address = parse_url(url)
    settings.check(*REMOTE)
    secret = secret_source(address, settings[PASSWORD_COMMAND])
    return Access(address, secret, settings[AUTH] == "xoauth2", settings[CA_FILE])


@contextmanager
def open_account(
    url: str, settings: Settings, *, dry_run: bool
) -> Iterator[tuple[Access, Filter, Journal]]:
    """Open the model and the account's journal, but ask for no password yet."""
    access = access_to(url, settings)
    with (
        open_filter(settings) as model,
        closing(
            Journal(model.status().location, access.address.account, dry_run=dry_run)
        ) as journal,
    ):
        yield access, model, journal


def with_retries(access: Access, work: Callable[[Client], None], *, for_ever: bool = False) -> None:
    """Do the work, with a new connection whenever one breaks or the server is busy.

    A first connection that fails for another reason is not tried again: the URL may be wrong.
    """
    retried: tuple[type[SpamfilterError], ...] = (UnreachableError,)
    if for_ever:
        retried += (RefusedError, PasswordCommandError, ModelUnavailableError)
    failures = None
    while True:
        connected_at = None
        try:
            with closing(connect(access)) as server:
                connected_at, failures = time.monotonic(), failures or 0
                return work(server)
        except retried as error:
            if connected_at and time.monotonic() - connected_at > MAX_PAUSE_SECONDS:
                failures = 0
            suggested = 0.0
            if isinstance(error, BusyError):
                failures, suggested = failures or 0, min(error.pause_seconds, MAX_SUGGESTED_SECONDS)
            if failures is None or (failures == RETRIES and not for_ever):
                raise
            pause = max(min(2**failures, MAX_PAUSE_SECONDS), math.ceil(suggested))
            if for_ever or suggested:
                warn(f"{str(error).rpartition('; ')[0]}; trying again in {pause} s")
        failures += 1
        time.sleep(pause)


def warn_unreadable(places: Sequence[Location]) -> None:
    """Report the messages of one batch that cannot be fetched."""
    if len(places) > NAMED_MESSAGES:
        first, more = describe(places[0]), len(places) - 1
        warn(f"the server will not send {first} and {more} more; they are asked for again later")
        return
    for place in places:
        warn(f"{describe(place)} is too large, or the server will not send it; it is left alone")


class PasswordCommandError(SettingsError):
    """The password command failed. A watcher tries again, as it may need the network."""


def secret_source(address: Address, command: str | None) -> Callable[[], str]:
    """Return a function that gives the password or token, and asks for it only when called."""
    if secret := os.environ.get(PASSWORD_VARIABLE):
        return partial(_first_line, secret)
    if command:
        return partial(_ask_command, command)
    if sys.stdin and sys.stdin.isatty():
        return cache(partial(_ask_user, address))
    raise SettingsError(
        f"there is no password for {address.account}; "
        f"set {PASSWORD_VARIABLE} or {PASSWORD_COMMAND.flag}"
    )


def _ask_command(command: str) -> str:
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False)
    secret = _first_line(os.fsdecode(done.stdout))
    if done.returncode or not secret:
        # The command is not shown, as it may hold the password.
        cause = f"failed with exit code {done.returncode}" if done.returncode else "printed nothing"
        raise PasswordCommandError(f"the password command {cause}; try it in a shell")
    return secret


def _ask_user(address: Address) -> str:
    try:
        return getpass.getpass(f"Password for {printable(address.account)}: ")
    except EOFError:
        raise SettingsError(f"no password was typed; type it, or set {PASSWORD_VARIABLE}") from None


def _first_line(text: str) -> str:
    return text.partition("\n")[0].partition("\r")[0]
