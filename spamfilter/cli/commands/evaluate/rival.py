"""Read `--compare SETTINGS`: a settings file, or `name=value,name=value`."""

import os
from typing import Any

from spamfilter.bayes.method import WEIGHTED
from spamfilter.cli.settings.common import CONFIG, DECIDING, METHOD, PRIOR, SMOOTHING
from spamfilter.cli.settings.kinds import Setting
from spamfilter.cli.settings.resolve import Settings
from spamfilter.errors import SettingsError


class Rival(Settings):
    """The current settings, with those of `--compare` laid over them."""

    def __init__(self, text: str, current: Settings) -> None:
        is_file = "=" not in text or os.path.exists(text)
        super().__init__({CONFIG.name: text} if is_file else _flags(text), {})
        self._current = current
        self.check()

    def _given(self, setting: Setting[Any]) -> tuple[str, str] | None:
        if own := super()._given(setting):
            return own
        if setting in (SMOOTHING, PRIOR) and self[METHOD] == WEIGHTED:
            return None  # they belong to the textbook model that it is compared with
        return self._current._given(setting)


def _flags(text: str) -> dict[str, str]:
    names = [setting.name for setting in DECIDING]
    flags = {CONFIG.name: os.devnull}
    for pair in filter(str.strip, text.split(",")):
        name, _, value = pair.partition("=")
        name = name.strip().removeprefix("--").replace("-", "_")
        if name not in names:
            raise SettingsError(f"{name!r} cannot be compared; use one of {', '.join(names)}")
        flags[name] = value.strip()
    return flags
