"""One client's socket: read and write without waiting, and keep the client's deadline."""

import socket
import time

from spamfilter.server.events import Conversation, Reply

READ_BYTES = 1 << 16
MIN_BYTES_PER_SECOND = 1_000
"""Each byte extends a client's deadline at this rate, so a trickle cannot hold a connection open.
"""
SILENCE_SECONDS = 7_200
"""How long a milter client may be silent: it waits while its own client sends the message."""
LINGER_SECONDS = 2


class Connection:
    """A client's socket and its protocol's state. Raises OSError when the client has gone."""

    def __init__(
        self, client: socket.socket, protocol: str, conversation: Conversation, timeout: float
    ) -> None:
        client.setblocking(False)
        self.socket = client
        self.protocol = protocol
        self.conversation: Conversation | None = conversation
        """The protocol's state. It is None after a refusal, when all input is thrown away."""
        self.deadline = time.monotonic() + timeout
        self.watched_events = 0
        self.unsent = memoryview(b"")
        self.is_finished = False
        self._timeout = timeout
        self._reply_bytes = 0
        """The size of the whole reply, which stays in memory until its last byte is sent."""
        # Postfix sends many small packets that get no reply, and delayed ACKs stall each by 40 ms.
        self._needs_quick_ack = protocol == "milter" and client.family != socket.AF_UNIX

    @property
    def held_bytes(self) -> int:
        """How much memory the client ties up."""
        return self._reply_bytes + (self.conversation.held_bytes if self.conversation else 0)

    @property
    def is_idle(self) -> bool:
        """Whether the connection can be closed without interrupting a request or a reply."""
        return not self.unsent and (self.conversation is None or self.conversation.is_idle)

    def read(self) -> None:
        """Give the conversation whatever has arrived."""
        try:
            data = self.socket.recv(READ_BYTES)
        except BlockingIOError:
            return
        if self.conversation is None:
            self.is_finished = not data
            return
        if self._needs_quick_ack:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        self.conversation.receive(data)
        self._extend(len(data))

    def allow_silence(self) -> None:
        """Put off the deadline, if the protocol lets the client pause before its next request."""
        if self.conversation and self.conversation.may_stay_silent:
            self.deadline = time.monotonic() + SILENCE_SECONDS

    def reply(self, reply: Reply) -> None:
        """Queue a reply. The previous one must have been sent in full."""
        self.unsent, self._reply_bytes = memoryview(reply.data), len(reply.data)
        self.is_finished = reply.is_last
        self.deadline = time.monotonic() + self._timeout

    def flush(self) -> bool:
        """Send what the socket will take, and tell whether that was all."""
        if self.unsent:
            try:
                count = self.socket.send(self.unsent)
            except BlockingIOError:
                return False
            self.unsent = self.unsent[count:]
            if not self.unsent:
                self.unsent, self._reply_bytes = memoryview(b""), 0
            self._extend(count)
        return not self.unsent

    def refuse(self, last_reply: bytes) -> None:
        """Send a last reply, then discard input for a moment.

        Closing a socket that has unread data would reset the connection, and lose the reply.
        """
        self.conversation = None
        self.deadline = time.monotonic() + LINGER_SECONDS
        self.socket.send(last_reply)
        self.socket.shutdown(socket.SHUT_WR)

    def _extend(self, count: int) -> None:
        earned = self.deadline + count / MIN_BYTES_PER_SECOND
        self.deadline = min(earned, time.monotonic() + self._timeout)
