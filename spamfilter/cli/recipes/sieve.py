"""Spell the rules of `mailboxes.places` for Sieve, whose patterns are POSIX ones on bytes."""

import re
import textwrap
from collections.abc import Iterable
from itertools import islice

from spamfilter.mailboxes import names, places
from spamfilter.mailboxes.places import Role

_LINE_CHARACTERS = 92
_LINES_OF_A_VARIABLE = 14
"""Dovecot cuts a variable off at 4,096 bytes, and a character takes up to three."""


def values() -> dict[str, str]:
    """Return all that `learn.sieve` names."""
    tables = {
        "junk": names.JUNK,
        "not_junk": (*names.NOT_JUNK, *(name.replace(" ", "") for name in names.NOT_JUNK)),
        "discarded": names.TRASH + names.DRAFTS,
    }
    variables = {name: _variables(name, table) for name, table in tables.items()}
    flags = {_quoted(flag.title()): role for flag, role in places.ROLE_OF_FLAG.items()}
    [junk_flag] = (flag for flag, role in flags.items() if role is Role.JUNK)
    return {
        **{name: "|".join(f"${{{each}}}" for each in variables[name]) for name in tables},
        "set_names": "\n".join(
            f'set "{name}" "{text}";' for each in variables.values() for name, text in each.items()
        ),
        "spambox": f"({'|'.join(names.SPAM_WORDS)})[ _-]?({'|'.join(names.SPAM_ENDINGS)})",
        "junk_flag": junk_flag,
        "junk_hints": textwrap.fill(
            ", ".join(map(_quoted, _hints(names.JUNK))), _LINE_CHARACTERS, break_long_words=False
        ),
        "is_not_kept_by_flag": ",\n    ".join(
            f'specialuse_exists "${{target}}" {flag}, specialuse_exists "${{top}}" {flag}'
            for flag, role in flags.items()
            if not role.is_kept
        ),
    }


def _variables(name: str, table: Iterable[str]) -> dict[str, str]:
    """Spread a pattern for any name of a table over as many variables as it needs."""
    wrapped = textwrap.wrap(" ".join(_spellings(table)), _LINE_CHARACTERS, break_long_words=False)
    lines = (line.replace(" ", "|") for line in wrapped)
    texts = iter(lambda: "|\n|".join(islice(lines, _LINES_OF_A_VARIABLE)), "")
    # The line break becomes one more choice, which no folder's name matches.
    return {f"{name}{number}": text for number, text in enumerate(texts, 1)}


def _hints(table: Iterable[str]) -> list[str]:
    """Return a few words, of which each name of a table contains one."""
    spellings = list(_spellings(table))
    words = {name for name in spellings if "." not in name}
    words |= {
        max(name.split("."), key=len)
        for name in spellings
        if not any(word in name for word in words)
    }
    return sorted(word for word in words if not any(other in word for other in words - {word}))


def _spellings(table: Iterable[str]) -> Iterable[str]:
    """Sieve can lower only ASCII letters, so the others need each usual spelling."""
    spellings = (each for name in table for each in (name, name.lower(), name.upper()))
    return dict.fromkeys(re.sub("[ -]", ".", each).encode().lower().decode() for each in spellings)


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\"))
