"""Find a setting's value. A flag wins, then `SPAMFILTER_<NAME>`, the TOML file, the default."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from spamfilter.cli.settings.common import CONFIG, FILTERING, LEARNING
from spamfilter.cli.settings.kinds import PATH, Setting, Value
from spamfilter.errors import SettingsError, cause_of

_XDG_DEFAULTS = {"$XDG_CONFIG_HOME": "~/.config", "$XDG_DATA_HOME": "~/.local/share"}


class Settings:
    """Resolves each setting when asked, so that one bad value does not hide the others."""

    def __init__(self, flags: Mapping[str, object], environment: Mapping[str, str]) -> None:
        self._flags = flags
        self._environment = environment

    def __getitem__(self, setting: Setting[Value]) -> Value:
        if (given := self._given(setting)) is None:
            if setting.kind is PATH and setting.default:
                return cast(Value, self._in_xdg_folder(str(setting.default)))
            return setting.default
        text, origin = given
        try:
            return setting.kind.parse(text)
        except (ValueError, LookupError):
            raise SettingsError(
                f"{origin} is {text!r}; set it to {setting.kind.expected}"
            ) from None

    def reread(self) -> "Settings":
        """Return the settings of the same flags and variables, with the file as it is now."""
        return Settings(self._flags, self._environment)

    def get_or_default(self, setting: Setting[Value]) -> Value:
        """Resolve a setting that says how to act when the settings are broken."""
        with suppress(SettingsError):
            return self[setting]
        return setting.default

    def is_given(self, setting: Setting[Any]) -> bool:
        """Tell whether a flag, a variable or the file gives this setting."""
        return self._given(setting) is not None

    def check(self, *settings: Setting[Any]) -> None:
        """Refuse an unreadable file, a misspelt key in it, or a bad value of these settings."""
        for setting in settings:
            self[setting]
        if self._file and (unknown := sorted(self._file.keys() - _file_keys())):
            raise SettingsError(
                f"{self[CONFIG]} has the unknown setting {unknown[0]!r}; "
                f"use one of {', '.join(sorted(_file_keys()))}"
            )

    def _given(self, setting: Setting[Any]) -> tuple[str, str] | None:
        if (flag := self._flags.get(setting.name)) is not None:
            return _as_text(setting, flag, setting.flag), setting.flag
        if text := self._environment.get(setting.variable):
            return text, setting.variable
        if setting is not CONFIG and setting.name in self._file:
            value, origin = self._file[setting.name], f"{setting.name} in {self[CONFIG]}"
            text = _as_text(setting, value, origin)
            if setting.kind is PATH and text != value:
                raise SettingsError(f"{origin} is {text}; set it to a path in quotes")
            if setting.kind is PATH and text and "://" not in text:
                # A hook's working directory is anyone's guess.
                text = os.path.join(os.path.dirname(self[CONFIG]), os.path.expanduser(text))
            return text, origin
        return None

    def _in_xdg_folder(self, template: str) -> str:
        variable, rest = template.split("/", 1)
        folder = self._environment.get(variable[1:], "")
        return os.path.join(
            folder if os.path.isabs(folder) else os.path.expanduser(_XDG_DEFAULTS[variable]), rest
        )

    @cached_property
    def _file(self) -> dict[str, object]:
        path = self[CONFIG]
        if self._given(CONFIG) is None and not os.path.exists(path):
            return {}
        import tomllib  # noqa: PLC0415 - most hooks have no file, and this takes 5 ms

        try:
            with open(path, encoding="utf-8-sig") as file:
                return {
                    key.replace("-", "_"): value
                    for key, value in tomllib.loads(file.read()).items()
                }
        except (OSError, ValueError) as error:
            raise SettingsError(
                f"cannot read the settings file {path} ({cause_of(error)}); "
                "correct it as UTF-8 TOML, or name another --config"
            ) from error


def _as_text(setting: Setting[Any], value: object, origin: str) -> str:
    """Write a repeated flag or a value of the file as a variable would hold it."""
    items = value if setting.kind.is_list and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise SettingsError(f"{origin} is {value}; set it to {setting.kind.expected}")
    return ",".join(map(str, items))


def _file_keys() -> set[str]:
    from spamfilter.cli.settings.remote import REMOTE  # noqa: PLC0415 - most hooks have no file
    from spamfilter.cli.settings.serving import SERVING  # noqa: PLC0415

    return {setting.name for setting in (*FILTERING, *LEARNING, *REMOTE, *SERVING)} - {CONFIG.name}
