"""Counters in memory that all processes share, and their form for Prometheus.

Each process writes only its own row, so there is no lock to die with it. The library's own
multiprocess mode would need a folder of files and a variable set before it is imported.
"""

import mmap
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate, product

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.verdict_header import ERROR

ROWS = 1_024
"""The rows of counters: more than the processes that run at once, retired workers included."""
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_COUNTERS: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {
    "messages": (
        "Messages classified.",
        {"protocol": ("milter", "spamd"), "verdict": (*Verdict, ERROR)},
    ),
    "lessons": (
        "Requests to learn or forget.",
        {"outcome": ("learned", "forgotten", "unchanged", "delayed", "refused", ERROR)},
    ),
    "dropped_connections": (
        "Clients that the daemon cut off.",
        {"reason": ("protocol", "timeout", "overload", ERROR)},
    ),
    "restarts": ("Dead processes replaced.", {}),
}
_BUCKET_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_BUCKETS = (*map(str, _BUCKET_SECONDS), "+Inf")
_KEYS = [
    *((name, *key) for name, (_, labels) in _COUNTERS.items() for key in product(*labels.values())),
    *(("bucket", bound) for bound in _BUCKETS),
    ("seconds",),
]
_COLUMNS = {key: column for column, key in enumerate(_KEYS)}


class Metrics:
    """A table of counters, created before forking, in which each process writes its own `row`.

    A new process takes over the row of one that has ended, so the sums never fall.
    """

    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, ROWS * len(_KEYS) * 8)).cast("d")
        self._model_messages: Mapping[Label, int] = {}
        self.row = 0

    def count(self, *key: str, amount: float = 1) -> None:
        """Add to the counter with this name and these labels."""
        self._cells[self.row * len(_KEYS) + _COLUMNS[key]] += amount

    def time_scan(self, seconds: float) -> None:
        """Note how long a message took."""
        self.count("bucket", _BUCKETS[bisect_left(_BUCKET_SECONDS, seconds)])
        self.count("seconds", amount=seconds)

    def exposition(self, model_messages: Mapping[Label, int]) -> bytes:
        """Return the sums over all processes, in Prometheus's text format."""
        self._model_messages = model_messages
        registry = CollectorRegistry()
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics, as prometheus_client asks of a collector."""
        for name, (meaning, labels) in _COUNTERS.items():
            counter = CounterMetricFamily(f"spamfilter_{name}", meaning, labels=list(labels))
            for key in product(*labels.values()):
                counter.add_metric(key, self._sum(name, *key))
            yield counter
        counts = accumulate(self._sum("bucket", bound) for bound in _BUCKETS)
        yield HistogramMetricFamily(
            "spamfilter_scan_seconds",
            "From a message's last byte to its reply.",
            buckets=list(zip(_BUCKETS, counts, strict=True)),
            sum_value=self._sum("seconds"),
        )
        gauge = GaugeMetricFamily(
            "spamfilter_model_messages", "Messages in the site's model.", labels=["label"]
        )
        for label, count in self._model_messages.items():
            gauge.add_metric([label], count)
        yield gauge

    def _sum(self, *key: str) -> float:
        return sum(self._cells[_COLUMNS[key] :: len(_KEYS)])
