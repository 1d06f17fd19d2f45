"""Give a Typer command its options from the table of settings."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from spamfilter.cli.arguments import JSON_FLAG
from spamfilter.cli.settings.kinds import SWITCH, Setting
from spamfilter.cli.settings.resolve import Settings

Command = Callable[..., int]

PATH_HELP = "A message, an mbox, a Maildir, an MH or plain folder, compressed or not; - is stdin."
Spam = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help=f"Spam; may repeat. {PATH_HELP}")
]
Ham = Annotated[list[str] | None, typer.Option(metavar="PATH", help="Legitimate mail; may repeat.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show each folder's label and learn nothing.")
]
Json = Annotated[bool, typer.Option(JSON_FLAG, help="Print JSON.")]


def with_settings(*settings: Setting[Any]) -> Callable[[Command], Command]:
    """Replace a command's `settings` parameter with one option for each of these settings."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: object) -> int:
            flags = {setting.name: arguments.pop(setting.name) for setting in settings}
            return command(settings=Settings(flags, os.environ), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        parameters = [*own, *map(_parameter, settings)]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


def _parameter(setting: Setting[Any]) -> inspect.Parameter:
    is_switch = setting.kind is SWITCH
    default = ("on" if setting.default else "off") if is_switch else setting.default
    option = typer.Option(
        f"{setting.flag}/{setting.negated_flag}" if is_switch else setting.flag,
        metavar=setting.kind.metavar or None,
        help=setting.help if default is None else f"{setting.help} Default: {default}.",
        show_default=False,
    )
    text = list[str] if setting.kind.is_list else str
    annotation = Annotated[(bool if is_switch else text) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
