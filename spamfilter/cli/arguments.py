"""Read the settings' flags without Typer, for the commands that run once for each message.

Typer takes longer to load than the rest of such a run. argparse would stop at a mistyped flag, and
the hook must still find `--on-error` behind one.
"""

from collections.abc import Sequence
from typing import Any

from spamfilter.cli.settings.kinds import SWITCH, Setting

CHECK_FLAG, JSON_FLAG = "--check", "--json"


def parse_flags(
    arguments: Sequence[str], settings: Sequence[Setting[Any]]
) -> tuple[dict[str, object], list[str]]:
    """Return the values given for these settings, and all other words."""
    switches = {s.flag: (s.name, True) for s in settings if s.kind is SWITCH}
    switches |= {s.negated_flag: (s.name, False) for s in settings if s.kind is SWITCH}
    valued = {s.flag: s.name for s in settings if s.kind is not SWITCH}
    flags: dict[str, object] = {}
    others = []
    words = iter(arguments)
    for word in words:
        flag, equals, attached = word.partition("=")
        if word in switches:
            flags.update([switches[word]])
        elif flag in valued and (value := attached if equals else next(words, None)) is not None:
            flags[valued[flag]] = value
        else:
            others.append(word)
    return flags, others
