"""Find the declarations that apply to an element, for the properties that can hide it.

Rules for a tag, a class or an id are followed. A rule that may or may not apply, under a media
query or a longer selector, can only reveal: it gives its properties the value `UNKNOWN`.
tinycss2 alone would take several times as long as we may take to classify, and lexbor's selectors
would walk the tree once for each rule.
"""

import re
from collections.abc import Iterable, Iterator

from spamfilter.mail.markup.budget import Budget

UNKNOWN = "?"
MAX_VALUE_CHARACTERS = 200

Rank = tuple[bool, int, int]
"""Importance, specificity and order: the highest wins."""
Declarations = dict[str, tuple[Rank, str]]

FROM_ATTRIBUTE, _DOUBTFUL, INLINE = -1, 999, 1000
"""Specificities."""

_PROPERTIES = {name: name for name in (
    "background-clip", "background-color", "background-image", "clip", "clip-path", "color",
    "display", "float", "font-size", "height", "left", "margin-left", "margin-top", "max-height",
    "max-width", "min-height", "opacity", "overflow", "padding", "position", "right", "text-indent",
    "text-shadow", "top", "transform", "visibility", "width", "background", "font", "animation",
)} | {
    "overflow-x": "overflow", "overflow-y": "overflow", "padding-top": "padding",
    "padding-bottom": "padding", "-webkit-background-clip": "background-clip",
    "-webkit-text-fill-color": "color", "animation-name": "animation",
}  # fmt: skip
_REVEAL_NOTHING = frozenset({"none", "hidden", "0", "0px"})

_STRING = r""""[^"\n]*+"?|'[^'\n]*+'?"""
_DECLARATION = re.compile(rf"""([^:;]*+):?((?>[^;"'(]++|{_STRING}|\([^)]*+\)?)*+);?""")
_BEFORE_BRACE = re.compile(rf"""((?>[^{{}}"']++|{_STRING})*+)([{{}}]|\Z)""")
_SIMPLE_SELECTOR = re.compile(r"(?:\*|[\w-]*+)(?:[.#][\w-]++)?")
_COMMENT = re.compile(rf"(?s)({_STRING}|url\([^)]*+)|/\*.*?(?:\*/|\Z)")
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])\s?|([g-z-]))")
_HTML_COMMENT_MARK = re.compile("<!--|-->")  # hid style sheets from the first browsers
_FONT_SIZE = re.compile(r"(?:^|\s)(0|[\d.]++(?:[a-z]++|%))(?=[\s/])")
_BACKGROUND_KEYWORD = re.compile(r"\s(?:(?:no-)?repeat|scroll|none|top|left|center|0%?)(?!\S)")
_EVERY_SCREEN = re.compile(r"(?:@media\s++)?(?:only\s++)?(?:all|screen)")
_QUALIFIER = re.compile(r"\[[^\]]*+\]?|\([^)]*+\)?|:[\w-]*+")
_COMBINATOR = re.compile(r"[\s>+~]")
_PASSING_STATE = re.compile(r":(?:hover|active|focus|visited|before|after)")


def _plain(css: str) -> str:
    css = css.lower()
    if "/*" in css:
        css = _COMMENT.sub(r"\1", css)
    if "\\" in css:
        css = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)).lower(), css)
    return css


