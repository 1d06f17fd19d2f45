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


class QueuedLesson(NamedTuple):
    """A request to learn or forget, in the form that passes between processes."""

    layer: str | None
    label: Label | None
    descriptors: Sequence[int]
    """The message's file and, on the way to the dispatcher, the socket of the waiting client."""

    def send(self, channel: socket.socket) -> None:
        """Send the lesson, with copies of its descriptors. Raises OSError."""
        note = json.dumps([self.layer, self.label]).encode()
        socket.send_fds(channel, [note], self.descriptors)

    @classmethod
    def receive(cls, channel: socket.socket) -> "QueuedLesson | None":
        """Return the next lesson, or None if the sender has closed the channel. Raises OSError."""
        note, descriptors, _, _ = socket.recv_fds(channel, _MAX_DATAGRAM_BYTES, 2)
        if not note:
            return None
        layer, label = json.loads(note)
        return cls(layer, label and Label(label), descriptors)

    def close(self) -> None:
        """Release the descriptors."""
        for descriptor in self.descriptors:
            os.close(descriptor)


class LessonQueue:
    """A socket pair: all workers post lessons on one end, and the supervisor reads `reader`."""

    def __init__(self) -> None:
        self.reader, self._writer = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._writer.setblocking(False)

    def close(self) -> None:
        """Release both ends."""
        self.reader.close()
        self._writer.close()

    def post(self, lesson: Teach, client: socket.socket) -> None:
        """Hand over a lesson and its client without waiting. Raises OSError if there is no room."""
        with tempfile.TemporaryFile() as file:
            file.write(lesson.raw)
            file.seek(0)
            QueuedLesson(lesson.layer, lesson.label, [file.fileno(), client.fileno()]).send(
                self._writer
            )
