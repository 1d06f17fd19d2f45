"""Get an account's password or token: from the environment, a command or the terminal."""

import getpass
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial

from spamfilter.cli.settings.remote import PASSWORD_COMMAND
from spamfilter.cli.terminal.diagnostics import printable
from spamfilter.errors import SettingsError
from spamfilter.imap.address import PASSWORD_VARIABLE, Address


class PasswordCommandError(SettingsError):
    """It may pass, as renewing a token needs the network."""


def secret_source(address: Address, command: str | None) -> Callable[[], str]:
    """Return what to call at each login. Nobody is asked before that."""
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
