"""Tell the operator what happens, in the log and the metrics. Neither ever holds mail."""

import traceback
from collections.abc import Callable

from spamfilter.bayes.verdict import Label
from spamfilter.errors import SpamfilterError
from spamfilter.server.events import Judgement, Scan
from spamfilter.server.metrics import Metrics
from spamfilter.server.policy import SITE
from spamfilter.verdict_header import ERROR, verdict_text

_MAX_NAME_CHARACTERS = 256


class Logbook:
    """One line and one count for each event."""

    def __init__(
        self, log: Callable[[str], None], flush: Callable[[], None] = lambda: None
    ) -> None:
        self.log = log
        self.flush = flush
        """Writes the lines that had to wait. Each process calls it now and then."""
        self.metrics = Metrics()

    def scanned(
        self, protocol: str, scan: Scan, judgement: Judgement, action: str, seconds: float
    ) -> None:
        """Record a verdict."""
        result = judgement.result
        self.metrics.count("messages", protocol, result.verdict if result else ERROR)
        self.metrics.time_scan(seconds)
        queue_id = f" id={_quoted(scan.queue_id)}" if scan.queue_id else ""
        self.log(
            f"{protocol} {action}{queue_id} user={_quoted(judgement.layer or SITE)} "
            f"verdict={verdict_text(result).replace(';', '')} "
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
    """Name a fault. An unforeseen error's own text may quote mail, so give its place instead."""
    if isinstance(error, SpamfilterError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{frame.filename}:{frame.lineno}"
    return f"internal error ({type(error).__name__} at {place}); please report it"


def _quoted(name: str) -> str:
    """A client chose this name, so it must not pass for the line's other fields."""
    return repr(name[:_MAX_NAME_CHARACTERS])
