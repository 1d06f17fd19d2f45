"""The options and the work that `allow` and `block` share."""

import json
import os
from collections.abc import Iterator

from spamfilter.api import checked_entry
from spamfilter.bayes.verdict import Rule
from spamfilter.cli import entries
from spamfilter.cli.opening import open_filter, sync_or_warn
from spamfilter.cli.options import JSON, Argument, Option
from spamfilter.cli.settings import USER, Settings
from spamfilter.cli.terminal import printable
from spamfilter.errors import UsageError
from spamfilter.mailboxes.reader import STDIN

OPTIONS = (
    Argument("words", "ENTRY", "An address, or @domain with its subdomains.", repeats=True),
    Option(
        "files",
        "--file",
        "Take entries from a plain list or from SpamAssassin's settings; - is stdin.",
        "PATH",
        repeats=True,
    ),
    Option("remove", "--remove", "Take the entries off the list."),
    JSON,
)


def edit_or_print(
    rule: Rule,
    words: list[str],
    files: list[str],
    settings: Settings,
    *,
    remove: bool,
    as_json: bool,
) -> int:
    """Change a list or, without entries, print it. Return the exit code."""
    is_change = bool(words or files)
    if remove and not is_change:
        raise UsageError("there is nothing to remove; name an address or @domain after --remove")
    given = set(_entries(rule, words, files))
    with open_filter(settings) as model:
        change, listed, opposite = (
            (model.allow, model.allowed, model.blocked)
            if rule is Rule.ALLOW
            else (model.block, model.blocked, model.allowed)
        )
        moved = len(given.intersection(opposite())) if given and not remove else 0
        code = os.EX_OK if is_change else sync_or_warn(model)
        changed = change(given, remove=remove) if is_change else 0
        now = listed()
    if as_json:
        added, removed = (0, changed) if remove else (changed, 0)
        counts = {"added": added, "removed": removed, "unchanged": len(given) - changed}
        print(json.dumps({"entries": now} | counts))
    elif is_change:
        whose = f"{settings[USER]}'s" if settings[USER] else "The site's"
        verb, others = ("Removed", "not listed") if remove else ("Added", "listed already")
        origin = f" ({moved:,} moved from the other list)" if moved else ""
        print(f"{verb} {changed:,}{origin}; {len(given) - changed:,} {others}.")
        print(f"{printable(whose)} {rule.replace('-', ' ')} holds {len(now):,}.")
    elif now:
        print("\n".join(map(printable, now)))
    return code


def _entries(rule: Rule, words: list[str], files: list[str]) -> Iterator[str]:
    for word in words:
        is_path = word == STDIN or os.sep in word or os.path.exists(word)
        if is_path and "@" not in os.path.basename(word):
            yield from entries.read(word, rule)
        else:
            yield checked_entry(entries.plain(word))
    for path in files:
        yield from entries.read(path, rule)
