"""Read the rules of style sheets that could hide or reveal text, and find their elements."""

import re
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from spamfilter.mail.markup import conditions, declarations, screens, selectors
from spamfilter.mail.markup.attributes import Attributes
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.declarations import CHARACTERS_PER_ITEM, NOTHING, OPAQUE, Match
from spamfilter.mail.markup.parsing import Piece

_CACHED_SHEETS, _MAX_CACHED_ITEMS, _MAX_CACHED_CHARACTERS = 64, 8_000, 100_000

_STATEMENT = rf"""(?>[^{{}};"'/(\\]++|{OPAQUE}|[/(]|\\.?)*+"""
_UP_TO_BRACE = re.compile(rf"((?>{_STATEMENT};)*+)({_STATEMENT})([{{}}]|\Z)", re.DOTALL)
# The marks of an HTML comment hid style sheets from the first browsers.
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_AT_RULE = re.compile(r"@([\w-]*+)(.*)", re.DOTALL)
_SCOPE_ROOT = re.compile(r"\s*+\((.*?)\)\s*+(?:to\b.*)?", re.DOTALL)


class Rule(NamedTuple):
    """Declarations, and where they apply."""

    selectors: list[selectors.Selector]
    declarations: declarations.Declarations
    screens: screens.Screens
    is_layered: bool
    """A rule inside `@layer` yields to any rule outside."""


class _Block(NamedTuple):
    """What a pair of braces, with those around it, says of the declarations inside."""

    selectors: str
    screens: screens.Screens
    is_layered: bool = False


class Sheets:
    """The rules of one document's `style` elements."""

    def __init__(self, budget: Budget) -> None:
        self._rules: list[Rule] = []
        self._budget = budget

    def add(self, piece: Piece) -> None:
        """Read the `style` elements of a piece. Their rules hold for it, and for later pieces."""
        for css, media in piece.sheets:
            self._rules += _rules(css, media, self._budget)

    def match(self, piece: Piece, attributes: Attributes) -> list[Match]:
        """Find each rule's elements, and sort the matches from the weakest to the strongest."""
        budget = self._budget
        if not budget.spend(sum([2 + len(rule.selectors) for rule in self._rules]) // 4):
            return []
        matcher = selectors.Matcher(piece, attributes.elements, attributes.marks(budget), budget)
        ranked = []
        for rule in self._rules:
            for selector, elements in matcher.match(rule.selectors):
                if elements and budget.spend(len(elements)):
                    ids = [element.mem_id for element in elements]
                    match = rule.screens & selector.screens, rule.declarations, ids
                    ranked.append(((not rule.is_layered, selector.specificity), match))
        # Ties keep the order of the rules.
        return [match for _, match in sorted(ranked, key=itemgetter(0))]


def _rules(css: str, media: str, budget: Budget) -> list[Rule]:
    """Return the rules of a `style` element, in their order."""
    # A sender's messages share their style sheet, so one of ordinary size is cached.
    if len(css) + len(media) <= _MAX_CACHED_CHARACTERS and budget.items >= _MAX_CACHED_ITEMS:
        found, items = _ordinary_sheet(css, media)
        budget.spend(items)
        if items <= _MAX_CACHED_ITEMS:
            return found
    return _read(css, media, budget)


@lru_cache(_CACHED_SHEETS)
def _ordinary_sheet(css: str, media: str) -> tuple[list[Rule], int]:
    """Return a sheet's rules and their cost. If that is too high, the rules are incomplete."""
    budget = Budget(_MAX_CACHED_ITEMS)
    return _read(css, media, budget), min(_MAX_CACHED_ITEMS - budget.items, _MAX_CACHED_ITEMS + 1)


def _read(css: str, media: str, budget: Budget) -> list[Rule]:
    found: list[Rule] = []
    braces = css.count("{") + css.count("}")
    if not budget.spend(1 + len(media) + len(css) // CHARACTERS_PER_ITEM + braces):
        return found
    blocks = [_Block("", conditions.of_media(media))]
    for statements, last, brace in _UP_TO_BRACE.findall(css):
        block = blocks[-1]
        if block.selectors and block.screens:
            declared = declarations.parse(statements if brace == "{" else statements + last)
            if declared is not NOTHING and budget.spend(selectors.cost(block.selectors)):
                listed = selectors.parse(block.selectors)
                found.append(Rule(listed, declared, block.screens, block.is_layered))
        if brace == "{":
            blocks.append(_open(block, _COMMENT.sub("", last).strip(), budget))
        elif len(blocks) > 1:
            blocks.pop()
    return found


def _open(outer: _Block, prelude: str, budget: Budget) -> _Block:
    """Return the block that a selector list or an at-rule opens inside another block."""
    at_rule = _AT_RULE.match(prelude)
    if not at_rule:
        nested = selectors.nest(outer.selectors, prelude, budget) if outer.selectors else prelude
        return _Block(nested, outer.screens, outer.is_layered)
    name, condition = at_rule[1].lower(), at_rule[2]
    if name == "layer":
        return outer._replace(is_layered=True)
    if name == "scope" and (root := _SCOPE_ROOT.fullmatch(condition)):
        return outer._replace(selectors=root[1])
    if name in ("media", "supports") and budget.spend(len(condition)):
        evaluate = conditions.of_media if name == "media" else conditions.of_supports
        return _Block(outer.selectors, outer.screens & evaluate(condition), outer.is_layered)
    # The size of a container takes a layout to know. Other at-rules style no elements.
    return outer._replace(screens=outer.screens & screens.UNUSUAL * (name == "container"))
