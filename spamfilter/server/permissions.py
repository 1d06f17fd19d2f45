"""Decide which spamd clients may teach or read which layers.

Anyone can write any `User` in a request, so only the peer's uid or IP address is trusted.
"""

import os
import pwd
import socket
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from spamfilter.errors import SettingsError

_CREDENTIALS = struct.Struct("iII")  # Linux's struct ucred: pid, uid, gid


class Permissions:
    """The clients' rights.

    Root, the daemon's owner and those `listed` in the `teachers` setting may teach any model. Any
    other local user may teach only their own layer.
    """

    def __init__(self, listed: Iterable[str], *, spamd_mode: int) -> None:
        self._is_open_to_all = bool(spamd_mode & stat.S_IWOTH)
        self._uids = {0, os.geteuid()}
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in listed:
            try:
                self._uids.add(int(entry) if entry.isdecimal() else pwd.getpwnam(entry).pw_uid)
            except KeyError:
                self._networks.append(_network(entry))

    def may_read_layer(self, client: socket.socket, layer: str | None) -> bool:
        """Tell whether this client may have a message classified with that layer.

        A layer's verdicts reveal what its user has reported. So on a socket that is open to all
        local users, only those who may teach a layer may read it.
        """
        is_anybody = self._is_open_to_all and client.family == socket.AF_UNIX
        return not (is_anybody and layer and self.why_not_teach(client, layer))

    def why_not_teach(self, client: socket.socket, layer: str | None) -> str | None:
        """Say why this client may not teach that layer, or return None if it may."""
        if client.family != socket.AF_UNIX:
            peer = ip_address(client.getpeername()[0])
            if any(peer in network for network in self._networks):
                return None
            return f"{peer} may not teach over TCP; list it in teachers, or use a unix socket"
        credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        _, uid, _ = _CREDENTIALS.unpack(credentials)
        with suppress(KeyError):
            if uid in self._uids or pwd.getpwuid(uid).pw_name == layer:
                return None
        return f"uid {uid} may teach only its own layer; list it in teachers"


def _network(entry: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(entry, strict=False)
    except ValueError:
        raise SettingsError(
            f"teachers lists {entry!r}, which is no user, IP address or network; correct it"
        ) from None
