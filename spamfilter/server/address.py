"""Parse the addresses to listen on. The settings import this, so it must stay quick to load."""

import os
from typing import NamedTuple

LOOPBACK = "127.0.0.1"
_UNIX = "unix:"


class UnixAddress(NamedTuple):
    """A socket in the file system."""

    path: str

    def __str__(self) -> str:
        return _UNIX + self.path


class TcpAddress(NamedTuple):
    """A TCP port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


Address = UnixAddress | TcpAddress


def parse_address(text: str) -> Address:
    """Read `unix:PATH`, `HOST:PORT` or a bare port, which means loopback. May raise ValueError."""
    if text.startswith(_UNIX) and text != _UNIX:
        return UnixAddress(os.path.abspath(os.path.expanduser(text.removeprefix(_UNIX))))
    host, colon, port = text.rpartition(":")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    elif ":" in host:
        raise ValueError(text)
    if (colon and not host) or not 0 < int(port) < 1 << 16:
        raise ValueError(text)
    return TcpAddress(host or LOOPBACK, int(port))
