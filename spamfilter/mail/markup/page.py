"""Read an HTML part as a mail reader shows it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple
from urllib.parse import urljoin

from selectolax.lexbor import LexborNode

from spamfilter.mail.invisible import IGNORABLE
from spamfilter.mail.markup import parsing, sheets
from spamfilter.mail.markup.boxes import BLOCKS
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.cascade import Cascade
from spamfilter.mail.markup.declarations import NOTHING
from spamfilter.mail.markup.looks import BROWSER_STYLES, Look, inherit

MAX_LAYOUT_TAGS = 40
"""This many tags are kept as a sample of how the page is built."""
MAX_LABELS = 50
_MAX_LAYOUT_TAG_CHARACTERS, _MAX_LAYOUT_VALUE_CHARACTERS = 13, 200
_OPENING_CHARACTERS = 3_000
_MAX_KEPT_ELEMENTS = 2 * MAX_LAYOUT_TAGS

_ORIGINAL_TAGS = {renamed: tag for tag, renamed in parsing.RENAMED_TAGS.items()}
_SKIPPED = frozenset({*parsing.NEVER_TEXT, "-comment", ""})
_LINKS = frozenset({"a", parsing.RENAMED_TAGS["a"]})
_SPECIAL = _SKIPPED | _LINKS | {"img", "template", "base"}
_GAPS = dict.fromkeys(BLOCKS | {"br", "img", "option"}, " ")
"""Any other element may sit inside a word without splitting it."""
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
    rules: list[sheets.Rule] = []
    for piece in parsing.pieces(source, budget):
        if isinstance(piece, str):
            reader.texts.append(piece)
            continue
        for css, media in piece.sheets:
            rules += sheets.rules(css, media, budget)
        reader.walk(piece.tree.root, Cascade(piece, rules, budget))
        del reader.elements[_MAX_KEPT_ELEMENTS:]  # each keeps its whole tree in memory
    links = list(_resolve(reader.links, reader.base, budget))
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
        images=list(_resolve(reader.images, reader.base, budget)),
        layout=_layout(reader.elements, source[:_OPENING_CHARACTERS].lower()),
        hidden_characters=len(IGNORABLE.sub("", "".join("".join(reader.hidden).split()))),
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
        self.base: str | None = None
        self._pictures = 0
        self._link: _OpenLink | None = None

    def walk(self, node: LexborNode | None, cascade: Cascade) -> None:  # noqa: C901
        """Read a tree as a laptop shows it, and ask about other screens for what it hides.

        This loop is the largest cost of HTML, so the usual node needs no call of ours.
        """
        look, declarations = cascade.outermost_look, cascade.on_laptop
        show, note = self.texts.append, self.elements.append
        # For each open element: the element, the look around it, its tag and the gap after it.
        outer: list[tuple[LexborNode, Look, str, str]] = []
        while True:
            if node is None:
                if not outer:
                    return
                node, look, tag, gap = outer.pop()
                show(gap)
                if tag in _LINKS:
                    self._close_link()
            elif (text := node.text_content) is not None:
                if look.is_legible or (text.isspace() and not look.is_gone):
                    show(text)
                else:
                    self._sort_text(text, cascade.best_look(outer[-1][0], look))
            elif (tag := node.tag or "") not in _SKIPPED:
                inner, gap = look, _GAPS.get(tag, "")
                if node.mem_id in declarations or tag in BROWSER_STYLES:
                    inner = inherit(look, tag, declarations.get(node.mem_id, NOTHING))
                    if inner.is_inline and tag in BLOCKS:
                        gap = ""
                if inner.is_legible and tag not in _SPECIAL:
                    note(node)
                else:
                    is_unseen = inner.is_gone or inner.is_invisible
                    if not self._open(
                        node, tag, cascade.best_look(node, inner) if is_unseen else inner
                    ):
                        gap = ""
                show(gap)
                outer.append((node, look, tag, gap))
                node, look = node.first_child, inner
                continue
            node = node.next

    def _sort_text(self, text: str, look: Look) -> None:
        if look.is_legible or (text.isspace() and not look.is_gone):
            self.texts.append(text)
        else:
            self.hidden.append(text)  # leaves no gap, so the word around it is whole again

    def _open(self, element: LexborNode, tag: str, look: Look) -> bool:
        """Note what an element shows or refers to, and tell whether it takes up room."""
        if tag == "template" and element.first_child is None:
            self.hidden += [content.text() for content in element.template_fragments()]
        elif tag == "base" and self.base is None:
            self.base = element.attrs.get("href")
        if look.is_gone or look.is_invisible:
            return not look.is_gone
        if tag == "img":
            attributes = element.attrs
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
        text = "".join(self.texts[link.texts :]).strip(" \t\n")
        if not text and link.pictures == self._pictures:
            del self.elements[link.elements]
        elif address := link.element.attrs.get("href"):
            self.links.append(address.strip())
            self.link_texts.append(text.strip())


def _resolve(addresses: list[str], base: str | None, budget: Budget) -> Iterator[str]:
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
