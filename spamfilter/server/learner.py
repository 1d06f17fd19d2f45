"""The one process that writes to the model, and the queue to it.

Learning may refit for seconds or wait for another trainer, so no worker does it. A worker posts a
datagram that carries two descriptors: a file with the message, and the client's socket, on which
the learner itself replies. The queue belongs to the supervisor, so it outlives a learner.
"""

import json
import os
import select
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

from spamfilter.api import Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.errors import NotMailError
from spamfilter.server import spamd
from spamfilter.server.events import Teach
from spamfilter.server.logbook import Logbook, describe
from spamfilter.server.models import Models

UPKEEP_SECONDS = 0.5
STALLED_SECONDS = 10
"""A training run that has committed nothing for this long is taken for dead."""

_MAX_DATAGRAM_BYTES = 8 * spamd.MAX_HEAD_BYTES  # a user's name, escaped


class Lessons:
    """The queue. The kernel's socket buffer bounds it, at a few hundred."""

    def __init__(self) -> None:
        self._outlet, self._inlet = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._inlet.setblocking(False)

    def close(self) -> None:
        """Release both ends."""
        self._outlet.close()
        self._inlet.close()

    def post(self, lesson: Teach, client: socket.socket) -> None:
        """Hand over a lesson and its client without waiting. Raises OSError if there is no room."""
        with tempfile.TemporaryFile() as file:
            file.write(lesson.raw)
            file.seek(0)
            note = json.dumps([lesson.layer, lesson.label]).encode()
            socket.send_fds(self._inlet, [note], [file.fileno(), client.fileno()])

    def take(self, seconds: float) -> tuple[Teach, socket.socket] | None:
        """Return the next lesson, or None if none comes in time."""
        if not select.select([self._outlet], [], [], seconds)[0]:
            return None
        note, (message, client), _, _ = socket.recv_fds(self._outlet, _MAX_DATAGRAM_BYTES, 2)
        layer, label = json.loads(note)
        with open(message, "rb") as file:
            return Teach(file.read(), layer, label and Label(label)), socket.socket(fileno=client)


class Learner:
    """Works through the queue, and keeps the model up between lessons."""

    def __init__(self, lessons: Lessons, models: Models, logbook: Logbook) -> None:
        self._lessons = lessons
        self._models = models
        self._logbook = logbook
        self._unfinished: dict[Label, int] | None = None
        self._unfinished_since = 0.0
        self._last_fault = ""

    def run(self, must_stop: Callable[[], bool]) -> None:
        """Return when told to stop and the queue is empty."""
        upkeep_due = 0.0
        while True:
            is_stopping = must_stop()
            if not is_stopping and (now := time.monotonic()) >= upkeep_due:
                self.keep_up(now)
                upkeep_due = now + UPKEEP_SECONDS
            seconds = 0 if is_stopping else max(upkeep_due - time.monotonic(), 0)
            if taken := self._lessons.take(seconds):
                lesson, client = taken
                # Dovecot waits only ten seconds, and the lesson counts all the same.
                with client, suppress(OSError):
                    client.send(self._learn(lesson))
            elif is_stopping:
                return

    def keep_up(self, now: float) -> None:
        """Do the periodic work: follow a shared model, and finish a killed training run."""
        try:
            with self._models.use(None) as site:
                site.sync()
                status = site.status()
                unfinished = status.messages if status.refit_due else None
                if unfinished != self._unfinished:
                    self._unfinished, self._unfinished_since = unfinished, now
                elif unfinished and now - self._unfinished_since >= STALLED_SECONDS:
                    self._unfinished_since = now
                    site.learn_many([])
                    self._logbook.log("completed an unfinished training run")
            self._last_fault = ""
        except Exception as error:  # noqa: BLE001 - the model may be mended while we run
            if (fault := describe(error)) != self._last_fault:
                self._logbook.log(fault)
                self._last_fault = fault

    def _learn(self, lesson: Teach) -> bytes:
        raw, layer, label = lesson
        try:
            with self._models.use(layer) as model:
                if label:
                    has_changed = model.learn(raw, label) is not Outcome.KNOWN
                else:
                    has_changed = model.forget(raw)
        except Exception as error:  # noqa: BLE001 - one lesson's fault is that lesson's alone
            self._logbook.taught(layer, label, "error", describe(error))
            code = os.EX_DATAERR if isinstance(error, NotMailError) else os.EX_TEMPFAIL
            return spamd.refusal(code, "cannot learn the message; see the daemon's log")
        outcome = ("learned" if label else "forgotten") if has_changed else "unchanged"
        self._logbook.taught(layer, label, outcome)
        return spamd.taught(label, has_changed=has_changed)
