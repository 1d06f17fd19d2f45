"""`spamfilter users`: list the users' layers, or erase one."""

import json
import os
from collections.abc import Iterator
from datetime import date

from spamfilter.api import User
from spamfilter.bayes.verdict import Label
from spamfilter.cli.opening import open_filter, sync_or_warn
from spamfilter.cli.options import JSON, Option, command
from spamfilter.cli.settings import SITE, Settings
from spamfilter.cli.terminal import printable
from spamfilter.errors import UnknownUserError

_HEADINGS = ("ham", "spam", "size", "last lesson", "allowed", "blocked", "user")
_ROW = "{:>7} {:>7} {:>8}  {:<11} {:>7} {:>7}  {}"


@command(
    Option("name", "--remove", "Erase this user's layer, lists and votes.", "NAME"),
    JSON,
    settings=SITE,
)
def run(*, name: str | None, as_json: bool, settings: Settings) -> int:
    """Show each user's layer, or erase one.

    Exits 67 if there is no such user to remove.

    \b
    Example:
      spamfilter users
      spamfilter users --remove alice@example.org
    """
    with open_filter(settings) as model:
        code = sync_or_warn(model) if name is None else os.EX_OK
        if name is not None and not model.remove_user(name):
            raise UnknownUserError(f"there is no user {name!r}; 'spamfilter users' lists them")
        users = model.users()
    if as_json:
        print(json.dumps({"users": [user._asdict() for user in users], "removed": name}))
    elif name is not None:
        print(f"Removed {printable(name)}; {len(users):,} left.")
    else:
        print(*_lines(users), sep="\n")
    return code


def _lines(users: list[User]) -> Iterator[str]:
    yield _ROW.format(*_HEADINGS) if users else "No user has a layer or a list; --user begins one."
    for user in users:
        yield _ROW.format(
            *(f"{user.messages[label]:,}" for label in Label),
            f"{user.size_bytes / 1e6:.2f} MB",
            str(date.fromtimestamp(user.last_lesson_at)) if user.last_lesson_at else "never",
            f"{user.allowed:,}",
            f"{user.blocked:,}",
            printable(user.name),
        )
