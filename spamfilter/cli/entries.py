"""Read the entries of a sender list from a file: a plain list, or SpamAssassin's configuration."""

import re
import sys
from collections import Counter
from pathlib import Path

from spamfilter.api import checked_entry
from spamfilter.bayes.verdict import Rule
from spamfilter.cli.terminal import warn
from spamfilter.errors import BadEntryError
from spamfilter.mail.header import UTF_16_MARKS
from spamfilter.mailboxes.reader import STDIN
from spamfilter.mailboxes.tree import unreadable

_SHOWN_CHARACTERS = 80
_DIRECTIVES = {
    Rule.ALLOW: ("welcomelist_from", "whitelist_from"),
    Rule.BLOCK: ("blocklist_from", "blacklist_from"),
}
_ANY_LIST = re.compile(r"\w*(?:welcome|white|block|black)list_\w+")
# SpamAssassin's other settings have an underscore and a value, or are one of these words.
_OTHER_SETTING = re.compile(
    r"(?:[a-z][a-z0-9]*+(?:_[a-z0-9]++)++(?=\s)|clear_\w++|body|describe|else|endif|full|header|if"
    r"|ifplugin|include|lang|loadplugin|meta|mimeheader|priority|rawbody|report|score|shortcircuit"
    r"|tflags|tryplugin|uri)(?:\s|$)"
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_NAMED = re.compile(r'(?<![^,;>])\s*+(?:"[^"]*+"\s*+|[^"<>@]{0,200}+)<([^<>]*+)>')
_WHOLE_DOMAIN = re.compile(r"^(?:\*@(?:\*\.)?|\*\.(?!.*@))")


def plain(word: str) -> str:
    """Write SpamAssassin's `*@domain`, `*@*.domain` or `*.domain` as `@domain`."""
    return _WHOLE_DOMAIN.sub("@", word)


def read(path: str, rule: Rule) -> list[str]:
    """Return a file's entries for one list, or raise an error that names the first bad one."""
    name = "standard input" if path == STDIN else path
    lines = [_COMMENT.sub("", line).strip() for line in re.split(r"\r\n?|\n", _text_of(path))]
    is_configuration = any(map(_ANY_LIST.match, lines))
    entries: dict[str, None] = {}
    left_out = Counter[str]()
    for number, line in enumerate(lines, start=1):
        first, *rest = line.split(maxsplit=1) or [""]
        directive = first.lower()
        try:
            if directive in _DIRECTIVES[rule]:
                entries |= dict.fromkeys(_entries_in(rest[0] if rest else first))
            elif directive.removeprefix("un") in _DIRECTIVES[rule]:
                for entry in _entries_in("".join(rest)):
                    entries.pop(entry, None)
            elif _ANY_LIST.fullmatch(directive):
                left_out[directive] += 1
            elif not (is_configuration and _OTHER_SETTING.match(line)):
                entries |= dict.fromkeys(_entries_in(line))
        except BadEntryError as error:
            context = f" ({line[:_SHOWN_CHARACTERS]})" if rest else ""
            raise BadEntryError(f"{name}, line {number}{context}: {error}") from None
    if left_out:
        kinds = ", ".join(f"{count:,} {directive}" for directive, count in left_out.items())
        warn(f"{name}: left out {kinds}; this list takes {' and '.join(_DIRECTIVES[rule])} lines")
    return list(entries)


def _entries_in(line: str) -> list[str]:
    words = re.split(r"[\s,;]+", _NAMED.sub(r" \1 ", line) if "<" in line else line)
    return [checked_entry(plain(word.strip('"'))) for word in words if word]


def _text_of(path: str) -> str:
    try:
        data = sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error
    # Only a comment may be in another charset, as no entry may hold the replacement character.
    return data.decode("utf-16" if data.startswith(UTF_16_MARKS) else "utf-8-sig", "replace")