def cost(css: str) -> int:
    """Return the budget's items for reading a text. An embedded font is long, but quick to read."""
    return (sum(map(css.count, ";}'\"(\\*")) + css.count(" ") // 4) // 3


def declarations(css: str, specificity: int, order: int = 0) -> Declarations:
    """Read the content of a style attribute or of a rule."""
    found: Declarations = {}
    for written, text in _DECLARATION.findall(_plain(css)):
        if name := _PROPERTIES.get(written.strip()):
            value, _, priority = text.partition("!")
            rank = (priority.strip() == "important", specificity, order)
            for longhand, part in _longhands(name, value.strip()[:MAX_VALUE_CHARACTERS]):
                if part and (longhand not in found or found[longhand][0] <= rank):
                    found[longhand] = rank, part
    return found


def _longhands(name: str, value: str) -> Iterable[tuple[str, str]]:
    if name == "font":
        size = _FONT_SIZE.search(value)
        return [("font-size", size[1] if size else UNKNOWN)]
    if name == "background":
        if "url(" in value or "gradient(" in value:
            return [("background-image", value)]
        colour = value if "(" in value else _BACKGROUND_KEYWORD.sub("", value).strip()
        return [("background-image", "none"), ("background-color", colour or "none")]
    return [(name, value)]


def cascade(layers: Iterable[Declarations]) -> Declarations:
    """Keep the winning declaration of each property."""
    winners: Declarations = {}
    for layer in layers:
        for name, declared in layer.items():
            if name not in winners or winners[name][0] <= declared[0]:
                winners[name] = declared
    return winners


class Sheet:
    """The style elements of one document."""

    def __init__(self, budget: Budget) -> None:
        self.rules: dict[str, Declarations] = {}
        self.budget = budget

    def add(self, css: str, media: str) -> None:
        """Read a style element."""
        if self.budget.spend(cost(css)):
            for selectors, block, is_certain in self._rules(_plain(css), media.lower()):
                self._add_rule(selectors, block, is_certain)

    def matching(self, tag: str, classes: str, identifier: str) -> list[Declarations]:
        """Return the rules for an element."""
        # The tag is joined to each class, and either may be megabytes long.
        if not self.budget.spend(len(classes) * (len(tag) + 10) // 500):
            return []
        marks = ["", f"#{identifier.lower()}", *(f".{name}" for name in classes.lower().split())]
        keys = (key for mark in marks for key in (mark, tag + mark))
        rules = [self.rules[key] for key in keys if key in self.rules]
        return rules if self.budget.spend(len(rules) + sum(map(len, rules)) // 8) else []

    def _rules(self, css: str, media: str) -> Iterator[tuple[str, str, bool]]:
        # Each open block's prelude, and whether all that surrounds it is certain to apply.
        blocks = [("@", bool(_EVERY_SCREEN.fullmatch(media.strip())))]
        for piece in _BEFORE_BRACE.finditer(css):
            prelude, is_certain = blocks[-1]
            if piece[2] == "{":
                if not self.budget.spend(1 + piece[1].count(",")):
                    return
                opened = _HTML_COMMENT_MARK.sub("", piece[1].rpartition(";")[2]).strip()
                applies = not opened.startswith("@") or bool(_EVERY_SCREEN.fullmatch(opened))
                blocks.append((opened, is_certain and applies and prelude.startswith("@")))
            elif len(blocks) > 1:
                blocks.pop()
                if not prelude.startswith("@"):
                    yield prelude, piece[1], is_certain

    def _add_rule(self, selectors: str, block: str, is_certain: bool) -> None:
        declared = declarations(block, 0).items()
        if not self.budget.spend(1 + (1 + selectors.count(",")) * len(declared) // 3):
            return
        order = -self.budget.items  # grows with each rule
        for selector in map(str.strip, selectors.split(",") if declared else ()):
            if not selector or _PASSING_STATE.search(selector):
                continue
            if is_certain and _SIMPLE_SELECTOR.fullmatch(selector):
                key = selector.lstrip("*")
                specificity = 100 * ("#" in key) + 10 * ("." in key) + key[:1].isalpha()
                rule = {
                    name: ((rank[0], specificity, order), value) for name, (rank, value) in declared
                }
            else:
                key = _subject(selector)
                rule = {
                    name: ((rank[0], _DOUBTFUL, order), UNKNOWN)
                    for name, (rank, value) in declared
                    if value not in _REVEAL_NOTHING
                }
            self.rules[key] = cascade((self.rules.get(key, {}), rule))


def _subject(selector: str) -> str:
    """Return a simple selector that matches at least what a longer one does."""
    last = _COMBINATOR.split(_QUALIFIER.sub("", selector))[-1]
    simple = _SIMPLE_SELECTOR.match(last)
    return simple[0].lstrip("*") if simple else ""
