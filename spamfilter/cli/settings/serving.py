"""The settings of the daemon. The hook loads this table too, so it imports next to nothing."""

import re
from collections.abc import Callable
from typing import Any

from spamfilter.cli.settings.kinds import (
    COUNT,
    NAME,
    PROBABILITY,
    SWITCH,
    Kind,
    Setting,
    Value,
    within,
)
from spamfilter.server.address import Address, parse_address
from spamfilter.server.policy import Policy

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
    lambda text: within(text, lambda _: bool(re.fullmatch("0?[67][0-7]{2}", text))),
    "OCTAL",
    'a mode such as "0660"',
)
_LIMIT = Kind(lambda text: within(int(text), lambda value: value > 0), "N", "1 or more")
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
