"""The learner's periodic work: follow a shared model, log what befalls it, finish a killed run."""

from collections.abc import Callable

from spamfilter.api import Status
from spamfilter.bayes.verdict import Label
from spamfilter.server.logbook import describe
from spamfilter.server.models import Models

STALLED_SECONDS = 10
"""A training run that has committed nothing for this long is taken for dead."""


class Upkeep:
    """Logs each change once."""

    def __init__(self, models: Models, log: Callable[[str], None]) -> None:
        self._models = models
        self._log = log
        self._is_present = bool(models.has_existed)
        self._last_status: Status | None = None
        self._unfinished: dict[Label, int] | None = None
        self._unfinished_since = 0.0
        self._last_fault = ""

    def run(self, now: float) -> None:
        """Do it all once."""
        try:
            with self._models.use(None) as site:
                site.sync()
                status = self.look()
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
                self._log(f"model {status.name} works again: {_holdings(status)}")
                self._last_fault = ""

    def look(self) -> Status:
        """Return the model's status, and log if it has come, gone or been replaced."""
        with self._models.use(None) as site:
            status = site.status()
        self._note_presence(status)
        return status

    def _note_presence(self, status: Status) -> None:
        was_present, self._is_present = self._is_present, bool(status.size_bytes)
        earlier, self._last_status = self._last_status, status
        if earlier and status.replaces(earlier):
            self._log(f"model {status.name} was replaced: {_holdings(status)}")
        elif self._is_present and not was_present:
            self._models.has_existed.set()
            self._log(f"model {status.name} has appeared: {_holdings(status)}")
        elif was_present and not self._is_present:
            self._log(
                f"model {status.name} is missing, so nothing learned counts and no mail is held or "
                "rejected; restore it with 'spamfilter import', or train it again"
            )


def _holdings(status: Status) -> str:
    return " and ".join(f"{count:,} {label}" for label, count in status.messages.items())
