"""The one process that writes to the model.

Learning may refit for seconds or wait for another trainer, so no worker does it.
"""

import os
import socket
import time
from contextlib import suppress
from multiprocessing.connection import wait

from spamfilter.api import Outcome
from spamfilter.errors import NotMailError
from spamfilter.server import spamd
from spamfilter.server.event_log import EventLog, describe
from spamfilter.server.lesson_queue import QueuedLesson
from spamfilter.server.model_handle import ModelHandle
from spamfilter.server.monitor import ModelMonitor

CHECK_SECONDS = 0.5


class Learner:
    """Learns the lessons that the dispatcher sends, and checks on the model between them."""

    def __init__(self, channel: socket.socket, handle: ModelHandle, event_log: EventLog) -> None:
        self._channel = channel
        self._handle = handle
        self._event_log = event_log
        self._monitor = ModelMonitor(handle, event_log.log)

    def run(self) -> None:
        """Return when the dispatcher has closed the channel, or died."""
        check_due = 0.0
        with suppress(ConnectionError):
            while True:
                if (now := time.monotonic()) >= check_due:
                    self._monitor.run(now)
                    self._event_log.flush()
                    check_due = time.monotonic() + CHECK_SECONDS
                if wait([self._channel], max(check_due - time.monotonic(), 0)):
                    if not (queued := QueuedLesson.receive(self._channel)):
                        return
                    self._channel.send(self._learn(queued))

    def _learn(self, queued: QueuedLesson) -> bytes:
        layer, label, descriptors = queued
        try:
            with open(descriptors[0], "rb") as file:
                raw = file.read()
            self._monitor.check()  # or the lesson would replace a deleted model unnoticed
            with self._handle.use(layer) as model:
                if label:
                    has_changed = model.learn(raw, label) not in (Outcome.KNOWN, Outcome.GTUBE)
                else:
                    has_changed = model.forget(raw)
            self._monitor.check()  # or a backup that undoes just this lesson would go unnoticed
        except Exception as error:  # noqa: BLE001 - one lesson's fault is that lesson's alone
            self._event_log.taught(layer, label, "error", describe(error))
            code = os.EX_DATAERR if isinstance(error, NotMailError) else os.EX_TEMPFAIL
            return spamd.refusal(code, "cannot learn the message; see the daemon's log")
        outcome = ("learned" if label else "forgotten") if has_changed else "unchanged"
        self._event_log.taught(layer, label, outcome)
        return spamd.taught(label, has_changed=has_changed)
