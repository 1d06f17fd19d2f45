"""Say when a model is not there, as a hook on the wrong path would seem to work."""

from typing import TYPE_CHECKING

from spamfilter.cli.diagnostics import warn

if TYPE_CHECKING:
    from spamfilter.api import Status


def warn_if_missing(status: "Status") -> None:
    """Write one line if nothing has been learned at the model's location."""
    if not status.size_bytes:
        warn(f"the model in {status.location} does not exist; train it, or name another model")
