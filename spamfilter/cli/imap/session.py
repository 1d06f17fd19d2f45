"""What both IMAP commands need: the way into an account, and patience with a broken line."""

import getpass
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial

from spamfilter.cli.diagnostics import printable, warn
from spamfilter.cli.settings.remote import AUTH, CA_FILE, PASSWORD_COMMAND, REMOTE
from spamfilter.cli.settings.resolve import Settings
from spamfilter.errors import ModelUnavailableError, SettingsError, SpamfilterError
from spamfilter.imap.address import PASSWORD_VARIABLE, Address, parse_url
from spamfilter.imap.decisions import Place
from spamfilter.imap.errors import RefusedError, UnreachableError
from spamfilter.imap.login import Access, connect
from spamfilter.imap.scan import describe
from spamfilter.imap.server import Server

RETRIES = 3
"""For a command that is to end. They take 7 seconds."""
MAX_PAUSE_SECONDS = 60
"""Pauses double up to this. A connection that lasts as long starts them afresh."""


class _PasswordCommandError(SettingsError):
    """It may pass, as renewing a token needs the network."""


def access_to(url: str, settings: Settings) -> Access:
    """Check the URL and the settings, but ask for no password yet."""
    address = parse_url(url)
    settings.check(*REMOTE)
    secret = _secret_source(address, settings[PASSWORD_COMMAND])
    return Access(address, secret, settings[AUTH] == "xoauth2", settings[CA_FILE])


def persist(access: Access, work: Callable[[Server], None], *, for_ever: bool = False) -> None:
    """Do the work, with a new connection whenever one breaks. The first must succeed."""
    passing: tuple[type[SpamfilterError], ...] = (UnreachableError,)
    if for_ever:
        passing += (RefusedError, _PasswordCommandError, ModelUnavailableError)
    failures = None
    while True:
        connected_at = None
        try:
            with closing(connect(access)) as server:
                connected_at, failures = time.monotonic(), failures or 0
                return work(server)
        except passing as error:
            if connected_at and time.monotonic() - connected_at > MAX_PAUSE_SECONDS:
                failures = 0
            if failures is None or (failures == RETRIES and not for_ever):
                raise
            pause = min(2**failures, MAX_PAUSE_SECONDS)
            if for_ever:
                warn(f"{str(error).rpartition('; ')[0]}; trying again in {pause} s")
        failures += 1
        time.sleep(pause)


def warn_unreadable(place: Place) -> None:
    """Report a message that cannot be fetched."""
    warn(f"{describe(place)} is too large, or the server will not send it; it is left alone")


def _secret_source(address: Address, command: str | None) -> Callable[[], str]:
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
        raise _PasswordCommandError(f"the password command {cause}; try it in a shell")
    return secret


def _ask_user(address: Address) -> str:
    try:
        return getpass.getpass(f"Password for {printable(address.account)}: ")
    except EOFError:
        raise SettingsError(f"no password was typed; type it, or set {PASSWORD_VARIABLE}") from None


def _first_line(text: str) -> str:
    return text.partition("\n")[0].partition("\r")[0]
