"""Turn bogofilter's options and environment into spamfilter's settings."""

import os
from contextlib import suppress

from spamfilter.cli.bogo.options import Options
from spamfilter.cli.session import cutoffs_of, open_filter
from spamfilter.cli.settings.common import HAM_CUTOFF, MODEL, SPAM_CUTOFF
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.diagnostics import warn

_FOLDER_VARIABLE = "BOGOFILTER_DIR"


def settings_of(options: Options) -> Settings:
    """Return the settings, with the model and the cutoffs that the caller asks for."""
    if options.given["c"] and not _is_empty(path := options.value["c"]):
        warn(f"{path} is not read; name the model with -d and the cutoffs with -o")
    flags: dict[str, object] = {
        MODEL.name: options.value["d"] if options.given["d"] else _inherited_folder(),
        SPAM_CUTOFF.name: options.value.get("spam-cutoff") or None,
        HAM_CUTOFF.name: options.value.get("ham-cutoff") or None,
    }
    settings = Settings(flags, os.environ)
    if flags[HAM_CUTOFF.name] and settings[HAM_CUTOFF] == 0:  # bogofilter's way to say "no unsure"
        return Settings(flags | {HAM_CUTOFF.name: cutoffs_of(settings).spam}, os.environ)
    return settings


def _is_empty(path: str) -> bool:
    """Callers name /dev/null to have no configuration."""
    with suppress(OSError):
        return not os.path.getsize(path)
    return False


def _inherited_folder() -> str | None:
    """Return the folder of BOGOFILTER_DIR, or None for the model that `spamfilter` uses.

    The variable is often left over from bogofilter, and then must not hide a trained model.
    """
    folder = os.environ.get(_FOLDER_VARIABLE)
    if not folder or os.environ.get(MODEL.variable):
        return None
    usual = Settings({}, os.environ)
    if os.path.realpath(folder) == os.path.realpath(usual[MODEL]):
        return None
    if not _has_model(Settings({MODEL.name: folder}, os.environ)) and (
        usual.is_given(MODEL) or _has_model(usual)
    ):
        return None
    warn(
        f"{_FOLDER_VARIABLE} names another model than 'spamfilter train' teaches; "
        f"set {MODEL.variable}={folder} for both"
    )
    return folder


def _has_model(settings: Settings) -> bool:
    with open_filter(settings) as model:
        return bool(model.status().size_bytes)
