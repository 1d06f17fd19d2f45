"""Carry out what conversations ask for: verdicts, lessons and metrics. It never waits."""

import os
import socket
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from spamfilter.bayes.verdict import Label, Result
from spamfilter.errors import ModelError
from spamfilter.server import metrics, scrape, spamd
from spamfilter.server.events import Reply, Scan, Teach
from spamfilter.server.learner import Lessons
from spamfilter.server.logbook import Logbook, describe
from spamfilter.server.models import Models
from spamfilter.server.teachers import Teachers


class Desk:
    """A worker's side of the model."""

    def __init__(
        self, models: Models, lessons: Lessons, teachers: Teachers, logbook: Logbook
    ) -> None:
        self._models = models
        self._lessons = lessons
        self._teachers = teachers
        self._logbook = logbook

    def admit(self, scan: Scan, client: socket.socket) -> Scan:
        """Send a spamd client to the site's model, if the layer that it names is closed to it."""
        return scan if self._teachers.may_consult(client, scan.layer) else scan._replace(layer=None)

    def classify(self, scans: Sequence[Scan]) -> list[Result | None]:
        """Return each message's result, or None after a fault. A batch costs less for each."""
        results: list[Result | None] = [None] * len(scans)
        batches = defaultdict(list)
        for index, scan in enumerate(scans):
            batches[scan.layer].append((index, scan.raw))
        for layer, batch in batches.items():
            try:
                with self._models.use(layer) as model:
                    for index, result in model.classify_many(batch):
                        results[index] = result
            except Exception as error:  # noqa: BLE001 - no fault of ours may cost a message
                if len(batch) == 1:
                    self._logbook.log(describe(error))
                else:  # so that only the message at fault goes without a verdict
                    for index, _ in batch:
                        [results[index]] = self.classify([scans[index]])
        return results

    def teach(self, lesson: Teach, client: socket.socket) -> Reply:
        """Pass a lesson to the learner, which then replies, or refuse it."""
        code, objection = os.EX_NOPERM, self._teachers.objection(client, lesson.layer)
        if objection is None:
            try:
                self._lessons.post(lesson, client)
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
