"""What a protocol asks of the server. A protocol turns bytes into these, and touches no socket."""

import io
from abc import ABC, abstractmethod
from typing import NamedTuple

from spamfilter.bayes.verdict import Label, Result
from spamfilter.server.policy import Policy


class Reply(NamedTuple):
    """Send these bytes."""

    data: bytes
    is_last: bool = False


class Scan(NamedTuple):
    """Classify a message, and pass the `ScanResult` to the conversation's `answer`."""

    raw: bytes
    layer: str | None
    queue_id: str = ""
    fallback_layer: str | None = None
    """The layer to use if `layer` does not exist, such as that of `alice@` for `alice+shop@`."""
    stop_above: float = 1.0
    """Above this probability the message would be held or rejected."""
    recipient_layers: frozenset[str] = frozenset()
    """The message is held or rejected only if each of these layers also scores it above that."""
    asks_if_trained: bool = False


class ScanResult(NamedTuple):
    """The outcome of a `Scan`."""

    result: Result | None
    """The verdict, or None if classifying failed."""
    layer: str | None = None
    """The layer that gave the verdict, or None for the site's model."""
    lowest_probability: float = 0.0
    """The lowest among the result and all recipients' layers, or 0 if the mail may not be stopped.
    """
    is_untrained: bool = False
    """Whether a spam verdict partly rests on the starter. Only set if the scan `asks_if_trained`.
    """


class Teach(NamedTuple):
    """Learn a message, or forget it if there is no label. Ends the conversation."""

    raw: bytes
    layer: str | None
    label: Label | None


class Scrape(NamedTuple):
    """Send the metrics. Ends the conversation."""


Event = Reply | Scan | Teach | Scrape


class ProtocolError(Exception):
    """The client broke the protocol or a limit. The error's text never quotes what it sent."""

    def __init__(self, cause: str, last_reply: bytes = b"") -> None:
        super().__init__(cause)
        self.last_reply = last_reply


class Conversation(ABC):
    """The protocol state of one connection. Subclasses that return a `Scan` define `answer`."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._buffer = bytearray()
        self._message = io.BytesIO()  # which gives its bytes up without a copy
        self._has_ended = False

    @property
    def held_bytes(self) -> int:
        """How much of the client's data is in memory."""
        return len(self._buffer) + self._message.tell()

    @property
    def is_idle(self) -> bool:
        """Whether no request has begun, so that closing would interrupt nothing."""
        return not self.held_bytes

    @property
    def may_stay_silent(self) -> bool:
        """Whether the protocol allows the client a long pause at this point."""
        return False

    def receive(self, data: bytes) -> None:
        """Take the client's next bytes. Empty bytes mean that it has finished."""
        self._buffer += data
        self._has_ended = not data

    @abstractmethod
    def next_event(self) -> Event | None:
        """Return what to do, or None for more bytes. May raise `ProtocolError`."""

    def _take_message(self) -> bytes:
        """Return the message so far, and start an empty one."""
        raw, self._message = self._message.getvalue(), io.BytesIO()
        return raw
