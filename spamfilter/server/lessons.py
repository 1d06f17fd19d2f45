"""How a lesson passes between processes: a datagram, with the message in an unnamed file."""

import json
import os
import socket
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from spamfilter.bayes.verdict import Label
from spamfilter.server import spamd
from spamfilter.server.events import Teach

_MAX_DATAGRAM_BYTES = 8 * spamd.MAX_HEAD_BYTES  # a user's name, escaped


class Parcel(NamedTuple):
    """A lesson on its way."""

    layer: str | None
    label: Label | None
    descriptors: Sequence[int]
    """The message's file, and perhaps the socket of the client that awaits the reply."""

    def send(self, channel: socket.socket) -> None:
        """Send copies of the descriptors. Raises OSError."""
        note = json.dumps([self.layer, self.label]).encode()
        socket.send_fds(channel, [note], self.descriptors)

    @classmethod
    def receive(cls, channel: socket.socket) -> "Parcel | None":
        """Return the next, or None if the sender has finished. Raises OSError."""
        note, descriptors, _, _ = socket.recv_fds(channel, _MAX_DATAGRAM_BYTES, 2)
        if not note:
            return None
        layer, label = json.loads(note)
        return cls(layer, label and Label(label), descriptors)

    def close(self) -> None:
        """Release the descriptors."""
        for descriptor in self.descriptors:
            os.close(descriptor)


class Mailslot:
    """Where all workers post lessons, for the supervisor to take from the `outlet` at once."""

    def __init__(self) -> None:
        self.outlet, self._inlet = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._inlet.setblocking(False)

    def close(self) -> None:
        """Release both ends."""
        self.outlet.close()
        self._inlet.close()

    def post(self, lesson: Teach, client: socket.socket) -> None:
        """Hand over a lesson and its client without waiting. Raises OSError if there is no room."""
        with tempfile.TemporaryFile() as file:
            file.write(lesson.raw)
            file.seek(0)
            Parcel(lesson.layer, lesson.label, [file.fileno(), client.fileno()]).send(self._inlet)
