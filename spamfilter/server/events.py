"""What a protocol asks of the server. A protocol turns bytes into these, and touches no socket."""

from typing import NamedTuple, Protocol

from spamfilter.bayes.verdict import Label, Result


class Reply(NamedTuple):
    """Send these bytes."""

    data: bytes
    is_last: bool = False


class Scan(NamedTuple):
    """Classify a message, and give the result to the conversation's `answer`."""

    raw: bytes
    layer: str | None
    queue_id: str = ""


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


class Conversation(Protocol):
    """One connection's state."""

    @property
    def held_bytes(self) -> int:
        """How much of the client's data is in memory."""

    @property
    def is_idle(self) -> bool:
        """No request has begun, so closing interrupts nothing."""

    @property
    def is_resting(self) -> bool:
        """The client owes nothing, and may rightly be silent for long."""

    def receive(self, data: bytes) -> None:
        """Take the client's next bytes. Empty bytes mean that it has finished."""

    def next_event(self) -> Event | None:
        """Return what to do, or None for more bytes. May raise `ProtocolError`."""

    def answer(self, result: Result | None) -> tuple[str, Reply]:
        """Finish the last `Scan`, whose result is None after a fault. Name the action, too."""
