"""Read an HTML part as a mail reader shows it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple
from urllib.parse import urljoin

from selectolax.lexbor import LexborNode

from spamfilter.mail.invisible import INK, QUOTATION_MARK, RULE_MARK
from spamfilter.mail.markup import parsing
from spamfilter.mail.markup.boxes import BLOCKS
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.cascade import Cascade
from spamfilter.mail.markup.declarations import NOTHING
from spamfilter.mail.markup.looks import BROWSER_STYLES, Look, inherit

MAX_LAYOUT_TAGS = 40
"""This many tags are kept as a sample of how the page is built."""
MAX_LABELS = 50
MAX_HIDDEN_CHARACTERS = 500
"""Hidden text is counted up to this length, which is more than any preview line has."""
_MAX_LAYOUT_TAG_CHARACTERS, _MAX_LAYOUT_VALUE_CHARACTERS = 13, 200
_OPENING_CHARACTERS = 3_000
_MAX_KEPT_ELEMENTS = 2 * MAX_LAYOUT_TAGS

_ORIGINAL_TAGS = {renamed: tag for tag, renamed in parsing.RENAMED_TAGS.items()}
_SKIPPED = frozenset({*parsing.NEVER_TEXT, "-comment", ""})
_LINKS = frozenset({"a", parsing.RENAMED_TAGS["a"]})
_SPECIAL = _LINKS | {"img"}
_GAPS = dict.fromkeys(BLOCKS | {"br", "option"}, "\n") | {
    "img": " ", "blockquote": QUOTATION_MARK, "hr": f"\n{RULE_MARK}",
}  # fmt: skip
"""Any other element may sit inside a word without splitting it."""
_OVERRIDE, _END_OF_OVERRIDE = "\N{RIGHT-TO-LEFT OVERRIDE}", "\N{POP DIRECTIONAL FORMATTING}"
_ONE_PIXEL = ("0", "1", "0px", "1px")
_IMPLIED_TAGS = ("html", "head", "body", "tbody")
# Not alt, title, class or any made-up name: those can hold prose that nobody sees.
_LAYOUT_ATTRIBUTES = frozenset({
    "align", "valign", "bgcolor", "border", "cellpadding", "cellspacing", "color", "colspan",
    "face", "height", "width", "size", "style", "target", "type", "href", "src",
})  # fmt: skip


class Page(NamedTuple):
    """What an HTML part shows and refers to. Addresses are resolved against its `base` element."""

    text: str
    links: list[str]
    labels: list[tuple[str, str]]
    """The text and the address of links whose text is one word with a dot, as a host name is."""
    images: list[str]
    layout: str
    """The first start tags that are shown, with the attributes that shape them."""
    hidden_characters: int


def render(source: str, budget: Budget) -> Page:
    """Read a document. Past the budget, all text counts as visible."""
    reader = _Reader()
    sheets = None
    bases: list[str] = []
    for piece in parsing.pieces(source, budget):
        if isinstance(piece, str):
            reader.texts.append(piece)
            continue
        if piece.sheets:
            from spamfilter.mail.markup.sheets import Sheets  # noqa: PLC0415 - slow to load

            sheets = sheets or Sheets(budget)
            sheets.add(piece)
        bases += [e.attrs.sget("href") for e in piece.tree.tags("base") if "href" in e.attrs]
        reader.walk(piece.tree.root, Cascade(piece, sheets, budget))
        del reader.elements[_MAX_KEPT_ELEMENTS:]  # each keeps its whole tree in memory
    base = bases[0] if bases else ""
    links = list(_resolve(reader.links, base, budget))
    labels = [
        (label, link)
        for label, link in zip(reader.link_texts, links, strict=True)
        if "." in label and len(label.split(None, 1)) == 1
    ]
    runs = [link for link, _ in groupby(links)]
    if len(runs) < len(links) and len(links) > source.count("<a") + source.count("<A"):
        links = runs  # one was left open, and so the parser copied it
    return Page(
        text="".join(reader.texts),
        links=links,
        labels=labels[:MAX_LABELS],
        images=list(_resolve(reader.images, base, budget)),
        layout=_layout(reader.elements, source[:_OPENING_CHARACTERS].lower()),
        hidden_characters=re.subn(INK, "", "".join(reader.hidden), count=MAX_HIDDEN_CHARACTERS)[1],
    )


class _OpenLink(NamedTuple):
    """A link, and how much had been read when it began."""

    element: LexborNode
    texts: int
    pictures: int
    elements: int


class _Reader:
    """Sorts what the trees of one document hold into the shown and the hidden."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.hidden: list[str] = []
        self.links: list[str] = []
        self.link_texts: list[str] = []
        self.images: list[str] = []
        self.elements: list[LexborNode] = []
        self._pictures = 0
        self._link: _OpenLink | None = None

    def walk(self, node: LexborNode | None, cascade: Cascade) -> None:  # noqa: C901
        """Read a tree as a laptop shows it, and ask about other screens for what it hides.

        This loop is the largest cost of HTML, so the usual node needs no call of ours.
        """
        look, declarations = cascade.outermost_look, cascade.on_laptop
        show, note = self.texts.append, self.elements.append
        # For each open element: the element, the look around it, its tag and the text after it.
        outer: list[tuple[LexborNode, Look, str, str]] = []
        while node is not None or outer:
            if node is None:
                node, look, tag, after = outer.pop()
                show(after)
                if tag in _LINKS:
                    self._close_link()
            elif (text := node.text_content) is not None:
                is_shown = look.is_legible or text.isspace()
                if is_shown or cascade.best_look(outer[-1][0], look).is_legible:
                    show(text)
                else:
                    self.hidden.append(text)  # leaves no gap, so the word around it is whole again
            elif (tag := node.tag or "") not in _SKIPPED:
                inner, before = look, _GAPS.get(tag, "")
                after = before
                if node.mem_id in declarations or tag in BROWSER_STYLES:
                    inner = inherit(look, tag, declarations.get(node.mem_id, NOTHING))
                    if inner.is_inline or inner.is_reversed:
                        before, after = _around(tag, inner)
                if inner.is_legible and tag not in _SPECIAL:
                    note(node)
                elif not self._open(node, tag, inner, cascade):
                    node = node.next
                    continue
                show(before)
                outer.append((node, look, tag, after))
                node, look = node.first_child, inner
                continue
            node = node.next

    def _open(self, element: LexborNode, tag: str, look: Look, cascade: Cascade) -> bool:
        """Note what an element shows or refers to, and tell whether it takes up room."""
        if look.is_gone or look.is_invisible:
            look = cascade.best_look(element, look)
            if look.is_gone:
                contents = element.template_fragments() if tag == "template" else [element]
                self.hidden += [content.text() for content in contents]
            if look.is_gone or look.is_invisible:
                return not look.is_gone
        if tag == "img":
            attributes = element.attributes
            if attributes.get("width") in _ONE_PIXEL and attributes.get("height") in _ONE_PIXEL:
                return False
            if address := attributes.get("src"):
                self.images.append(address.strip())
            self._pictures += 1
        elif tag in _LINKS:
            self._close_link()
            self._link = _OpenLink(element, len(self.texts), self._pictures, len(self.elements))
        elif not look.is_legible:
            return True
        self.elements.append(element)
        return True

    def _close_link(self) -> None:
        """Keep the open link, if it shows something to click."""
        link, self._link = self._link, None
        if link is None:
            return
        text = "".join(self.texts[link.texts :]).strip(" \t\n\v\f")
        if not text and link.pictures == self._pictures:
            del self.elements[link.elements]
        elif address := link.element.attrs.get("href"):
            self.links.append(address.strip())
            self.link_texts.append(text.strip())


