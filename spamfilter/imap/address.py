"""Read an account's URL. No error repeats it, as it may hold a password."""

from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from spamfilter.errors import UsageError

PASSWORD_VARIABLE = "SPAMFILTER_IMAP_PASSWORD"

_PORTS = {"imap": 143, "imaps": 993}
_FORM = "write it as imaps://USER@HOST or imaps://USER@HOST:PORT"


class Address(NamedTuple):
    """Where an account is."""

    user: str
    host: str
    port: int
    starts_with_tls: bool

    @property
    def account(self) -> str:
        """The account's name, `user@host`, which is the same on every port."""
        return f"{self.user}@{self.host}".casefold()

    @property
    def server(self) -> str:
        """The host and port, for messages."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """Whether the host is `localhost` or a loopback address. DNS is not asked."""
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_url(url: str) -> Address:
    """Read `imaps://USER@HOST[:PORT]` or `imap://`. The user may hold `@`, escaped or not."""
    try:
        parts = urlsplit(url)
        user, host = unquote(parts.username or ""), parts.hostname or ""
        default_port = _PORTS[parts.scheme]
        address = Address(user, host, parts.port or default_port, parts.scheme == "imaps")
        host.encode("idna")
    except (ValueError, KeyError):
        raise UsageError(f"the URL is not an IMAP account's; {_FORM}") from None
    if parts.password is not None:
        raise UsageError(
            "the URL holds a password, which other users can see; "
            f"set {PASSWORD_VARIABLE} or --imap-password-command instead"
        )
    if not (user and host and address.account.isprintable()) or " " in host:
        raise UsageError(f"the URL lacks a proper user or host; {_FORM}")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise UsageError(f"the URL goes on after the host; {_FORM}, and name folders with options")
    return address
