"""Every setting, defined once, and `Settings`, which finds the value of each.

A flag wins, then the variable `SPAMFILTER_<NAME>`, then the TOML file, then the default. The hook
loads this module before it has read the message, so nothing here may import NumPy.
"""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from spamfilter.bayes.method import METHODS, Method
from spamfilter.bayes.tuning import DEFAULT_MAX_MEGABYTES, LOST_HAM_COST
from spamfilter.bayes.verdict import Cutoffs
from spamfilter.cli.options import SWITCH, Kind, Setting, Value
from spamfilter.errors import SettingsError, cause_of
from spamfilter.server.address import Address, parse_address
from spamfilter.server.policy import Policy

# Kinds of value


def _within(value: Value, is_allowed: Callable[[Value], bool]) -> Value:
    """Return the value, or raise ValueError."""
    if not is_allowed(value):
        raise ValueError(value)
    return value


PATH = Kind(lambda text: os.path.expanduser(_within(text, bool)), "PATH", "a path")
PROBABILITY = Kind(
    lambda text: _within(float(text), lambda value: 0 <= value <= 1), "P", "a number from 0 to 1"
)
POSITIVE = Kind(
    lambda text: _within(float(text), lambda value: 0 < value < math.inf), "X", "a number above 0"
)
NAME = Kind(str, "NAME", "a name")
MEGABYTES = Kind(lambda text: int(text.upper().removesuffix("MB")), "MB", "a whole number of MB")
COUNT = Kind(lambda text: _within(int(text), lambda value: value >= 0), "N", "0 or more")


def _one_of(*words: str) -> Kind[str]:
    """Make the kind that allows these words."""
    return Kind(
        lambda text: _within(text.lower(), words.__contains__), "|".join(words), " or ".join(words)
    )


# Models and verdicts

CONFIG = Setting("config", PATH, "$XDG_CONFIG_HOME/spamfilter/config.toml", "The settings file.")
MODEL = Setting("model", PATH, "$XDG_DATA_HOME/spamfilter", "A folder, or a postgresql:// URL.")
COPIES = Setting(
    "copies", PATH, "$XDG_DATA_HOME/spamfilter-copies", "Where a shared model is kept locally."
)
USER = Setting[str | None]("user", NAME, None, "Use this user's layer over the site's model.")
MAX_SIZE = Setting[int | None](
    "max_size",
    MEGABYTES,
    None,
    f"The cap of the site's model, which it remembers. At first: {DEFAULT_MAX_MEGABYTES}.",
)
PROMOTE_AFTER = Setting[int | None](
    "promote_after",
    COUNT,
    None,
    "The site learns what this many users agree on, and remembers N. At first: 0, for never.",
)
STARTER = Setting("starter", SWITCH, True, "Use the starter model until your own is trained.")
COST = Setting("lost_ham_cost", POSITIVE, LOST_HAM_COST, "A lost ham is as bad as X missed spam.")
HAM_CUTOFF = Setting[float | None](
    "ham_cutoff", PROBABILITY, None, f"Ham below this probability. Default: {Cutoffs().ham}."
)
SPAM_CUTOFF = Setting[float | None](
    "spam_cutoff", PROBABILITY, None, "Spam above this probability. Default: cost / (cost + 1)."
)
METHOD = Setting("method", _one_of(*METHODS), Method().name, "Our model, or a textbook one.")
SMOOTHING = Setting("smoothing", POSITIVE, Method().smoothing, "A textbook model's added count.")
PRIOR = Setting[float | None](
    "prior", PROBABILITY, None, "A textbook model's prior of spam. Default: as learned."
)
JOBS = Setting("jobs", COUNT, 0, "Processes for long work; 0 is one for each core.")
ON_ERROR = Setting(
    "on_error", _one_of("deliver", "defer"), "deliver", "On a fault, mark the mail, or exit 75."
)
SPAM_FLAG = Setting("spam_flag", SWITCH, False, "Also add X-Spam-Flag: YES to spam.")

SITE: tuple[Setting[Any], ...] = (MODEL, COPIES, CONFIG)
LOCATING: tuple[Setting[Any], ...] = (*SITE, USER)
DECIDING: tuple[Setting[Any], ...] = (COST, HAM_CUTOFF, SPAM_CUTOFF, METHOD, SMOOTHING, PRIOR)
SCORING: tuple[Setting[Any], ...] = (*LOCATING, STARTER, *DECIDING)
LEARNING: tuple[Setting[Any], ...] = (*LOCATING, MAX_SIZE, PROMOTE_AFTER, JOBS)
CLASSIFYING: tuple[Setting[Any], ...] = (*SCORING, JOBS)
FILTERING: tuple[Setting[Any], ...] = (*SCORING, ON_ERROR, SPAM_FLAG)

