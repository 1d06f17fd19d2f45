"""Read an HTML part as a mail reader shows it."""

from itertools import groupby, islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamfilter.mail.invisible import IGNORABLE
from spamfilter.mail.markup import parsing
from spamfilter.mail.markup.boxes import BLOCKS
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.css import Sheet
from spamfilter.mail.markup.styles import (
    AT_FIRST,
    IN_DOUBT,
    PLAIN,
    UNSTYLED,
    Attributes,
    Look,
    Style,
    Styles,
    inherit,
    written,
)

MAX_LAYOUT_TAGS = 40
"""Kept as a sample of how the page is built."""
_MAX_LAYOUT_TAG_CHARACTERS, _MAX_LAYOUT_VALUE_CHARACTERS = 13, 200
_OPENING_CHARACTERS = 3_000

_SKIPPED = frozenset({*parsing.NEVER_TEXT, "-comment", ""})
_SPECIAL = _SKIPPED | {"a", "img", "template", *parsing.ORIGINAL_TAGS}
_GAPPED = BLOCKS | {"br", "img", "option"}
"""Any other element may sit inside a word without splitting it."""
_ONE_PIXEL = ("0", "1", "0px", "1px")
_IMPLIED = ("html", "head", "body", "tbody")
# Not alt, title, class or any made-up name: those can hold prose that nobody sees.
_LAYOUT = frozenset({
    "align", "valign", "bgcolor", "border", "cellpadding", "cellspacing", "color", "colspan",
    "face", "height", "width", "size", "style", "target", "type", "href", "src",
})  # fmt: skip


class Page(NamedTuple):
    """What an HTML part shows and refers to."""

    text: str
    links: list[str]
    images: list[str]
    layout: str
    """The first start tags that are shown, with the attributes that shape them."""
    hidden_characters: int


def render(source: str, budget: Budget) -> Page:
    """Read a document. Past the budget, all text counts as visible."""
    reader = _Reader(budget)
    for number, piece in enumerate(parsing.pieces(source, budget)):
        if isinstance(piece, str):
            reader.texts.append(piece)
        else:
            reader.read(piece, is_first=not number)
    links = reader.links
    runs = [link for link, _ in groupby(links)]
    if len(runs) < len(links) and len(links) > source.count("<a") + source.count("<A"):
        links = runs  # one was left open, and so copied
    hidden = IGNORABLE.sub("", "".join("".join(reader.hidden).split()))
    layout = _layout(reader.elements, source[:_OPENING_CHARACTERS].lower())
    return Page("".join(reader.texts), links, reader.images, layout, len(hidden))


class _Reader:
    """Sorts what the trees of one document hold into the shown and the hidden."""

    def __init__(self, budget: Budget) -> None:
        self.texts: list[str] = []
        self.hidden: list[str] = []
        self.links: list[str] = []
        self.images: list[str] = []
        self.elements: list[tuple[str, Attributes]] = []
        self._sheet = Sheet(budget)
        self._empty_link: int | None = None
        """The place in `elements` of the open link, until it shows something to click."""

    def read(self, tree: LexborHTMLParser, *, is_first: bool) -> None:
        for element in tree.tags("style"):
            self._sheet.add(element.text(deep=False), element.attrs.sget("media", "all"))
        look = AT_FIRST
        if not is_first:
            # It may lie inside anything, and the elements around it are not the author's.
            look = IN_DOUBT
            for selector in ("", "table", "tr", "td", *_IMPLIED):
                self._sheet.rules.pop(selector, None)
        self._walk(tree.root, look)

    def _walk(self, node: LexborNode | None, look: Look) -> None:
        """This loop is most of the cost of HTML, so the usual node needs no call of ours."""
        styles = Styles(self._sheet)
        styled_tags, lacks_style = styles.tags, styles.names.isdisjoint
        show, note = self.texts.append, self.elements.append
        # For each open element: what follows it, the look around it, its tag and the gap after it.
        outer: list[tuple[LexborNode | None, Look, str, str]] = []
        while node is not None or outer:
            if node is None:
                node, look, tag, gap = outer.pop()
                show(gap)
                if tag == "a":
                    self._close_link()
            elif (text := node.text_content) is not None:
                if look.is_legible and self._empty_link is None:
                    show(text)
                else:
                    self._sort_text(text, look)
                node = node.next
            else:
                tag, attributes, inner, style = node.tag or "", node.attributes, look, PLAIN
                if is_special := tag in _SPECIAL:
                    if tag in _SKIPPED:
                        node = node.next
                        continue
                    tag = parsing.ORIGINAL_TAGS.get(tag, tag)
                if tag in styled_tags or not lacks_style(attributes) or styles.styles_all:
                    style = styles[tag, written(UNSTYLED | attributes)]
                    inner = inherit(look, style)
                if is_special or style.is_inline or not inner.is_legible:
                    gap = self._open(node, tag, attributes, style, inner)
                else:
                    gap = " " if tag in _GAPPED else ""
                    note((tag, attributes))
                show(gap)
                outer.append((node.next, look, tag, gap))
                node, look = node.first_child, inner

    def _sort_text(self, text: str, look: Look) -> None:
        if look.is_legible:
            self.texts.append(text)
            if self._empty_link is not None and text.strip(" \t\n"):
                self._keep_link(self._empty_link)
        elif text.isspace() and not look.is_gone:
            self.texts.append(text)
        else:
            self.hidden.append(text)  # leaves no gap, so the word around it is whole again

    def _open(
        self, node: LexborNode, tag: str, attributes: Attributes, style: Style, look: Look
    ) -> str:
        """Note an element if it is seen, and return the gap on each side of it."""
        if tag == "template" and node.first_child is None:
            self.hidden += [content.text() for content in node.template_fragments()]
        if look.is_gone or (style.is_inline and tag in BLOCKS):
            return ""
        if tag == "img" and not look.is_veiled:
            if attributes.get("width") in _ONE_PIXEL and attributes.get("height") in _ONE_PIXEL:
                return ""
            if address := attributes.get("src"):
                self.images.append(address.strip())
            if self._empty_link is not None:
                self._keep_link(self._empty_link)
            self.elements.append((tag, attributes))
        elif tag == "a" and not look.is_veiled:
            self._empty_link = len(self.elements)
            self.elements.append((tag, attributes))
        elif look.is_legible:
            self.elements.append((tag, attributes))
        return " " if tag in _GAPPED else ""

    def _close_link(self) -> None:
        if self._empty_link is not None:
            del self.elements[self._empty_link]
            self._empty_link = None

    def _keep_link(self, place: int) -> None:
        if address := self.elements[place][1].get("href"):
            self.links.append(address.strip())
        self._empty_link = None


def _layout(elements: list[tuple[str, Attributes]], opening: str) -> str:
    implied = [tag for tag in _IMPLIED if f"<{tag}" not in opening]
    shown = (element for element in elements if element[0] not in implied)
    words = []
    for tag, attributes in islice(shown, MAX_LAYOUT_TAGS):
        words.append("<" + tag.partition("-")[0][:_MAX_LAYOUT_TAG_CHARACTERS])
        for name, value in attributes.items():
            if name in _LAYOUT and value:
                words.append(f'{name}="{value[:_MAX_LAYOUT_VALUE_CHARACTERS]}')
    return " ".join(words)
