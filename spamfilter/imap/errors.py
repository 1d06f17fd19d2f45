"""How talking to an IMAP server fails."""

import os

from spamfilter.errors import SpamfilterError
from spamfilter.imap import refusals


class UnreachableError(SpamfilterError):
    """There is no safe connection, or it broke. A later one may do better."""

    exit_code = os.EX_UNAVAILABLE


class BusyError(UnreachableError):
    """The server asks us to come back later: in `pause_seconds`, if it says when."""

    exit_code = os.EX_TEMPFAIL

    def __init__(self, server: str, said: str) -> None:
        super().__init__(f"{server} is busy ({said}); run again later, to carry on from here")
        self.pause_seconds = refusals.suggested_pause(said)


class LoginError(SpamfilterError):
    """The server rejects the user or the password. Trying again could lock the account."""

    exit_code = os.EX_NOPERM


class RefusedError(SpamfilterError):
    """The server answered a command with a refusal."""

    exit_code = os.EX_TEMPFAIL


class AlreadyWatchedError(SpamfilterError):
    """Another process watches the account."""

    exit_code = os.EX_TEMPFAIL
