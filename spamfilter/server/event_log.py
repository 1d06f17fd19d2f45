"""Record the daemon's events in the log and the metrics. Of a message they hold only its ID."""

import traceback
from collections.abc import Callable

from spamfilter.bayes.verdict import Label
from spamfilter.errors import SpamfilterError
from spamfilter.mail import header
from spamfilter.server.events import Scan, ScanResult
from spamfilter.server.metrics import Metrics
from spamfilter.server.policy import SITE
from spamfilter.verdict_header import ERROR, verdict_text

_MAX_NAME_CHARACTERS = 256
_SEARCHED_BYTES = 64_000
_message_ids = header.field_finder(["message-id"])


class EventLog:
    """Writes one log line and counts one metric for each event."""

    def __init__(
        self, log: Callable[[str], None], flush: Callable[[], None] = lambda: None
    ) -> None:
        self.log = log
        self.flush = flush
        """Writes the lines that were held back while the log was blocked. Call it regularly."""
        self.metrics = Metrics()

    def scanned(
        self, protocol: str, scan: Scan, scan_result: ScanResult, action: str, seconds: float
    ) -> None:
        """Record a verdict."""
        result = scan_result.result
        self.metrics.count("messages", protocol, result.verdict if result else ERROR)
        self.metrics.time_scan(seconds)
        queue_id = f" id={_quoted(scan.queue_id)}" if scan.queue_id else ""
        self.log(
            f"{protocol} {action}{queue_id} user={_quoted(scan_result.layer or SITE)} "
            f"verdict={verdict_text(result).replace(';', '')}{_message_id(scan.raw)} "
            f"bytes={len(scan.raw)} ms={seconds * 1000:.1f}"
        )

    def taught(self, layer: str | None, label: Label | None, outcome: str, why: str = "") -> None:
        """Record a request to learn or forget."""
        self.metrics.count("lessons", outcome)
        self.log(
            f"spamd tell user={_quoted(layer or SITE)} class={label or 'forget'} outcome={outcome}"
            + (why and f": {why}")
        )

    def dropped(self, protocol: str, reason: str, why: str) -> None:
        """Record that a client was cut off."""
        self.metrics.count("dropped_connections", reason)
        self.log(f"{protocol} client dropped: {why}")

    def died(self, role: str, pid: int | None, exit_code: int) -> None:
        """Record a process's death."""
        self.metrics.count("restarts")
        cause = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        self.log(f"{role} {pid} ended with {cause}; starting another")


def describe(error: Exception) -> str:
    """Describe an error for the log: an unexpected one by its place, as its text may quote mail."""
    if isinstance(error, SpamfilterError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{frame.filename}:{frame.lineno}"
    return f"internal error ({type(error).__name__} at {place}); please report it"


def _message_id(raw: bytes) -> str:
    """Return the log's field for a message's Message-ID, or nothing if it has none."""
    for _, value in _message_ids(header.split(raw[:_SEARCHED_BYTES])[0]):
        return f" message-id={_quoted(value.strip().decode(errors='surrogateescape'))}"
    return ""


def _quoted(name: str) -> str:
    """Quote a name that a client chose, so that it cannot pass for the line's other fields."""
    return repr(name[:_MAX_NAME_CHARACTERS])
