"""How talking to an IMAP server fails."""

import os

from spamfilter.errors import SpamfilterError


class UnreachableError(SpamfilterError):
    """There is no safe connection, or it broke. A later one may do better."""

    exit_code = os.EX_UNAVAILABLE


class LoginError(SpamfilterError):
    """The server rejects the user or the password. Trying again could lock the account."""

    exit_code = os.EX_NOPERM


class RefusedError(SpamfilterError):
    """The server answered a command with a refusal."""

    exit_code = os.EX_TEMPFAIL


class AlreadyWatchedError(SpamfilterError):
    """Another process watches the account."""

    exit_code = os.EX_TEMPFAIL
