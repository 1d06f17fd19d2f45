"""Give a Typer command its options from the table of settings."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from spamfilter.cli.diagnostics import warn
from spamfilter.cli.settings import SWITCH, Setting, Settings

Command = Callable[..., int]


def with_settings(*settings: Setting[Any]) -> Callable[[Command], Command]:
    """Replace a command's `settings` parameter with one option for each of these settings."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: object) -> int:
            flags = {setting.name: arguments.pop(setting.name) for setting in settings}
            try:
                code = command(settings=Settings(flags, os.environ), **arguments)
                sys.stdout.flush()
            # Caught this early because Typer would exit 1, which means "spam".
            except OSError as error:
                return _output_failed(error)
            return code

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
        help=f"{setting.help} Default: {default}.",
        show_default=False,
    )
    annotation = Annotated[bool | None, option] if is_switch else Annotated[str | None, option]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _output_failed(error: OSError) -> int:
    # Otherwise Python fails again as it flushes on exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if not isinstance(error, BrokenPipeError):  # such as `| head`, which needs no remark
        warn(f"input or output failed ({error.strerror}); check the free space and try again")
    return os.EX_IOERR
