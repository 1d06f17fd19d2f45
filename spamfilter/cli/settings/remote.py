"""The settings for IMAP accounts."""

from typing import Any

from spamfilter.cli.settings.kinds import NAME, PATH, Kind, Setting, one_of, within

MAX_INTERVAL_SECONDS = 1_500
"""Servers may hang up after 30 idle minutes (RFC 2177)."""

_SECONDS = Kind(
    lambda text: within(float(text), lambda value: 0 < value <= MAX_INTERVAL_SECONDS),
    "SECONDS",
    f"a number above 0, up to {MAX_INTERVAL_SECONDS}",
)

PASSWORD_COMMAND = Setting[str | None](
    "imap_password_command",
    Kind(str, "COMMAND", "a command"),
    None,
    "A shell command whose first line of output is the password or token.",
)
AUTH = Setting("imap_auth", one_of("password", "xoauth2"), "password", "How to log in.")
CA_FILE = Setting[str | None](
    "imap_ca_file",
    PATH,
    None,
    "Trust the authorities in this PEM file instead of the system's.",
)
JUNK = Setting[str | None](
    "imap_junk",
    NAME,
    None,
    "The Junk folder. Default: found by its flag or name.",
)
INTERVAL = Setting[float]("imap_interval", _SECONDS, 60, "The longest time between two looks.")

CONNECTING: tuple[Setting[Any], ...] = (JUNK, PASSWORD_COMMAND, AUTH, CA_FILE)
REMOTE: tuple[Setting[Any], ...] = (*CONNECTING, INTERVAL)
