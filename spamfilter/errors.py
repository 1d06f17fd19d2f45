"""Failures that a user can mend. Each message is one line with the cause and the remedy."""

import os


def cause_of(error: BaseException) -> str:
    """Word another library's failure for a message, without an `OSError`'s number and path."""
    return getattr(error, "strerror", None) or str(error)


class SpamfilterError(Exception):
    """Base of every error that this package raises on purpose."""

    exit_code = os.EX_SOFTWARE
    """From sysexits.h, which mail servers understand."""


class UsageError(SpamfilterError):
    """The command line makes no sense."""

    exit_code = os.EX_USAGE


class SettingsError(SpamfilterError, ValueError):
    """A setting has a bad value, or the settings file cannot be read."""

    exit_code = os.EX_CONFIG


class NotMailError(SpamfilterError, ValueError):
    """The input is empty, damaged or not mail."""

    exit_code = os.EX_DATAERR


class BadEntryError(SpamfilterError, ValueError):
    """An entry for the allow or block list is no address or domain."""

    exit_code = os.EX_DATAERR


class UnreadableError(SpamfilterError):
    """A path is missing, cannot be read or holds no mail."""

    exit_code = os.EX_NOINPUT


class UnknownUserError(SpamfilterError):
    """The model has nothing of the user who is named."""

    exit_code = os.EX_NOUSER


class OutputError(SpamfilterError):
    """Standard output cannot be written."""

    exit_code = os.EX_IOERR


class ModelError(SpamfilterError):
    """The model cannot be read or written."""

    exit_code = os.EX_IOERR


class ModelFormatError(ModelError):
    """The model is damaged, or a newer release wrote it."""

    exit_code = os.EX_DATAERR


class ModelBusyError(ModelError):
    """Another trainer held the model for too long."""

    exit_code = os.EX_TEMPFAIL


class ModelUnavailableError(ModelError):
    """The database of a shared model is down, or refuses us."""

    exit_code = os.EX_UNAVAILABLE
