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
    """Classify a message, and give the `Judgement` to the conversation's `answer`."""

    raw: bytes
    layer: str | None
    queue_id: str = ""
    fallback_layer: str | None = None
    """Answers in the place of a `layer` that does not exist."""
    stop_above: float = 1.0
    """Above this probability the message would be held or rejected."""
    recipient_layers: frozenset[str] = frozenset()
    """Any of these may save it from that."""
    asks_if_trained: bool = False


class Judgement(NamedTuple):
    """What the model says of a message."""

    result: Result | None
    """None after a fault."""
    layer: str | None = None
    """The one that was asked."""
    agreed_probability: float = 0.0
    """The lowest among the result and all recipients' layers. 0 unless that may stop the mail."""
    is_untrained: bool = False
    """The scan asked, and this is a spam verdict in which the starter had a say."""


class Teach(NamedTuple):
    """Learn a message, or forget it if there is no label. Ends the conversation."""

    raw: bytes
    layer: str | None
    label: Label | None


class Scrape(NamedTuple):
    """Send the metrics. Ends the conversation."""


Event = Reply | Scan | Teach | Scrape


class ProtocolError(Exception):
    """The client broke the protocol or a limit. The text holds nothing that it sent."""

    def __init__(self, cause: str, farewell: bytes = b"") -> None:
        super().__init__(cause)
        self.farewell = farewell


class Conversation(ABC):
    """One connection's state. A protocol that asks for a `Scan` has an `answer` to it."""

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
        """No request has begun, so closing interrupts nothing."""
        return not self.held_bytes

    @property
    def is_resting(self) -> bool:
        """The client owes nothing, and may rightly be silent for long."""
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
