"""Open the sockets that the daemon was told to listen on, and leave none behind."""

import errno
import grp
import os
import socket
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
    """The socket's group, or None for the one that a new file in its folder would get."""


class _Open(NamedTuple):
    endpoint: Endpoint
    sockets: list[socket.socket]
    closer: ExitStack


class Listeners:
    """The daemon's listening sockets."""

    def __init__(self) -> None:
        self._open: dict[Address, _Open] = {}

    def __iter__(self) -> Iterator[Listener]:
        for endpoint, sockets, _ in self._open.values():
            yield from (Listener(endpoint.protocol, each) for each in sockets)

    def change_to(self, endpoints: Sequence[Endpoint]) -> None:
        """Listen on exactly these endpoints, or raise and change nothing.

        The socket of an address that is already open is kept, so its clients notice no gap.
        """
        wanted: dict[Address, _Open] = {}
        with ExitStack() as undo:
            for endpoint in endpoints:
                address = endpoint.address
                with _explained(address):
                    if address in wanted or not (old := self._open.get(address)):
                        closer = undo.enter_context(ExitStack())
                        wanted[address] = _Open(endpoint, _listen(endpoint, closer), closer)
                        continue
                    wanted[address] = old._replace(endpoint=endpoint)
                    if isinstance(address, UnixAddress) and endpoint != old.endpoint:
                        undo.callback(_restore_permissions, Path(address.path), old.endpoint)
                        _set_permissions(Path(address.path), endpoint)
            undo.pop_all()
        for address in self._open.keys() - wanted.keys():
            self._open[address].closer.close()
        self._open = wanted

    def close(self) -> None:
        """Stop listening, and remove the unix sockets."""
        self.change_to([])


@contextmanager
def _explained(address: Address) -> Iterator[None]:
    try:
        yield
    except (OSError, LookupError, UnicodeError) as error:
        cause = cause_of(error)
        remedy = _REMEDIES.get(getattr(error, "errno", 0), "correct the setting")
        raise SettingsError(f"cannot listen on {address} ({cause}); {remedy}") from error


def _listen(endpoint: Endpoint, stack: ExitStack) -> list[socket.socket]:
    """Open the sockets of an endpoint: one for each address that its host's name resolves to."""
    if isinstance(address := endpoint.address, UnixAddress):
        sockets = [_on_path(Path(address.path), endpoint, stack)]
    else:
        sockets = list(_on_port(address, stack))
    for each in sockets:
        each.setblocking(False)
    return sockets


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
    _set_permissions(path, endpoint)
    server.listen(socket.SOMAXCONN)
    return server


def _set_permissions(path: Path, endpoint: Endpoint) -> None:
    if (group := _group_id(path.parent, endpoint.group)) != path.stat().st_gid:
        os.chown(path, -1, group)
    path.chmod(endpoint.mode)


def _restore_permissions(path: Path, endpoint: Endpoint) -> None:
    with suppress(OSError, LookupError):
        _set_permissions(path, endpoint)


def _group_id(folder: Path, group: str | None) -> int:
    if not group:
        found = folder.stat()
        return found.st_gid if found.st_mode & stat.S_ISGID else os.getegid()
    try:
        return int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        raise LookupError(f"no such group: {group!r}") from None