def _around(tag: str, look: Look) -> tuple[str, str]:
    """Return the text that stands for an element's start and for its end."""
    gap = "" if look.is_inline and tag in BLOCKS else _GAPS.get(tag, "")
    return (gap + _OVERRIDE, _END_OF_OVERRIDE + gap) if look.is_reversed else (gap, gap)


def _resolve(addresses: list[str], base: str, budget: Budget) -> Iterator[str]:
    for address in addresses:
        resolved = address
        if base and budget.spend(3 + (len(base) + len(address)) // 40):
            with suppress(ValueError):  # browsers read a backslash as a slash
                resolved = urljoin(base.strip().replace("\\", "/"), address.replace("\\", "/"))
        yield resolved


def _layout(elements: list[LexborNode], opening: str) -> str:
    implied = [tag for tag in _IMPLIED_TAGS if f"<{tag}" not in opening]
    words = []
    for element in islice((e for e in elements if e.tag not in implied), MAX_LAYOUT_TAGS):
        tag = element.tag or ""
        words.append(
            "<" + _ORIGINAL_TAGS.get(tag, tag).partition("-")[0][:_MAX_LAYOUT_TAG_CHARACTERS]
        )
        for name, value in element.attributes.items():
            if name in _LAYOUT_ATTRIBUTES and value:
                words.append(f'{name}="{value[:_MAX_LAYOUT_VALUE_CHARACTERS]}')
    return " ".join(words)
