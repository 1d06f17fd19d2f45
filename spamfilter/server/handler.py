"""Carry out a worker's requests to classify, learn and report metrics, without ever blocking."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from spamfilter.bayes.verdict import Label, Result, Verdict
from spamfilter.errors import ModelError
from spamfilter.server import metrics, scrape, spamd
from spamfilter.server.event_log import EventLog, describe
from spamfilter.server.events import Reply, Scan, ScanResult, Teach
from spamfilter.server.lesson_queue import LessonQueue
from spamfilter.server.model_handle import ModelHandle
from spamfilter.server.permissions import Permissions

RECIPIENT_LAYERS_SECONDS = 1
"""The time allowed for classifying one message with the layers of up to a thousand recipients."""


class RequestHandler:
    """Connects one worker's protocols to the model, the lesson queue and the metrics."""

    def __init__(
        self,
        handle: ModelHandle,
        lesson_queue: LessonQueue,
        permissions: Permissions,
        event_log: EventLog,
    ) -> None:
        self._handle = handle
        self._lesson_queue = lesson_queue
        self._permissions = permissions
        self._event_log = event_log

    def restrict_layer(self, scan: Scan, client: socket.socket) -> Scan:
        """Return the scan, redirected to the site's model if the client may not read its layer."""
        return (
            scan
            if self._permissions.may_read_layer(client, scan.layer)
            else scan._replace(layer=None)
        )

    def classify(self, scans: Sequence[Scan]) -> list[ScanResult]:
        """Classify several messages together, which is quicker than one at a time."""
        try:
            return self._classify_all(scans)
        except Exception as error:  # noqa: BLE001 - no fault of ours may cost a message
            if len(scans) > 1:  # so that only the message at fault goes without a verdict
                return [scan_result for scan in scans for scan_result in self.classify([scan])]
            self._event_log.log(describe(error))
            return [ScanResult(None, scans[0].layer)]

    def _classify_all(self, scans: Sequence[Scan]) -> list[ScanResult]:
        batches = defaultdict(list)
        for index, scan in enumerate(scans):
            layer = scan.layer
            names = (layer, scan.fallback_layer) if layer and scan.fallback_layer else ()
            if names and not self._handle.has_layer(names[0]):
                layer = scan.fallback_layer
            batches[layer, names].append((index, scan.raw))
        scan_results = {}
        for (layer, names), batch in batches.items():
            with self._handle.use(layer, lists_of=names) as model:
                for index, result in model.classify_many(batch):
                    scan = scans[index]
                    is_asked = scan.asks_if_trained and result.verdict is Verdict.SPAM
                    is_untrained = is_asked and not (result.decided_by or model.status().is_trained)
                    agreed = self._lowest_probability(scan, result)
                    scan_results[index] = ScanResult(result, layer, agreed, is_untrained)
        return [scan_results[index] for index in range(len(scans))]

    def _lowest_probability(self, scan: Scan, result: Result) -> float:
        """Return the lowest probability of spam among `result` and the recipients' layers.

        Return 0, which stops no mail, if the model is missing or a layer cannot be asked in time.
        """
        agreed = result.probability
        if agreed <= scan.stop_above or self._handle.is_missing():
            return 0.0
        deadline = time.monotonic() + RECIPIENT_LAYERS_SECONDS
        for layer in scan.recipient_layers:
            if agreed <= scan.stop_above or time.monotonic() > deadline:
                return 0.0
            if self._handle.has_layer_or_list(layer):
                with self._handle.use(layer) as model:
                    agreed = min(agreed, model.classify(scan.raw).probability)
        return 0.0 if self._handle.is_missing() else agreed  # it may have gone just now

    def teach(self, lesson: Teach, client: socket.socket) -> Reply:
        """Queue a lesson with its client's socket, which the dispatcher answers, or refuse it."""
        code, objection = os.EX_NOPERM, self._permissions.why_not_teach(client, lesson.layer)
        if objection is None:
            try:
                self._lesson_queue.post(lesson, client)
            except OSError as error:
                code = os.EX_TEMPFAIL
                objection = f"cannot queue the lesson ({error.strerror}); try again later"
            else:
                return Reply(b"", is_last=True)
        self._event_log.taught(lesson.layer, lesson.label, "refused", objection)
        return Reply(spamd.refusal(code, objection), is_last=True)

    def metrics(self) -> Reply:
        """Return the reply to Prometheus, even when the model cannot be read."""
        messages: dict[Label, int] = {}
        with suppress(ModelError), self._handle.use(None) as site:
            messages = site.status().messages
        body = self._event_log.metrics.exposition(messages)
        return Reply(scrape.response("200 OK", metrics.CONTENT_TYPE, body), is_last=True)
