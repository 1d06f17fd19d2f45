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
from spamfilter.server.lessons import Parcel
from spamfilter.server.logbook import Logbook, describe
from spamfilter.server.models import Models
from spamfilter.server.upkeep import Upkeep

UPKEEP_SECONDS = 0.5


class Learner:
    """Learns what the dispatcher sends, and keeps the model up between lessons."""

    def __init__(self, channel: socket.socket, models: Models, logbook: Logbook) -> None:
        self._channel = channel
        self._models = models
        self._logbook = logbook
        self._upkeep = Upkeep(models, logbook.log)

    def run(self) -> None:
        """Return when the dispatcher has closed the channel, or died."""
        upkeep_due = 0.0
        with suppress(ConnectionError):
            while True:
                if (now := time.monotonic()) >= upkeep_due:
                    self._upkeep.run(now)
                    self._logbook.flush()
                    upkeep_due = time.monotonic() + UPKEEP_SECONDS
                if wait([self._channel], max(upkeep_due - time.monotonic(), 0)):
                    if not (parcel := Parcel.receive(self._channel)):
                        return
                    self._channel.send(self._learn(parcel))

    def _learn(self, parcel: Parcel) -> bytes:
        layer, label, descriptors = parcel
        try:
            with open(descriptors[0], "rb") as file:
                raw = file.read()
            self._upkeep.look()  # or the lesson would replace a deleted model unnoticed
            with self._models.use(layer) as model:
                if label:
                    has_changed = model.learn(raw, label) is not Outcome.KNOWN
                else:
                    has_changed = model.forget(raw)
            self._upkeep.look()  # or a backup that undoes just this lesson would go unnoticed
        except Exception as error:  # noqa: BLE001 - one lesson's fault is that lesson's alone
            self._logbook.taught(layer, label, "error", describe(error))
            code = os.EX_DATAERR if isinstance(error, NotMailError) else os.EX_TEMPFAIL
            return spamd.refusal(code, "cannot learn the message; see the daemon's log")
        outcome = ("learned" if label else "forgotten") if has_changed else "unchanged"
        self._logbook.taught(layer, label, outcome)
        return spamd.taught(label, has_changed=has_changed)