# The daemon

MAX_DEFAULT_WORKERS = 8


class Several(tuple[Value, ...]):
    """The value of a setting that is a list."""

    def __str__(self) -> str:
        return ", ".join(map(str, self)) or "none"


def _several(parse: Callable[[str], Value], metavar: str, expected: str) -> Kind[Several[Value]]:
    def parse_all(text: str) -> Several[Value]:
        return Several(map(parse, filter(None, map(str.strip, text.split(",")))))

    return Kind(parse_all, f"{metavar},...", expected, is_list=True)


_ADDRESSES = _several(parse_address, "ADDRESS", "unix:PATH, HOST:PORT or PORT")
_NOWHERE = Several[Address]()
# The owner's digit rules out a TOML 0o660, which would arrive as 432.
_MODE = Kind(
    lambda text: _within(text, lambda _: bool(re.fullmatch("0?[67][0-7]{2}", text))),
    "OCTAL",
    'a mode such as "0660"',
)
_LIMIT = Kind(lambda text: _within(int(text), lambda value: value > 0), "N", "1 or more")
_DEFAULT = Policy()

MILTER = Setting("milter", _ADDRESSES, _NOWHERE, "Listen here for Postfix or Sendmail.")
SPAMD = Setting("spamd", _ADDRESSES, _NOWHERE, "Listen here for spamc or Exim.")
METRICS = Setting("metrics", _ADDRESSES, _NOWHERE, "Listen here for Prometheus.")
SOCKET_MODE = Setting("socket_mode", _MODE, "0660", "The permissions of unix sockets.")
SPAMD_MODE = Setting[str | None](
    "spamd_mode", _MODE, None, "Those of spamd's alone. Default: as the others."
)
SOCKET_GROUP = Setting[str | None](
    "socket_group", NAME, None, "The group of unix sockets. Default: as for any new file."
)
TEACHERS = Setting(
    "teachers",
    _several(str, "WHO", "users, IP addresses or networks"),
    Several[str](),
    "Users, IP addresses and networks that may teach any model.",
)
PER_USER = Setting("per_user", SWITCH, _DEFAULT.per_user, "Give each user a layer of their own.")
RECIPIENT_DELIMITER = Setting(
    "recipient_delimiter",
    Kind(str, "CHARS", "characters"),
    _DEFAULT.recipient_delimiter,
    "What starts an address's extension, as in alice+shop@.",
)
HOLD_ABOVE = Setting(
    "hold_above", PROBABILITY, _DEFAULT.hold_above, "The milter holds mail above this probability."
)
REJECT_ABOVE = Setting(
    "reject_above", PROBABILITY, _DEFAULT.reject_above, "The milter rejects mail above this one."
)
WORKERS = Setting(
    "workers", COUNT, 0, f"Processes; 0 is one for each core, up to {MAX_DEFAULT_WORKERS}."
)
MAX_MESSAGE_BYTES = Setting(
    "max_message_bytes", _LIMIT, _DEFAULT.max_message_bytes, "The most read of one message."
)
MAX_CONNECTIONS = Setting(
    "max_connections", _LIMIT, _DEFAULT.max_connections, "The most clients of one worker."
)
CLIENT_TIMEOUT = Setting(
    "client_timeout", _LIMIT, _DEFAULT.timeout_seconds, "Seconds that a client may stall a request."
)

SOCKETS: tuple[Setting[Any], ...] = (MILTER, SPAMD, SOCKET_MODE, SPAMD_MODE, SOCKET_GROUP)
SERVING: tuple[Setting[Any], ...] = (
    *SOCKETS, METRICS, TEACHERS, PER_USER, RECIPIENT_DELIMITER, HOLD_ABOVE, REJECT_ABOVE, WORKERS,
    MAX_MESSAGE_BYTES, MAX_CONNECTIONS, CLIENT_TIMEOUT,
)  # fmt: skip

# IMAP accounts

MAX_INTERVAL_SECONDS = 1_500
"""Servers may hang up after 30 idle minutes (RFC 2177)."""

