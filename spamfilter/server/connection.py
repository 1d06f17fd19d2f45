"""One client's socket: read and write without waiting, and keep the client's deadline."""

import socket
import time

from spamfilter.server.events import Conversation, Reply

READ_BYTES = 1 << 16
MIN_BYTES_PER_SECOND = 1_000
"""A client earns time at this rate, so a trickle cannot hold a connection for ever."""
RESTING_SECONDS = 7_200
"""A mail server is silent for as long as its own client takes to send the message."""
LINGER_SECONDS = 2


class Connection:
    """Raises OSError when the client has gone."""

    def __init__(
        self, client: socket.socket, protocol: str, conversation: Conversation, timeout: float
    ) -> None:
        client.setblocking(False)
        self.socket = client
        self.protocol = protocol
        self.conversation: Conversation | None = conversation
        """None after a refusal, when all input is thrown away."""
        self.deadline = time.monotonic() + timeout
        self.watched_events = 0
        self.unsent = memoryview(b"")
        self.is_finished = False
        self._timeout = timeout
        self._reply_bytes = 0
        """All of a reply stays in memory until its end is sent."""
        # Postfix sends many small packets that get no reply, and delayed ACKs stall each by 40 ms.
        self._needs_quick_ack = protocol == "milter" and client.family != socket.AF_UNIX

    @property
    def held_bytes(self) -> int:
        """How much memory the client ties up."""
        return self._reply_bytes + (self.conversation.held_bytes if self.conversation else 0)

    @property
    def is_idle(self) -> bool:
        """Closing would interrupt nothing."""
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

    def rest(self) -> None:
        """Allow a long silence if the protocol does. Call it when the client is to speak next."""
        if self.conversation and self.conversation.is_resting:
            self.deadline = time.monotonic() + RESTING_SECONDS

    def reply(self, reply: Reply) -> None:
        """Queue a reply, once the last one is out."""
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

    def refuse(self, farewell: bytes) -> None:
        """Say why, then read on for a moment: closing on unread data would destroy the reply."""
        self.conversation = None
        self.deadline = time.monotonic() + LINGER_SECONDS
        self.socket.send(farewell)
        self.socket.shutdown(socket.SHUT_WR)

    def _extend(self, count: int) -> None:
        earned = self.deadline + count / MIN_BYTES_PER_SECOND
        self.deadline = min(earned, time.monotonic() + self._timeout)
