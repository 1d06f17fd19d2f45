"""Say when a model is not there, as a hook on the wrong path would seem to work."""

from spamfilter.api import Status
from spamfilter.cli.diagnostics import warn
from spamfilter.cli.settings.kinds import Kind, Setting
from spamfilter.cli.settings.resolve import Settings


def is_given(settings: Settings, setting: Setting[str]) -> bool:
    """Tell whether a flag, a variable or the file gives this setting."""
    return bool(settings[setting._replace(kind=Kind(str, "", ""), default="")])


def warn_if_missing(status: Status) -> None:
    """Write one line if nothing has been learned at the model's location."""
    if not status.size_bytes:
        warn(f"the model in {status.location} does not exist; train it, or name another model")
