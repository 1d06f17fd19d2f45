"""Run the plain forms of the commands that may take one message, without loading Typer.

Each returns the exit code, or None to leave other options, help and mistakes to Typer.
"""

# ruff: noqa: PLC0415 - each command loads only its own code

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from spamfilter.cli.arguments import CHECK_FLAG, JSON_FLAG, parse_flags
from spamfilter.cli.settings.common import CLASSIFYING, LEARNING, LOCATING, SCORING
from spamfilter.cli.settings.kinds import Setting
from spamfilter.cli.settings.resolve import Settings

_LABEL_FLAGS = ("--spam", "--ham")


def run(command: str, arguments: Sequence[str]) -> int | None:
    """Run a command, if it and its arguments are plain."""
    if command not in _COMMANDS:
        return None
    # In `--spam $UNSET --json MAILDIR`, taking `--json` out would make the Maildir spam.
    if not _are_paths([word for option, word in pairwise(arguments) if option in _LABEL_FLAGS]):
        return None
    action, table = _COMMANDS[command]
    flags, others = parse_flags(arguments, table)
    words = [word for word in others if word != JSON_FLAG]
    return action(words, Settings(flags, os.environ), JSON_FLAG in others)


def _are_paths(words: list[str]) -> bool:
    return all(word == "-" or not word.startswith("-") for word in words)


def _classify(words: list[str], settings: Settings, as_json: bool) -> int | None:
    from spamfilter.cli.commands import classify

    if not _are_paths(paths := [word for word in words if word != CHECK_FLAG]):
        return None
    return classify.run(paths, settings, check=CHECK_FLAG in words, as_json=as_json)


def _explain(words: list[str], settings: Settings, as_json: bool) -> int | None:
    from spamfilter.api import CLUES
    from spamfilter.cli.commands import explain

    if words[1:] or not _are_paths(words):
        return None
    return explain.run(words[0] if words else "-", settings, clues=CLUES, as_json=as_json)


def _forget(words: list[str], settings: Settings, as_json: bool) -> int | None:
    from spamfilter.cli.commands import forget

    if not words or not _are_paths(words):
        return None
    return forget.run(words, settings, attached=False, as_json=as_json)


def _train(words: list[str], settings: Settings, as_json: bool) -> int | None:
    from spamfilter.cli.commands import train
    from spamfilter.cli.sources import sources_of

    paths: dict[str, list[str]] = {flag: [] for flag in _LABEL_FLAGS}
    while words[1:] and words[0] in paths:
        option, path, *words = words
        paths[option].append(path)
    if not _are_paths(words) or (words and paths["--spam"]):
        return None
    sources = sources_of(paths["--spam"], paths["--ham"], words)
    return train.run(sources, settings, attached=False, dry_run=False, as_json=as_json)


_COMMANDS: dict[
    str, tuple[Callable[[list[str], Settings, bool], int | None], Sequence[Setting[Any]]]
] = {
    "classify": (_classify, CLASSIFYING),
    "explain": (_explain, SCORING),
    "forget": (_forget, LOCATING),
    "train": (_train, LEARNING),
}
