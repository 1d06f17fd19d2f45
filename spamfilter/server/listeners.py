"""Open the sockets that the daemon was told to listen on, and leave none behind."""

import errno
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from spamfilter.errors import SettingsError, cause_of
from spamfilter.server.address import Address, TcpAddress, UnixAddress

_REMEDIES = {
    errno.EADDRINUSE: "stop whatever listens there, or choose another address",
    errno.EEXIST: "remove that file, which is no socket, or choose another path",
    errno.ENOENT: "create its folder",
    errno.EACCES: "let this user write in a socket's folder, or choose a port above 1023",
    errno.EPERM: "make this user a member of the socket's group",
}


class Listener(NamedTuple):
    """A listening socket, and the protocol spoken on it."""

    protocol: str
    socket: socket.socket


class Endpoint(NamedTuple):
    """Where to listen for a protocol. The mode and the group are for a unix socket."""

    protocol: str
    address: Address
    mode: int
    group: str | None
    """None to leave it to the folder and the daemon's own group."""


@contextmanager
def listening(endpoint: Endpoint) -> Iterator[list[Listener]]:
    """Listen on an address, which for a host's name may take several sockets."""
    address = endpoint.address
    with ExitStack() as stack:
        try:
            if isinstance(address, UnixAddress):
                sockets = [_on_path(Path(address.path), endpoint, stack)]
            else:
                sockets = list(_on_port(address, stack))
        except (OSError, LookupError, UnicodeError) as error:
            cause = cause_of(error)
            remedy = _REMEDIES.get(getattr(error, "errno", 0), "correct the setting")
            raise SettingsError(f"cannot listen on {address} ({cause}); {remedy}") from error
        for each in sockets:
            each.setblocking(False)
        yield [Listener(endpoint.protocol, each) for each in sockets]


def _on_port(address: TcpAddress, stack: ExitStack) -> Iterator[socket.socket]:
    found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
    for family, where in dict.fromkeys((entry[0], entry[4]) for entry in found):
        server = stack.enter_context(
            socket.create_server(where, family=family, backlog=socket.SOMAXCONN)
        )
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        yield server


def _on_path(path: Path, endpoint: Endpoint, stack: ExitStack) -> socket.socket:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            if probe.connect_ex(str(path)) == errno.ECONNREFUSED:
                path.unlink()  # a killed daemon left it
    elif path.exists():
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    server = stack.enter_context(socket.socket(socket.AF_UNIX))
    server.bind(str(path))
    stack.callback(path.unlink, missing_ok=True)
    # Nobody can connect before `listen`, so the permissions are never too wide.
    if endpoint.group:
        shutil.chown(path, group=endpoint.group)
    path.chmod(endpoint.mode)
    server.listen(socket.SOMAXCONN)
    return server
