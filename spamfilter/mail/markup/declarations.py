"""Read CSS declarations, such as `color: red`, of the properties that can hide or reveal text.

A complete CSS parser, such as tinycss2, would take several times as long as all the rest of
classifying a message.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from spamfilter.mail.markup.budget import CACHE_ENTRIES, cached
from spamfilter.mail.markup.screens import Screens

UNKNOWN = "?"
"""Stands for a value that we cannot tell, which never hides text."""
MAX_VALUE_CHARACTERS = 200
CHARACTERS_PER_ITEM = 40
"""This much CSS, at its densest, takes one item of the budget to read."""

OPAQUE = (
    r"""["'/(](?:(?<=")(?>[^"\\\n]++|\\.)*+"?|(?<=')(?>[^'\\\n]++|\\.)*+'?"""
    r"""|(?<=/)\*.*?(?:\*/|\Z)|(?<=url\()[^)"']*+)"""
)
"""Matches a string, a comment or an address, in which semicolons and braces mean nothing.

It opens with one class of characters, as `re` finds that four times as fast as alternatives.
"""

_PROPERTIES = {name: name for name in (
    "background-clip", "background-color", "background-image", "clip", "clip-path", "color",
    "display", "float", "font-size", "height", "left", "margin-left", "margin-top", "max-height",
    "max-width", "min-height", "opacity", "overflow", "padding", "position", "right", "text-indent",
    "text-shadow", "top", "transform", "visibility", "width", "background", "font", "animation",
    "direction", "unicode-bidi",
)} | {
    "overflow-x": "overflow", "overflow-y": "overflow", "padding-top": "padding",
    "padding-bottom": "padding", "-webkit-background-clip": "background-clip",
    "-webkit-text-fill-color": "color", "animation-name": "animation",
}  # fmt: skip
_KEYWORD_PROPERTIES = frozenset({"display", "visibility", "position"})
_KEYWORD = re.compile(
    r"none|hidden|visible|collapse|inherit|initial|unset|contents|list-item|static|relative|fixed"
    r"|absolute|sticky|(?:block|inline|flex|grid|table|flow|ruby|revert|var\(|-webkit-|-moz-).*"
)
_OPAQUE = re.compile(OPAQUE, re.DOTALL)
_DECLARATION = re.compile(rf";\s*+({'|'.join(_PROPERTIES)})\s*+:\s*+([^;!]++)(!\s*+important)?")
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])\s?|([g-z-]))")
_FONT_SIZE = re.compile(r"(?:^|\s)(0|[\d.]++(?:[a-z]++|%))(?![^\s/])")
_BACKGROUND_KEYWORD = re.compile(r"\s(?:(?:no-)?repeat|scroll|none|top|left|center|0%?)(?!\S)")


@dataclass(slots=True, eq=False)
class Declarations:
    """Values in lower case, by property. They are never changed, so caches go by identity."""

    normal: dict[str, str]
    important: dict[str, str]


NOTHING = Declarations({}, {})

Match = tuple[Screens, Declarations, list[int]]
"""The screens on which declarations apply, the declarations, and the ids of their elements."""


@cached(max_characters=1_000)
def parse(css: str) -> Declarations:
    """Read the content of a `style` attribute, or of a rule's braces."""
    css = _OPAQUE.sub("", css.lower())
    if "\\" in css:
        css = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)).lower(), css)
    normal: dict[str, str] = {}
    important: dict[str, str] = {}
    for name, text, is_important in _DECLARATION.findall(";" + css):
        values, value = important if is_important else normal, text[:MAX_VALUE_CHARACTERS].rstrip()
        if name == "font":
            size = _FONT_SIZE.search(value)
            values["font-size"] = size[1] if size else UNKNOWN
        elif name == "background":
            values |= _background(value)
        elif name not in _KEYWORD_PROPERTIES or is_valid(name, value):
            values[_PROPERTIES[name]] = value
    return Declarations(normal, important) if normal or important else NOTHING


def is_valid(name: str, value: str) -> bool:
    """Tell whether a browser would accept a declaration. Only keywords are checked."""
    return name not in _KEYWORD_PROPERTIES or bool(_KEYWORD.fullmatch(value))


def _background(value: str) -> dict[str, str]:
    if "url" in value or "gradient(" in value:
        return {"background-image": value}
    colour = value if "(" in value else _BACKGROUND_KEYWORD.sub("", value).strip()
    return {"background-image": "none", "background-color": colour or "none"}


@lru_cache(CACHE_ENTRIES)
def overlay(weaker: Declarations, stronger: Declarations) -> Declarations:
    """Merge two sets of declarations for one element."""
    return Declarations(weaker.normal | stronger.normal, weaker.important | stronger.important)
