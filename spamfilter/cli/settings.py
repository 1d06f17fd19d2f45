"""Each setting, defined once. A flag wins, then `SPAMFILTER_<NAME>`, the TOML file, the default."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast

from spamfilter.bayes.verdict import Cutoffs
from spamfilter.errors import SettingsError

Value = TypeVar("Value")

_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class Kind(NamedTuple, Generic[Value]):
    """A type of value. `parse` raises ValueError or LookupError on bad text."""

    parse: Callable[[str], Value]
    metavar: str
    expected: str


def _within(value: Value, is_allowed: Callable[[Value], bool]) -> Value:
    if not is_allowed(value):
        raise ValueError(value)
    return value


SWITCH = Kind(lambda text: _TRUTH[text.lower()], "", "true or false")
_PATH = Kind(lambda text: os.path.expanduser(_within(text, bool)), "PATH", "a path")
_PROBABILITY = Kind(
    lambda text: _within(float(text), lambda value: 0 <= value <= 1), "P", "a number from 0 to 1"
)
_COUNT = Kind(lambda text: _within(int(text), lambda value: value >= 0), "N", "0 or more")
_REACTION = Kind(
    lambda text: _within(text.lower(), ("deliver", "defer").__contains__),
    "deliver|defer",
    "deliver or defer",
)


class Setting(NamedTuple, Generic[Value]):
    """One row of the table from which flags, variables and file keys all come."""

    name: str
    kind: Kind[Value]
    default: Value
    help: str

    @property
    def flag(self) -> str:
        """Its spelling on the command line."""
        return "--" + self.name.replace("_", "-")

    @property
    def negated_flag(self) -> str:
        """The spelling that turns a switch off."""
        return "--no-" + self.flag.removeprefix("--")

    @property
    def variable(self) -> str:
        """Its spelling in the environment."""
        return f"SPAMFILTER_{self.name.upper()}"


CONFIG = Setting("config", _PATH, "$XDG_CONFIG_HOME/spamfilter/config.toml", "The settings file.")
MODEL = Setting("model", _PATH, "$XDG_DATA_HOME/spamfilter", "The model's folder.")
STARTER = Setting("starter", SWITCH, True, "Use the starter model until your own is trained.")
HAM_CUTOFF = Setting("ham_cutoff", _PROBABILITY, Cutoffs().ham, "Ham below this probability.")
SPAM_CUTOFF = Setting("spam_cutoff", _PROBABILITY, Cutoffs().spam, "Spam above this probability.")
JOBS = Setting("jobs", _COUNT, 0, "Processes for long work; 0 is one for each core.")
ON_ERROR = Setting("on_error", _REACTION, "deliver", "On a fault, mark the mail, or exit 75.")
SPAM_FLAG = Setting("spam_flag", SWITCH, False, "Also add X-Spam-Flag: YES to spam.")

LOCATING: tuple[Setting[Any], ...] = (MODEL, CONFIG)
SCORING: tuple[Setting[Any], ...] = (*LOCATING, STARTER, HAM_CUTOFF, SPAM_CUTOFF)
CLASSIFYING: tuple[Setting[Any], ...] = (*SCORING, JOBS)
FILTERING: tuple[Setting[Any], ...] = (*SCORING, ON_ERROR, SPAM_FLAG)
_IN_FILE = {setting.name for setting in (*FILTERING, JOBS) if setting is not CONFIG}

_XDG_DEFAULTS = {"$XDG_CONFIG_HOME": "~/.config", "$XDG_DATA_HOME": "~/.local/share"}


class Settings:
    """Resolves each setting when asked, so that one bad value does not hide the others."""

    def __init__(self, flags: Mapping[str, object], environment: Mapping[str, str]) -> None:
        self._flags = flags
        self._environment = environment

    def __getitem__(self, setting: Setting[Value]) -> Value:
        if (given := self._given(setting)) is None:
            if setting.kind is _PATH:
                return cast(Value, self._in_xdg_folder(str(setting.default)))
            return setting.default
        text, origin = given
        try:
            return setting.kind.parse(text)
        except (ValueError, LookupError):
            raise SettingsError(
                f"{origin} is {text!r}; set it to {setting.kind.expected}"
            ) from None

    def get_or_default(self, setting: Setting[Value]) -> Value:
        """Resolve a setting that says how to act when the settings are broken."""
        with suppress(SettingsError):
            return self[setting]
        return setting.default

    def check(self, *settings: Setting[Any]) -> None:
        """Refuse an unreadable file, a misspelt key in it, or a bad value of these settings."""
        for setting in settings:
            self[setting]
        if unknown := sorted(self._file.keys() - _IN_FILE):
            raise SettingsError(
                f"{self[CONFIG]} has the unknown setting {unknown[0]!r}; "
                f"use one of {', '.join(sorted(_IN_FILE))}"
            )

    def _given(self, setting: Setting[Any]) -> tuple[str, str] | None:
        if (flag := self._flags.get(setting.name)) is not None:
            return str(flag), setting.flag
        if text := self._environment.get(setting.variable):
            return text, setting.variable
        if setting is not CONFIG and setting.name in self._file:
            text, origin = str(self._file[setting.name]), f"{setting.name} in {self[CONFIG]}"
            if setting.kind is _PATH and text != self._file[setting.name]:
                raise SettingsError(f"{origin} is {text}; set it to a path in quotes")
            if setting.kind is _PATH and text and "://" not in text:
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
            cause = getattr(error, "strerror", None) or error
            raise SettingsError(
                f"cannot read the settings file {path} ({cause}); "
                "correct it as UTF-8 TOML, or name another --config"
            ) from error
