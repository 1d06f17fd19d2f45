"""Read an HTML part as a mail reader shows it."""

import re
from collections.abc import Iterator
from itertools import compress, count, islice, repeat
from typing import NamedTuple

from spamfilter.mail.markup import hidden, screening, tags
from spamfilter.mail.markup.budget import Budget

MAX_LAYOUT_TAGS = 40
"""Kept as a sample of how the page is built."""
MAX_LAYOUT_CHARACTERS = 3_000
_MAX_TAGS_BEFORE_LINK_TEXT = 20

_HREF, _SRC, _WIDTH, _HEIGHT = map(tags.attribute_named, ("href", "src", "width", "height"))
# Not alt, title, class or any made-up name: those can hold prose that nobody sees.
_LAYOUT = re.compile(
    r"""<[a-z][a-z0-9:]{0,12}|(?<= )(?:align|valign|bgcolor|border|cellpadding|cellspacing|color"""
    r"""|colspan|face|height|width|size|style|target|type|href|src)"""
    r"""=(?:"[^"<]{0,200}|'[^'<]{0,200}|[^\s<]{0,20})""",
    re.IGNORECASE | re.ASCII,
)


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
    document = tags.cut(source, budget)
    hidden_characters = hidden.remove(document, budget) if screening.may_hide(document) else 0
    images = list(_images(document))
    pieces = [""] * (2 * len(document.texts) - 1)
    pieces[::2] = document.texts
    pieces[1::2] = map(tags.SEPARATORS.get, document.names, repeat(""))
    text = tags.unescape_text("".join(pieces) + document.overflow)
    return Page(text, list(_links(document)), images, _layout(document), hidden_characters)


def _each(tag: str, document: tags.Document) -> list[tuple[int, str]]:
    places = compress(count(), map(tag.__eq__, document.names))
    return [(index, document.attributes[index] or "") for index in places]


def _images(document: tags.Document) -> Iterator[str]:
    """Yield the addresses of images, and blank the tags of those too small to see."""
    for index, attributes in _each("img", document):
        if _is_one_pixel(_WIDTH.match(attributes)) and _is_one_pixel(_HEIGHT.match(attributes)):
            document.names[index] = ""
        elif source := _SRC.match(attributes):
            yield tags.unquote(source[1])


def _is_one_pixel(side: re.Match[str] | None) -> bool:
    return side is not None and side[1].strip("\"'") in ("0", "1", "0px", "1px")


def _links(document: tags.Document) -> Iterator[str]:
    """Yield the addresses of links, and blank the tags of those with nothing to click."""
    for index, attributes in _each("a", document):
        if not _has_content(document, index + 1):
            document.names[index] = ""
        elif address := _HREF.match(attributes):
            yield tags.unquote(address[1])


def _has_content(document: tags.Document, start: int) -> bool:
    for index in range(start, start + _MAX_TAGS_BEFORE_LINK_TEXT):
        following = document.names[index] if index < len(document.names) else "/a"
        if following == "img" or document.texts[index].strip():
            return True
        if following in ("a", "/a"):
            return False
    return True


def _layout(document: tags.Document) -> str:
    pairs = zip(document.names, document.attributes, strict=True)
    opening = (f"<{name}{attributes}" for name, attributes in pairs if name[:1] not in "/")
    source = "".join(islice(opening, MAX_LAYOUT_TAGS))
    return " ".join(_LAYOUT.findall(source, 0, MAX_LAYOUT_CHARACTERS))
