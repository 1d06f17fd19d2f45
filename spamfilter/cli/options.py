"""How a command declares its arguments, options and settings, and how its command line is read.

The declarations are plain data. `Command.parse` reads a well-formed command line from them, and
`cli.app` hands the same declarations to Typer for help, completion and the wording of mistakes.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from spamfilter.errors import UsageError

Value = TypeVar("Value")
Parsed_co = TypeVar("Parsed_co", covariant=True)


class Argument(NamedTuple):
    """A word of the command line that no flag introduces. A command has at most one."""

    keyword: str
    """The parameter of the command's function that receives it."""
    metavar: str
    help: str
    repeats: bool = False
    is_required: bool = False
    default: str | None = None


class Option(NamedTuple):
    """A flag of one run. Unlike a `Setting`, it has no variable and no key in the settings file."""

    keyword: str
    """The parameter of the command's function that receives it."""
    flag: str
    help: str
    metavar: str = ""
    """Names the value in the help. Without it, the flag takes no value and gives True."""
    repeats: bool = False
    minimum: int | None = None
    """With this, the value is a whole number and no less."""
    default: int | None = None


class Kind(NamedTuple, Generic[Parsed_co]):
    """A type of value. `parse` raises ValueError or LookupError on bad text."""

    parse: Callable[[str], Parsed_co]
    metavar: str
    expected: str
    is_list: bool = False
    """Its items are separated by commas, or come as an array."""


_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


SWITCH = Kind(lambda text: _TRUTH[text.lower()], "", "true or false")


class Setting(NamedTuple, Generic[Value]):
    """A value that a flag, a variable or the settings file can give. `cli.settings` has them."""

    name: str
    kind: Kind[Value]
    default: Value
    help: str
    """Says what holds without a value, if the default is None."""

    @property
    def help_with_default(self) -> str:
        """Its whole description, for the help and the man page."""
        default = ("on" if self.default else "off") if self.kind is SWITCH else self.default
        return self.help if default is None else f"{self.help} Default: {default}."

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


PATH_HELP = "A message, an mbox, a Maildir, an MH or plain folder, compressed or not; - is stdin."
SPAM = Option("spam", "--spam", f"Spam; may repeat. {PATH_HELP}", "PATH", repeats=True)
HAM = Option("ham", "--ham", "Legitimate mail; may repeat.", "PATH", repeats=True)
ATTACHED = Option(
    "attached", "--attached", "Take the messages forwarded as attachments, and not their wrappers."
)
DRY_RUN = Option("dry_run", "--dry-run", "Show each folder's label and learn nothing.")
JSON = Option("as_json", "--json", "Print JSON.")
ACCOUNT = Argument(
    "url", "URL", "imaps://USER@HOST[:PORT], or imap:// for STARTTLS.", is_required=True
)
SKIP = Option(
    "skip", "--skip", "Ignore this folder and those below it; may repeat.", "FOLDER", repeats=True
)


class Command(NamedTuple):
    """A command's function, whose docstring is its help, and all that the command takes."""

    function: Callable[..., int]
    argument: Argument | None
    options: Sequence[Option]
    settings: Sequence[Setting[Any]]

    def parse(self, words: Sequence[str]) -> dict[str, Any] | None:
        """Return what the words give, by keyword or setting's name, or None if Typer must look."""
        given, others = self.split(words)
        if not all(map(_is_argument, others)):
            return None
        if others:
            if not self.argument or (len(others) > 1 and not self.argument.repeats):
                return None
            given[self.argument.keyword] = others if self.argument.repeats else others[0]
        elif self.argument and self.argument.is_required:
            return None
        for option in self.options:
            if option.minimum is not None and (text := given.get(option.keyword)) is not None:
                if not text.isdecimal() or int(text) < option.minimum:
                    return None
                given[option.keyword] = int(text)
        return given

    def split(self, words: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
        """Return the values of the known flags, and all other words.

        It reads on past a mistyped flag, because the hook must still find `--on-error` there.
        """
        flags = self._flags()
        given: dict[str, Any] = {}
        others: list[str] = []
        follows_spam = False
        remaining = iter(words)
        for word in remaining:
            # Of `--spam junk/*`, all paths but the first would pass for a MAILDIR, and so for ham.
            if follows_spam and (_is_argument(word) or "--" in others):
                raise UsageError(
                    f"--spam takes one path, but {word} follows it; "
                    "repeat --spam, name the folder that holds them, or put a MAILDIR first"
                )
            name, equals, attached = word.partition("=")
            flag = flags.get(name)
            if flag and flag.constant is not None and not equals:
                given[flag.key] = flag.constant
            elif (
                flag
                and flag.constant is None
                and ((value := attached if equals else next(remaining, None)) is not None)
            ):
                if flag.repeats:
                    given.setdefault(flag.key, []).append(value)
                else:
                    given[flag.key] = value
                if name in (SPAM.flag, HAM.flag) and SPAM in self.options:
                    follows_spam = name == SPAM.flag
            else:
                others.append(word)
        return given, others

    def keywords(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the function's arguments other than `settings`, with defaults for the absent."""
        values: dict[str, Any] = {}
        for each in filter(None, (self.argument, *self.options)):
            absent: object = [] if each.repeats else each.default if each.metavar else False
            values[each.keyword] = (
                absent if given.get(each.keyword) is None else given[each.keyword]
            )
        return values

    def _flags(self) -> dict[str, "_Flag"]:
        flags = {
            option.flag: _Flag(option.keyword, option.repeats, None if option.metavar else True)
            for option in self.options
        }
        for setting in self.settings:
            if setting.kind is SWITCH:
                flags[setting.flag] = _Flag(setting.name, constant=True)
                flags[setting.negated_flag] = _Flag(setting.name, constant=False)
            else:
                flags[setting.flag] = _Flag(setting.name, setting.kind.is_list)
        return flags


class _Flag(NamedTuple):
    key: str
    repeats: bool = False
    constant: bool | None = None
    """What a flag without a value stands for."""


def command(
    *declared: Argument | Option, settings: Sequence[Setting[Any]]
) -> Callable[[Callable[..., int]], Command]:
    """Declare a command. Its function takes each keyword and `settings`, and gives an exit code."""
    argument = next((each for each in declared if isinstance(each, Argument)), None)
    options = [each for each in declared if isinstance(each, Option)]
    return lambda function: Command(function, argument, options, settings)


def _is_argument(word: str) -> bool:
    return word == "-" or not word.startswith("-")
