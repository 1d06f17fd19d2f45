"""Carry out what conversations ask for: verdicts, lessons and metrics. It never waits."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from spamfilter.bayes.verdict import Label, Result, Verdict
from spamfilter.errors import ModelError
from spamfilter.server import metrics, scrape, spamd
from spamfilter.server.events import Judgement, Reply, Scan, Teach
from spamfilter.server.lessons import Mailslot
from spamfilter.server.logbook import Logbook, describe
from spamfilter.server.models import Models
from spamfilter.server.teachers import Teachers

ASKING_SECONDS = 1
"""For the layers of one message's recipients, of whom there may be a thousand."""


class Desk:
    """A worker's side of the model."""

    def __init__(
        self, models: Models, mailslot: Mailslot, teachers: Teachers, logbook: Logbook
    ) -> None:
        self._models = models
        self._mailslot = mailslot
        self._teachers = teachers
        self._logbook = logbook

    def admit(self, scan: Scan, client: socket.socket) -> Scan:
        """Send a spamd client to the site's model, if the layer that it names is closed to it."""
        return scan if self._teachers.may_consult(client, scan.layer) else scan._replace(layer=None)

    def judge(self, scans: Sequence[Scan]) -> list[Judgement]:
        """Judge each message. A batch costs less for each."""
        try:
            return self._judge_all(scans)
        except Exception as error:  # noqa: BLE001 - no fault of ours may cost a message
            if len(scans) > 1:  # so that only the message at fault goes without a verdict
                return [judgement for scan in scans for judgement in self.judge([scan])]
            self._logbook.log(describe(error))
            return [Judgement(None, scans[0].layer)]

    def _judge_all(self, scans: Sequence[Scan]) -> list[Judgement]:
        batches = defaultdict(list)
        for index, scan in enumerate(scans):
            layer = scan.layer
            if layer and scan.fallback_layer and not self._models.has_layer(layer):
                layer = scan.fallback_layer
            batches[layer].append((index, scan.raw))
        judgements = {}
        for layer, batch in batches.items():
            with self._models.use(layer) as model:
                for index, result in model.classify_many(batch):
                    scan = scans[index]
                    is_asked = scan.asks_if_trained and result.verdict is Verdict.SPAM
                    is_untrained = is_asked and not model.status().is_trained
                    agreed = self._agreed_probability(scan, result)
                    judgements[index] = Judgement(result, layer, agreed, is_untrained)
        return [judgements[index] for index in range(len(scans))]

    def _agreed_probability(self, scan: Scan, result: Result) -> float:
        """Ask each recipient's layer. Where some cannot be asked, nothing is agreed."""
        agreed = result.probability
        if agreed <= scan.stop_above or self._models.has_vanished():
            return 0.0
        deadline = time.monotonic() + ASKING_SECONDS
        for layer in scan.recipient_layers:
            if agreed <= scan.stop_above or time.monotonic() > deadline:
                return 0.0
            if self._models.has_layer(layer):
                with self._models.use(layer) as model:
                    agreed = min(agreed, model.classify(scan.raw).probability)
        return 0.0 if self._models.has_vanished() else agreed  # it may have gone just now

    def teach(self, lesson: Teach, client: socket.socket) -> Reply:
        """Pass a lesson on, with the client that awaits its reply, or refuse it."""
        code, objection = os.EX_NOPERM, self._teachers.objection(client, lesson.layer)
        if objection is None:
            try:
                self._mailslot.post(lesson, client)
            except OSError as error:
                code = os.EX_TEMPFAIL
                objection = f"cannot queue the lesson ({error.strerror}); try again later"
            else:
                return Reply(b"", is_last=True)
        self._logbook.taught(lesson.layer, lesson.label, "refused", objection)
        return Reply(spamd.refusal(code, objection), is_last=True)

    def report(self) -> Reply:
        """Answer Prometheus, also when the model is broken."""
        messages: dict[Label, int] = {}
        with suppress(ModelError), self._models.use(None) as site:
            messages = site.status().messages
        body = self._logbook.metrics.exposition(messages)
        return Reply(scrape.response("200 OK", metrics.CONTENT_TYPE, body), is_last=True)
