"""Read CSS selectors, and find the elements that they match.

A selector such as `div.note > p` is a chain of compounds (`div.note`, `p`), joined by combinators.
lexbor matches each compound. The combinators are followed here, in linear time, because lexbor
backtracks: `u div div div div div` takes it many seconds on 200 nested elements.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from spamfilter.mail.markup import screens
from spamfilter.mail.markup.budget import MAX_MARKUP_ITEMS, Budget, cached
from spamfilter.mail.markup.parsing import RENAMED_TAGS, Piece

_ID, _CLASS, _TAG = 1 << 40, 1 << 20, 1
"""What each kind of simple selector adds to the specificity."""
_NANOSECONDS_PER_ITEM, _NANOSECONDS_PER_NODE = 4_000, 40

_TOKEN = re.compile(
    r"\s*+[>+~,]\s*+|\s*+\)|\s++"
    r"""|\[(?>[^][("'/\\]++|"(?>[^"\\\n\f]|\\.)*+"|'(?>[^'\\\n\f]|\\.)*+'|\\.)*+\]"""
    r"|:(?:lang|dir)\([^()]*+\)"
    r"|:nth-[\w-]++\((?>odd|even|[-+\dn\s])*+(?:of\s++)?"
    r"|(?:[.#]|::?)?(?>[\w-]++|[^\0-\x7f]|\\[\da-f]{1,6}\s?|\\.)++(?:\(\s*+)?|.",
    re.IGNORECASE | re.ASCII | re.DOTALL,
)
_NOT_AT_FIRST_SIGHT = re.compile(
    r":(?:hover|active|focus[\w-]*|visited|target|before|after|first-l(?:ine|etter)|:[\w-]+)"
)
"""States that need the reader to act, and pseudo-elements, which are not the element's text."""
_UNDECIDED = re.compile(
    r":(?:(?:lang|dir)\(.*|-(?:webkit|moz|ms)-[\w-]+|scope|defined|enabled|(?:in)?valid|default"
    r"|indeterminate|(?:in|out-of)-range|open)",
    re.DOTALL,
)
"""Pseudo-classes that browsers have, but that lexbor lacks or gets wrong."""
_MALFORMED = re.compile(
    r"""["'/\\[]|:.*\\.*|(?!\[|:(?:is|not|where|has|nth-[a-z-]+)\().*[^\\]\(.*""", re.DOTALL
)
"""Tokens after which lexbor might cut a selector otherwise, and so do work that was not counted."""
_SEARCH = re.compile(r" |~|:has|:nth-|:[a-z]+-of-type")
"""Starts a token for which lexbor looks through other elements."""


class Compound(NamedTuple):
    """One link of a selector's chain."""

    combinator: str
    """Its relation to the link before: a space, `>`, `+` or `~`. The first link has none."""
    query: str
    tests: int
    """How often lexbor may pass over the document's text to match it."""
    searches: int
    """How many loops over the elements lexbor may nest, as for `:has(a b)`."""


class Selector(NamedTuple):
    """One of the selectors that a rule lists."""

    compounds: list[Compound]
    specificity: int
    marks: tuple[str, ...]
    """Classes and ids, in lower case, without which a document has no match."""
    screens: screens.Screens


def cost(text: str) -> int:
    """Return the budget's items for reading a list of selectors."""
    compounds = len(text.split(None, MAX_MARKUP_ITEMS)) + sum(map(text.count, ",>+~"))
    return len(text) // 4 + 3 * compounds // 2


@cached(max_characters=200, entries=1_024)
def parse(text: str) -> list[Selector]:
    """Read a list of selectors, separated by commas."""
    return [_selector(list(_split(tokens, " >+~"))) for _, tokens in _split(_tokens(text), ",")]


def nest(outer: str, inner: str, budget: Budget) -> str:
    """Write out the selectors of a rule that stands inside another (CSS Nesting, section 3)."""
    if not budget.spend(len(inner) + len(outer) * (1 + inner.count(",") + inner.count("&"))):
        return ""
    parents, children = (
        ["".join(tokens) for _, tokens in _split(_tokens(text), ",")] for text in (outer, inner)
    )
    if not budget.spend(len(parents) * len(inner)):
        return ""
    return ",".join(
        child.replace("&", parent) if "&" in child else f"{parent} {child}"
        for parent in parents
        for child in children
    )


def _tokens(text: str) -> list[str]:
    return [token.strip() or " " for token in _TOKEN.findall(text)]


def _split(tokens: list[str], separators: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the runs between the separators outside brackets, each after its separator."""
    separator, start, depth = "", 0, 0
    for place, token in enumerate(tokens):
        if token in separators and not depth:
            yield separator, tokens[start:place]
            separator, start = token, place + 1
        elif token[0] in ":)":
            depth += token.count("(") - token.count(")")
    yield separator, tokens[start:]


def _selector(chain: list[tuple[str, list[str]]]) -> Selector:
    compounds, marks, specificity, is_undecided = [], set(), 0, False
    for combinator, tokens in chain:
        names = [token.lower() for token in tokens]
        query = "".join(map(_for_lexbor, tokens, names))
        unbracketed = takewhile(lambda name: "(" not in name, names)
        marks |= {name for name in unbracketed if name[0] in ".#" and "\\" not in name}
        tests = len(query) if "*=" in query else len(tokens)
        searches = sum(map(bool, map(_SEARCH.match, names)))
        compounds.append(Compound(combinator, query, tests, searches))
        specificity += _specificity(names)
        is_undecided |= any(map(_UNDECIDED.fullmatch, names))
    on_screens = screens.UNUSUAL if is_undecided else screens.EVERY
    return Selector(compounds, specificity, tuple(marks), on_screens)


def _for_lexbor(token: str, name: str) -> str:
    """Return the text that stands for a token in a query. The name is the token in lower case."""
    if name in RENAMED_TAGS:
        return f":is({name},{RENAMED_TAGS[name]})"
    if _NOT_AT_FIRST_SIGHT.fullmatch(name):
        return ":not(*)"
    if _UNDECIDED.fullmatch(name):
        return ":is(*)"
    return "!" if _MALFORMED.fullmatch(name) else token


def _specificity(names: list[str]) -> int:
    """Add up a compound. Of a bracket's arguments the highest counts (Selectors 4, section 17)."""
    arguments = [0]
    outer: list[tuple[str, list[int]]] = []
    for name in names:
        if name[0] == ":" and name.count("(") > name.count(")"):
            arguments[-1] += _CLASS * name.startswith(":nth")
            outer.append((name, arguments))
            arguments = [0]
        elif name == ",":
            arguments.append(0)
        elif name == ")" and outer:
            highest = max(arguments)
            function, arguments = outer.pop()
            arguments[-1] += highest * (function != ":where(")
        else:
            arguments[-1] += _ID if name[0] == "#" else _CLASS if name[0] in ".[:" else 0
            arguments[-1] += _TAG * name[0].isalpha()
    return arguments[-1]


class Matcher:
    """Finds the elements of one tree that selectors match, and charges the work to a budget."""

    def __init__(self, piece: Piece, elements: int, marks: set[str], budget: Budget) -> None:
        self._tree, self._characters = piece.tree, piece.markup_characters
        self._nodes = max(elements, piece.tags // 2)  # comments are passed over too
        self._marks, self._budget = marks, budget
        self._found: dict[str, list[LexborNode]] = {}

    def match(self, selectors: list[Selector]) -> list[tuple[Selector, list[LexborNode]]]:
        """Pair selectors with their elements. One invalid selector voids all, as in browsers."""
        try:
            return [(s, self._follow(s)) for s in selectors if self._marks.issuperset(s.marks)]
        except SelectolaxError:
            return []

    def _follow(self, selector: Selector) -> list[LexborNode]:
        elements = self._find(selector.compounds[0])
        for compound in selector.compounds[1:]:
            if not (elements and self._budget.spend(1 + self._nodes // 6)):
                return []
            candidates = self._find(compound)
            related = _related(elements, compound.combinator) if candidates else set()
            elements = [element for element in candidates if element.mem_id in related]
        return elements

    def _find(self, compound: Compound) -> list[LexborNode]:
        if compound.query not in self._found:
            # Thirty nested loops exceed the budget on any tree, so more need not be counted.
            visits = self._nodes * (2 + self._nodes // 4) ** min(compound.searches, 30)
            nanoseconds = (
                compound.tests * visits * (_NANOSECONDS_PER_NODE + self._characters // self._nodes)
            )
            if not self._budget.spend(1 + nanoseconds // _NANOSECONDS_PER_ITEM):
                return []
            self._found[compound.query] = self._tree.css(compound.query)
        return self._found[compound.query]


def _related(elements: list[LexborNode], combinator: str) -> set[int]:
    """Return the ids of the nodes to which a combinator leads, from elements in document order."""
    related: set[int] = set()
    for element in elements:
        if combinator == ">":
            nodes = element.iter()
        elif combinator == "+":
            nodes = islice(_later_siblings(element), 1)
        elif element.mem_id in related:
            continue  # an earlier element leads to all that this one does
        elif combinator == "~":
            nodes = _later_siblings(element)
        else:
            nodes = islice(element.traverse(), 1, None)
        related.update([node.mem_id for node in nodes])
    return related


def _later_siblings(element: LexborNode) -> Iterator[LexborNode]:
    node = element.next
    while node is not None:
        if node.is_element_node:
            yield node
        node = node.next
