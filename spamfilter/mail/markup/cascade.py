"""Work out which declarations apply to each element, on each screen."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamfilter.mail.markup import declarations, looks, screens
from spamfilter.mail.markup.budget import CACHE_ENTRIES, Budget
from spamfilter.mail.markup.declarations import NOTHING, Declarations, overlay
from spamfilter.mail.markup.looks import Look
from spamfilter.mail.markup.parsing import RENAMED_TAGS, Piece
from spamfilter.mail.markup.selectors import Matcher
from spamfilter.mail.markup.sheets import Rule

_PAINTED_TAGS = {"body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee"}
_FONT_TAGS = {"font", RENAMED_TAGS["font"]}
_OLD_ATTRIBUTES = (
    ("bgcolor", _PAINTED_TAGS, "background-color"),
    ("background", _PAINTED_TAGS, "background-image"),
    ("text", {"body"}, "color"),
    ("color", _FONT_TAGS, "color"),
    ("size", _FONT_TAGS, "font-size"),
)
"""The attributes from before CSS, each with the tags that have it and the property it sets."""
_HIDDEN = declarations.parse("display: none")

_Match = tuple[screens.Screens, Declarations, list[int]]
"""The screens on which declarations apply, the declarations, and the ids of their elements."""


class Cascade:
    """The styles of one piece of a document. Elements are known by lexbor's `mem_id`.

    If the budget runs out, no style is kept: one that was not read might have revealed text.
    """

    def __init__(self, piece: Piece, rules: list[Rule], budget: Budget) -> None:
        self._piece, self._budget = piece, budget
        self._matches = [
            *_of_old_attributes(piece.tree, budget),
            *(_of_rules(rules, Matcher(piece, budget), budget) if rules else ()),
            *_of_style_attributes(piece.tree, budget),
        ]
        """From the weakest to the strongest."""
        if not budget.spend(0):
            self._matches = []
        # A later piece may lie inside anything.
        self.outermost_look = looks.IN_DOUBT if piece.added_elements else looks.AT_FIRST
        self.on_laptop = self._declarations_on(screens.LAPTOP)
        self._others: list[tuple[dict[int, Declarations], dict[int, Look]]] | None = None
        """For each screen that differs from the laptop: its declarations, and the known looks."""

    def best_look(self, element: LexborNode, on_laptop: Look) -> Look:
        """Return an element's look on the screen that shows the most of it."""
        if self._others is None:
            conditions = {on_screens for on_screens, _, _ in self._matches}
            kinds = {tuple(c & s > 0 for c in conditions): s for s in reversed(screens.EACH)}
            others = [screen for screen in kinds.values() if screen != screens.LAPTOP]
            self._others = [(self._declarations_on(screen), {}) for screen in others]
        others_looks = [self._look(element, *other) for other in self._others]
        return min([on_laptop, *others_looks], key=looks.concealment)

    def _declarations_on(self, screen: screens.Screens) -> dict[int, Declarations]:
        found: dict[int, Declarations] = {}
        for on_screens, declared, ids in self._matches:
            if on_screens & screen:
                for key in ids:
                    found[key] = overlay(found[key], declared) if key in found else declared
        for element in self._piece.added_elements:
            found.pop(element.mem_id, None)
        return found

    def _look(
        self, element: LexborNode, declared: dict[int, Declarations], known: dict[int, Look]
    ) -> Look:
        """Climb to an ancestor whose look is known, and inherit downwards from there."""
        path = []
        node: LexborNode | None = element
        while node is not None and node.mem_id not in known:
            path.append(node)
            node = node.parent
        if not self._budget.spend(1 + len(path)):
            return looks.IN_DOUBT
        look = self.outermost_look if node is None else known[node.mem_id]
        for node in reversed(path):
            look = looks.inherit(look, node.tag, declared.get(node.mem_id, NOTHING))
            known[node.mem_id] = look
        return look


def _of_old_attributes(tree: LexborHTMLParser, budget: Budget) -> Iterator[_Match]:
    for attribute, tags, name in _OLD_ATTRIBUTES:
        for value, ids in _by_value(tree, attribute, budget, tags).items():
            if value := value.strip()[: declarations.MAX_VALUE_CHARACTERS]:
                yield screens.EVERY, _one_declaration(name, value), ids
    yield screens.EVERY, _HIDDEN, [element.mem_id for element in tree.css("[hidden]")]


@lru_cache(CACHE_ENTRIES)
def _one_declaration(name: str, value: str) -> Declarations:
    # Even the smallest <font size> is legible.
    return Declarations({name: declarations.UNKNOWN if name == "font-size" else value.lower()}, {})


def _of_rules(rules: list[Rule], matcher: Matcher, budget: Budget) -> list[_Match]:
    if not budget.spend(sum([2 + len(rule.selectors) for rule in rules]) // 4):
        return []
    ranked = []
    for rule in rules:
        for selector, elements in matcher.match(rule.selectors):
            if elements and budget.spend(len(elements)):
                ids = [element.mem_id for element in elements]
                match = rule.screens & selector.screens, rule.declarations, ids
                ranked.append(((not rule.is_layered, selector.specificity), match))
    return [match for _, match in sorted(ranked, key=itemgetter(0))]  # ties keep the sheet's order


def _of_style_attributes(tree: LexborHTMLParser, budget: Budget) -> list[_Match]:
    styles = _by_value(tree, "style", budget)
    parsed = zip(map(declarations.parse, styles), styles.values(), strict=True)
    return [(screens.EVERY, declared, ids) for declared, ids in parsed if declared is not NOTHING]


def _by_value(
    tree: LexborHTMLParser, attribute: str, budget: Budget, tags: set[str] | None = None
) -> dict[str, list[int]]:
    """Group the ids of the elements that have an attribute, by its value."""
    groups = defaultdict(list)
    for element in tree.css(f"[{attribute}]"):
        if tags is None or element.tag in tags:
            groups[element.attrs.sget(attribute)].append(element.mem_id)
    characters, uses = sum(map(len, groups)), sum(map(len, groups.values()))
    items = 3 * len(groups) + characters // declarations.CHARACTERS_PER_ITEM + uses
    return groups if budget.spend(items) else {}
