"""Check on the model regularly, in the learner.

This fetches what other hosts have taught a shared model, logs when the model appears, vanishes,
breaks or is replaced, and completes a training run that was killed.
"""

from collections.abc import Callable

from spamfilter.api import Status
from spamfilter.bayes.verdict import Label
from spamfilter.server.event_log import describe
from spamfilter.server.model_handle import ModelHandle

STALLED_SECONDS = 10
"""A training run that has committed nothing for this long is taken for dead."""


class ModelMonitor:
    """Remembers the model's last state, so that each change is logged once."""

    def __init__(self, handle: ModelHandle, log: Callable[[str], None]) -> None:
        self._handle = handle
        self._log = log
        self._is_present = bool(handle.has_existed)
        self._last_status: Status | None = None
        self._unfinished: dict[Label, int] | None = None
        self._unfinished_since = 0.0
        self._last_fault = ""

    def run(self, now: float) -> None:
        """Run all the checks once."""
        try:
            with self._handle.use(None) as site:
                site.sync()
                status = self.check()
                unfinished = status.messages if status.refit_due else None
                if unfinished != self._unfinished:
                    self._unfinished, self._unfinished_since = unfinished, now
                elif unfinished and now - self._unfinished_since >= STALLED_SECONDS:
                    self._unfinished_since = now
                    site.learn_many([])
                    self._log("completed an unfinished training run")
        except Exception as error:  # noqa: BLE001 - the model may be mended while we run
            if (fault := describe(error)) != self._last_fault:
                self._log(fault)
                self._last_fault = fault
        else:
            if self._last_fault:
                self._log(f"model {status.name} works again: {_message_counts(status)}")
                self._last_fault = ""

    def check(self) -> Status:
        """Return the model's status, and log if it has come, gone or been replaced."""
        with self._handle.use(None) as site:
            status = site.status()
        self._note_presence(status)
        return status

    def _note_presence(self, status: Status) -> None:
        was_present, self._is_present = self._is_present, bool(status.size_bytes)
        earlier, self._last_status = self._last_status, status
        if earlier and status.replaces(earlier):
            self._log(f"model {status.name} was replaced: {_message_counts(status)}")
        elif self._is_present and not was_present:
            self._handle.has_existed.set()
            self._log(f"model {status.name} has appeared: {_message_counts(status)}")
        elif was_present and not self._is_present:
            self._log(
                f"model {status.name} is missing, so nothing learned counts and no mail is held or "
                "rejected; restore it with 'spamfilter import', or train it again"
            )


def _message_counts(status: Status) -> str:
    return " and ".join(f"{count:,} {label}" for label, count in status.messages.items())
