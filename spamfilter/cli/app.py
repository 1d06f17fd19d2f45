"""Give the commands to Typer, which prints help, completes words and explains mistakes."""

import inspect
import os
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from spamfilter import __version__
from spamfilter.cli import commands
from spamfilter.cli.options import SWITCH, Argument, Command, Option, Setting
from spamfilter.errors import UsageError

HELP = """A naive Bayes spam filter.

    \b
    Example:
      spamfilter train ~/Maildir
      spamfilter classify < message.eml

    An option with a default can also be set as SPAMFILTER_<NAME> or in the settings file.

    \b
    Exit codes: 0 done, 64 bad usage, 65 not mail or damaged model, 66 unreadable path,
    69 server or database unreachable, 70 internal error, 74 cannot write,
    75 try again later, 77 login rejected, 78 bad setting.
    """
IMAP_HELP = """Learn from an IMAP account, and keep its inbox free of spam.

    The password comes from SPAMFILTER_IMAP_PASSWORD, --imap-password-command or a prompt.

    \b
    More exit codes: 66 no such folder, 69 no safe connection, 75 busy server, 77 login rejected.
    """


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code."""
    try:
        code: int | None = _app(arguments)(arguments, prog_name="spamfilter", standalone_mode=False)
    except typer.TyperException as error:
        cause = error.format_message().rstrip(".")
        raise UsageError(f"{cause}; see 'spamfilter --help'") from error
    except SystemExit as stop:
        # Typer ends a closed pipe with 1, which means "spam".
        return os.EX_IOERR if stop.code else os.EX_OK
    return code or os.EX_OK


def _app(arguments: list[str]) -> typer.Typer:
    """Build the program with the command that the arguments name, or else with all."""
    app = typer.Typer(
        help=HELP,
        callback=_global_options,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    groups = {"": app, "imap": typer.Typer(help=IMAP_HELP)}
    app.add_typer(groups["imap"], name="imap")
    named = commands.named_by(arguments)
    for name in [named] if named else commands.MODULES:
        group, _, word = name.rpartition(" ")
        _add(groups[group], word, commands.load(name))
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"spamfilter {__version__}")
        raise typer.Exit


def _global_options(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def _add(app: typer.Typer, name: str, command: Command) -> None:
    """Typer reads options from a function's signature, so make a function that has them."""

    class Checked(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            command.split(args)  # refuses a path that strays behind --spam
            return super().parse_args(ctx, args)

    def call(**given: object) -> int:
        return commands.call(command, given)

    parameters = [
        *map(_argument, filter(None, [command.argument])),
        *map(_option, command.options),
        *map(_setting, command.settings),
    ]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    app.command(name, cls=Checked, help=command.function.__doc__)(call)


def _argument(argument: Argument) -> inspect.Parameter:
    details = typer.Argument(metavar=argument.metavar, help=argument.help, show_default=False)
    default = inspect.Parameter.empty if argument.is_required else argument.default
    return _parameter(argument.keyword, list[str] if argument.repeats else str, details, default)


def _option(option: Option) -> inspect.Parameter:
    details = typer.Option(
        option.flag, metavar=option.metavar or None, help=option.help, min=option.minimum
    )
    if not option.metavar:
        return _parameter(option.keyword, bool, details, False)
    kind = list[str] if option.repeats else str if option.minimum is None else int
    return _parameter(option.keyword, kind, details, option.default)


def _setting(setting: Setting[Any]) -> inspect.Parameter:
    """Leave the value as text, and None if absent: `Settings` checks it and knows the default."""
    is_switch = setting.kind is SWITCH
    details = typer.Option(
        f"{setting.flag}/{setting.negated_flag}" if is_switch else setting.flag,
        metavar=setting.kind.metavar or None,
        help=setting.help_with_default,
        show_default=False,
    )
    kind = bool if is_switch else list[str] if setting.kind.is_list else str
    return _parameter(setting.name, kind, details, None)


def _parameter(name: str, kind: Any, details: object, default: object) -> inspect.Parameter:
    annotation = Annotated[kind | None if default is None else kind, details]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
