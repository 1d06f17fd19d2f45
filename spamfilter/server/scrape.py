"""Just enough HTTP for Prometheus: bytes in, events out.

The workers serve it, so that it has their limits and needs no thread or process of its own.
"""

from typing import NoReturn

from spamfilter.bayes.verdict import Result
from spamfilter.server.events import Event, ProtocolError, Reply, Scrape

MAX_HEAD_BYTES = 16_384


def response(status: str, content_type: str = "text/plain", body: bytes = b"") -> bytes:
    """Write a whole reply."""
    head = f"HTTP/1.0 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


class Scraper:
    """One request. GET of any path has the metrics."""

    is_resting = False
    is_idle = True

    def __init__(self) -> None:
        self._head = b""
        self._has_ended = False

    @property
    def held_bytes(self) -> int:
        """How much of the client's data is in memory."""
        return len(self._head)

    def receive(self, data: bytes) -> None:
        """Take the client's next bytes."""
        self._head += data
        self._has_ended = not data

    def next_event(self) -> Event | None:
        """Return what to do, or None for more bytes."""
        if not b"GET ".startswith(self._head[:4]) or len(self._head) > MAX_HEAD_BYTES:
            raise ProtocolError("not a request for the metrics", response("400 Bad Request"))
        if b"\r\n\r\n" in self._head:
            return Scrape()
        return Reply(b"", is_last=True) if self._has_ended else None

    def answer(self, result: Result | None) -> NoReturn:
        """Refuse: no scan was asked for."""
        raise NotImplementedError
