"""Gather what the attributes of a tree's elements say about style, in one pass."""

from collections import defaultdict
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamfilter.mail.markup import declarations
from spamfilter.mail.markup.budget import CACHE_ENTRIES, Budget
from spamfilter.mail.markup.declarations import (
    CHARACTERS_PER_ITEM,
    MAX_VALUE_CHARACTERS,
    NOTHING,
    Declarations,
    Match,
)
from spamfilter.mail.markup.parsing import RENAMED_TAGS
from spamfilter.mail.markup.screens import EVERY

_PAINTED_TAGS = {"body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee"}
_FONT_TAGS = {"font", RENAMED_TAGS["font"]}
_OLD_ATTRIBUTES = {
    "hidden": ("display", None),
    "dir": ("direction", None),
    "bgcolor": ("background-color", _PAINTED_TAGS),
    "background": ("background-image", _PAINTED_TAGS),
    "text": ("color", {"body"}),
    "color": ("color", _FONT_TAGS),
    "size": ("font-size", _FONT_TAGS),
}
"""The attributes that act like a declaration: its property, and their tags unless any will do."""


class Attributes:
    """The styles, classes and ids that are written on the elements of one tree."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._styles: dict[str, list[int]] = defaultdict(list)
        self._old: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._classes, self._ids = set[str](), set[str]()
        elements = tree.css("*")
        self.elements = len(elements)
        lacks_old = frozenset(_OLD_ATTRIBUTES).isdisjoint
        for element in elements:
            if attributes := element.attributes:
                if "style" in attributes:
                    self._styles[attributes["style"] or ""].append(element.mem_id)
                if "class" in attributes:
                    self._classes.add(attributes["class"] or "")
                if "id" in attributes:
                    self._ids.add(f"#{attributes['id']}".lower())
                if not lacks_old(attributes):
                    self._add_old(element, attributes)

    def _add_old(self, element: LexborNode, attributes: dict[str, str | None]) -> None:
        for attribute, value in attributes.items():
            if attribute in _OLD_ATTRIBUTES:
                _, tags = _OLD_ATTRIBUTES[attribute]
                if tags is None or element.tag in tags:
                    self._old[attribute, value or ""].append(element.mem_id)

    def marks(self, budget: Budget) -> set[str]:
        """Return the classes and ids in use, in lower case, as selectors write them."""
        classes = " ".join(self._classes).lower()
        if not budget.spend(len(classes) // 4):  # for the memory that they take
            return set()
        return self._ids | {f".{name}" for name in classes.split()}

    def old_styles(self, budget: Budget) -> list[Match]:
        """Read attributes such as `bgcolor`, which yield to any rule."""
        if not budget.spend(3 * len(self._old) + sum(map(len, self._old.values()))):
            return []
        return [
            (EVERY, _as_declaration(attribute, value.strip()[:MAX_VALUE_CHARACTERS]), ids)
            for (attribute, value), ids in self._old.items()
        ]

    def inline_styles(self, budget: Budget) -> list[Match]:
        """Read the `style` attributes, which yield only to important rules."""
        styles = self._styles
        characters, uses = sum(map(len, styles)), sum(map(len, styles.values()))
        if not budget.spend(3 * len(styles) + characters // CHARACTERS_PER_ITEM + uses):
            return []
        parsed = zip(map(declarations.parse, styles), styles.values(), strict=True)
        return [(EVERY, declared, ids) for declared, ids in parsed if declared is not NOTHING]


@lru_cache(CACHE_ENTRIES)
def _as_declaration(attribute: str, value: str) -> Declarations:
    if attribute == "hidden":
        value = "none"
    elif attribute == "size" and value:
        value = declarations.UNKNOWN  # even the smallest is legible
    return Declarations({_OLD_ATTRIBUTES[attribute][0]: value.lower()}, {}) if value else NOTHING