_SECONDS = Kind(
    lambda text: _within(float(text), lambda value: 0 < value <= MAX_INTERVAL_SECONDS),
    "SECONDS",
    f"a number above 0, up to {MAX_INTERVAL_SECONDS}",
)

PASSWORD_COMMAND = Setting[str | None](
    "imap_password_command",
    Kind(str, "COMMAND", "a command"),
    None,
    "A shell command whose first line of output is the password or token.",
)
AUTH = Setting("imap_auth", _one_of("password", "xoauth2"), "password", "How to log in.")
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

_FILE_KEYS = {each.name for each in (*FILTERING, *LEARNING, *REMOTE, *SERVING)} - {CONFIG.name}
_XDG_DEFAULTS = {"$XDG_CONFIG_HOME": "~/.config", "$XDG_DATA_HOME": "~/.local/share"}


class Settings:
    """The values of one run. Each is resolved on use, so a bad one does not hide the others."""

    def __init__(self, flags: Mapping[str, object], environment: Mapping[str, str]) -> None:
        self._flags = flags
        self._environment = environment

    def __getitem__(self, setting: Setting[Value]) -> Value:
        if (given := self._given(setting)) is None:
            if setting.kind is PATH and setting.default:
                return cast(Value, self._in_xdg_folder(str(setting.default)))
            return setting.default
        text, origin = given
        try:
            return setting.kind.parse(text)
        except (ValueError, LookupError):
            raise SettingsError(
                f"{origin} is {text!r}; set it to {setting.kind.expected}"
            ) from None

    def reread(self) -> "Settings":
        """Return the settings of the same flags and variables, with the file as it is now."""
        return Settings(self._flags, self._environment)

    def get_or_default(self, setting: Setting[Value]) -> Value:
        """Return a setting's value, or its default if the value or the settings file is bad."""
        with suppress(SettingsError):
            return self[setting]
        return setting.default

    def is_given(self, setting: Setting[Any]) -> bool:
        """Tell whether a flag, a variable or the file gives this setting."""
        return self._given(setting) is not None

    def check(self, *settings: Setting[Any]) -> None:
        """Refuse an unreadable file, a misspelt key in it, or a bad value of these settings."""
        for setting in settings:
            self[setting]
        if self._file and (unknown := sorted(self._file.keys() - _FILE_KEYS)):
            raise SettingsError(
                f"{self[CONFIG]} has the unknown setting {unknown[0]!r}; "
                f"use one of {', '.join(sorted(_FILE_KEYS))}"
            )

    def _given(self, setting: Setting[Any]) -> tuple[str, str] | None:
        if (flag := self._flags.get(setting.name)) is not None:
            return _as_text(setting, flag, setting.flag), setting.flag
        if text := self._environment.get(setting.variable):
            return text, setting.variable
        if setting is not CONFIG and setting.name in self._file:
            value, origin = self._file[setting.name], f"{setting.name} in {self[CONFIG]}"
            text = _as_text(setting, value, origin)
            if setting.kind is PATH and text != value:
                raise SettingsError(f"{origin} is {text}; set it to a path in quotes")
            if setting.kind is PATH and text and "://" not in text:
                # A hook's working directory is anyone's guess.
                text = os.path.join(os.path.dirname(self[CONFIG]), os.path.expanduser(text))
            return text, origin
        return None

    def _in_xdg_folder(self, template: str) -> str:
        variable, rest = template.split("/", 1)
        folder = self._environment.get(variable[1:], "")
        return os.path.join(
            folder if os.path.isabs(folder) else os.path.expanduser(_XDG_DEFAULTS[variable]), rest
        )

    @cached_property
    def _file(self) -> dict[str, object]:
        path = self[CONFIG]
        if self._given(CONFIG) is None and not os.path.exists(path):
            return {}
        import tomllib  # noqa: PLC0415 - most hooks have no file, and this takes 5 ms

        try:
            with open(path, encoding="utf-8-sig") as file:
                return {
                    key.replace("-", "_"): value
                    for key, value in tomllib.loads(file.read()).items()
                }
        except (OSError, ValueError) as error:
            raise SettingsError(
                f"cannot read the settings file {path} ({cause_of(error)}); "
                "correct it as UTF-8 TOML, or name another --config"
            ) from error


def _as_text(setting: Setting[Any], value: object, origin: str) -> str:
    """Write a repeated flag or a value of the file as a variable would hold it."""
    items = value if setting.kind.is_list and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise SettingsError(f"{origin} is {value}; set it to {setting.kind.expected}")
    return ",".join(map(str, items))
