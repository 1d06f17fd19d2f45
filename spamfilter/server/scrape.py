"""Just enough HTTP for Prometheus: bytes in, events out.

The workers serve it, so that it has their limits and needs no thread or process of its own.
"""

from spamfilter.server.events import Conversation, Event, ProtocolError, Reply, Scrape

MAX_HEAD_BYTES = 16_384


def response(status: str, content_type: str = "text/plain", body: bytes = b"") -> bytes:
    """Return a complete HTTP response."""
    head = f"HTTP/1.0 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


class MetricsHttp(Conversation):
    """One HTTP request. A GET of any path is answered with the metrics."""

    def next_event(self) -> Event | None:
        """Return what to do, or None for more bytes."""
        if not b"GET ".startswith(self._buffer[:4]) or len(self._buffer) > MAX_HEAD_BYTES:
            raise ProtocolError("not a request for the metrics", response("400 Bad Request"))
        if b"\r\n\r\n" in self._buffer:
            return Scrape()
        return Reply(b"", is_last=True) if self._has_ended else None
