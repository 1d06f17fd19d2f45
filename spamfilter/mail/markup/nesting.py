"""Follow which elements are open, after section 13.2.6 of the HTML Standard.

An element stands for all that is open at its place. Rows and cells repeat, so steps are cached.
"""

from dataclasses import dataclass, field
from functools import lru_cache

from spamfilter.mail.markup.styles import NEVER_SHOWN, PLAIN, Look, Style, inherit
from spamfilter.mail.markup.tags import BLOCKS

CACHED_STEPS = 4_096
MAX_REOPENED = 6
"""Of the elements that outlive an outer end tag, the innermost."""

_VOID = frozenset({
    "area", "base", "basefont", "bgsound", "br", "col", "colgroup", "embed", "frame", "frameset",
    "hr", "image", "img", "input", "keygen", "link", "meta", "param", "source", "track", "wbr",
    "html", "head", "body",  # these three are open already
})  # fmt: skip
_FORMATTING = frozenset({
    "a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u",
})  # fmt: skip
# Tags that close each other go by one name.
_KINDS = {"th": "td", "caption": "td", "thead": "tbody", "tfoot": "tbody", "dt": "dd"} | {
    f"h{level}": "h1" for level in range(2, 7)
}
_HOLDERS = {"td": "tr", "tr": "tbody", "tbody": "table"}
_GRID = frozenset({"table", "tbody", "tr"})
_SEPARATED_BY = {"li": ("ul", "ol"), "dd": ("dl",), "table": ("td",)}
_NEVER_NESTED = frozenset({"a", "button", "nobr", "option", "select", "h1", "form"})
_OTHER = "other"
_KNOWN = BLOCKS | _VOID | _FORMATTING | _NEVER_NESTED | {"span"} | NEVER_SHOWN


@dataclass(slots=True, eq=False)
class Element:
    """An open element, or without a parent the page."""

    look: Look
    text_look: Look
    """Differs in a table, which shows what is in no cell before itself."""
    kind: str = ""
    style: Style = PLAIN
    parent: "Element | None" = None
    depth: int = 0
    outer: dict[str, "Element"] = field(default_factory=dict)
    """The innermost ancestor of each kind."""

    def innermost(self, kind: str) -> "Element | None":
        """Find the open element of a kind, which may be this one."""
        return self if kind == self.kind else self.outer.get(kind)

    def depth_of(self, *kinds: str) -> int:
        """Tell how deep the innermost element of these kinds lies, or 0 without one."""
        return max([element.depth for element in map(self.innermost, kinds) if element], default=0)


Step = tuple[Element, Element | None]
"""The innermost open element after a tag, and the element that the tag belongs to."""


def kind_of(tag: str) -> str:
    """Name the elements that an end tag closes. Rare tags share a kind, so that kinds are few."""
    return _KINDS.get(tag, tag) if tag in _KNOWN else _OTHER


@lru_cache(maxsize=64)
def open_page(look: Look) -> Element:
    """Start a document."""
    return Element(look, look)


@lru_cache(CACHED_STEPS)
def step(current: Element, kind: str, style: Style | None) -> Step:
    """Take a start tag with its style, or an end tag."""
    if style is None:
        return _close(current, kind)
    if kind in _HOLDERS:
        if current.innermost("table"):
            current = _holder(current, kind)
        else:
            # Browsers ignore a cell outside a table, but we may have a fragment.
            kind = _OTHER
            style = PLAIN if style.background == PLAIN.background else Style(background=None)
    else:
        if _ends_the_last(current, kind):
            current, _ = _close(current, kind)
        if kind in BLOCKS:
            current, _ = _close(current, "p")
    opened = _child(current, kind, style)
    return current if kind in _VOID else opened, opened


def _holder(current: Element, kind: str) -> Element:
    """Find the element of the open table that holds this kind, or supply it."""
    needed = _HOLDERS[kind]
    holder = current.innermost(needed)
    if holder and holder.depth >= current.depth_of("table"):
        return holder
    return _child(_holder(current, needed), needed, PLAIN)


def _ends_the_last(current: Element, kind: str) -> bool:
    if kind in _SEPARATED_BY:
        return current.depth_of(kind) > current.depth_of(*_SEPARATED_BY[kind])
    return kind in _NEVER_NESTED


def _child(parent: Element, kind: str, style: Style) -> Element:
    look = inherit(parent.look if kind in _HOLDERS else parent.text_look, style)
    text_look = parent.text_look if kind in _GRID else look
    outer = parent.outer | {parent.kind: parent}
    return Element(look, text_look, kind, style, parent, parent.depth + 1, outer)


def _close(current: Element, kind: str) -> Step:
    closed = current.innermost(kind)
    if not closed or not closed.parent:
        return current, None
    after = closed.parent
    if closed is current:
        return after, closed
    # An end tag reaches out of no table, and that of a mere span out of no block.
    is_span = kind not in BLOCKS and kind not in _FORMATTING
    barriers = BLOCKS & {current.kind, *current.outer} if is_span else {"table"}
    if closed.depth < current.depth_of(*barriers):
        return current, None
    if kind not in _GRID and kind != "td":
        for inner in _survivors(current, closed):
            after = _child(after, inner.kind, inner.style)
    return after, closed


def _survivors(inner: Element, closed: Element) -> list[Element]:
    """List what was opened inside an element and goes on after its end tag, outermost first."""
    survivors: list[Element] = []
    while inner is not closed and inner.parent:
        if inner.kind in _FORMATTING or (closed.kind in _FORMATTING and inner.kind in BLOCKS):
            survivors.append(inner)
        inner = inner.parent
    return survivors[:MAX_REOPENED][::-1]
