"""Parse HTML with lexbor, in pieces on which it cannot take long. Most documents are one piece.

lexbor takes quadratic time on deep nesting, and on the attributes of one element. It can also take
gigabytes: it copies each unclosed formatting element, such as `<b>`, into every later paragraph,
and it copies a text each time that the text grows.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from spamfilter.mail.markup.budget import MAX_MARKUP_ITEMS, Budget

MAX_PIECE_TAGS = 5_000
"""The most tags in a piece, which bounds its depth. Tags in comments may double the number."""
MAX_TAGS_TIMES_CHARACTERS = 500_000_000
"""The most tags times characters in a piece, as a text may be copied after each tag."""
MAX_ATTRIBUTES = 256
MAX_ROOT_TAGS = 30
"""The most `html` and `body` tags, as the attributes of them all go to one element."""
_MAX_UNCHECKED_CHARACTERS = 32_000
"""A message's first HTML of this length is not checked: its attributes take 0.3 s at worst."""

NEVER_TEXT = ("style", "script", "title", "iframe", "noembed", "noframes")
_RENAMED = "x-"
"""This prefix turns a formatting tag into a plain inline element, which is never copied."""
_FORMATTING_TAGS = (
    "a", "b", "font", "i", "u", "strong", "em", "big", "code", "nobr", "s", "small", "strike", "tt",
)  # fmt: skip
RENAMED_TAGS = {tag: _RENAMED + tag for tag in _FORMATTING_TAGS}
_REOPENED = "<table><td>" * 10
"""Opens every piece but the first, as the words of cells outside a table would run together."""
_REOPENED_ELEMENTS = 3 + 4 * 10  # html, head and body; then table, tbody, tr and td

_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
_VALUE = r"""=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s<>]*+)"""
# `_MARKUP` is near enough to HTML's syntax to cut between tags, or to strip them.
_RAW_TEXT = "|".join(rf"{name}[\s/>].*?(?=</{name}|\Z)" for name in NEVER_TEXT)
_COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))"
_MARKUP = rf"<(?:{_RAW_TEXT}|{_COMMENT}|/?[a-z](?>[^>=]++|{_VALUE})*+>?|[!?/][^>]*+>?)"
_TAGS = rf"(?=.)(?>[^<]*+(?>{_MARKUP}|<|\Z)){{1,%d}}+"
_CROWDED_TAG = rf"<[a-z](?>[\s/]*+(?:<|[^\s/<>=]++\s*+(?:{_VALUE})?|=)){{{MAX_ATTRIBUTES}}}"
_FORMATTING = rf"(?:{'|'.join(_FORMATTING_TAGS)})(?=[\s/>])"
_FORMATTING_TAG = (
    rf"""<(?!/){_FORMATTING}[^<>=]*+(?>=\s*+(?:"[^"<]*+"?|'[^'<]*+'?|[^\s<>]*+)[^<>=]*+)*+>?"""
)


class Piece(NamedTuple):
    """A document, or a stretch of a long one, as a tree."""

    tree: LexborHTMLParser
    sheets: list[tuple[str, str]]
    """The text and the `media` attribute of each `style` element."""
    tags: int
    markup_characters: int
    """The length of the source, less the style sheets."""
    added_elements: list[LexborNode]
    """What was put around a piece that is not the first. No style is meant for these."""


def pieces(source: str, budget: Budget) -> Iterator[Piece | str]:
    """Yield the tree of each piece or, past a limit, its text."""
    most = min(MAX_PIECE_TAGS, MAX_TAGS_TIMES_CHARACTERS // (len(source) + 1))
    tags = source.count("<")
    is_short = tags <= most
    for number, piece in enumerate([source] if is_short else _cut(source, most)):
        tags = tags if is_short else piece.count("<")
        is_small = len(source) <= _MAX_UNCHECKED_CHARACTERS and budget.items == MAX_MARKUP_ITEMS
        if budget.spend(tags) and ((is_small and is_short) or _is_harmless(piece, tags)):
            yield _as_piece(_limit_copies(piece, tags, budget), tags, is_first=not number)
        else:
            budget.is_exceeded = True
            text = re.sub(_MARKUP, "", piece.replace("><", "> <"), flags=_FLAGS)
            yield _parse(text.replace("<", "&lt;")).text()


def _as_piece(source: str, tags: int, *, is_first: bool) -> Piece:
    tree = _parse(source if is_first else _REOPENED + source)
    sheets = [
        (element.text(deep=False), element.attrs.sget("media"))
        for element in tree.tags("style")
        if element.attrs.sget("type").lower() in ("", "text/css")
    ]
    characters = max(len(source) - sum(len(css) for css, _ in sheets), 0)
    return Piece(
        tree, sheets, tags, characters, [] if is_first else tree.css("*")[:_REOPENED_ELEMENTS]
    )


def _cut(source: str, tags: int) -> Iterator[str]:
    return (found[0] for found in re.finditer(_TAGS % tags, source, _FLAGS))


def _parse(source: str) -> LexborHTMLParser:
    return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)


def _is_harmless(piece: str, tags: int) -> bool:
    """Tell whether a piece is within the limits on tags and attributes."""
    return (
        tags <= min(2 * MAX_PIECE_TAGS, MAX_TAGS_TIMES_CHARACTERS // (len(piece) + 1))
        and len(re.findall("<(?:html|body)", piece, _FLAGS)) <= MAX_ROOT_TAGS
        and not re.search(_CROWDED_TAG, piece, _FLAGS)
    )


def _limit_copies(piece: str, tags: int, budget: Budget) -> str:
    """Rename the formatting tags, if their copies could exceed the budget."""
    copies = len(piece) * tags
    if copies > budget.copies // 2:
        copies = _most_left_open(piece) * tags
    if copies <= budget.copies:
        budget.copies -= copies
        return piece
    piece = re.sub(f"<(?={_FORMATTING})", f"<{_RENAMED}", piece, flags=_FLAGS)
    return re.sub(f"</(?={_FORMATTING})", f"</{_RENAMED}", piece, flags=_FLAGS)


def _most_left_open(piece: str) -> int:
    """Return the most characters of formatting tags that could be open at once.

    The parser reopens one link, and each distinct tag of other kinds (HTML Standard, 13.2.4.3).
    """
    link = others = 0
    for tag in set(re.findall(_FORMATTING_TAG, piece, _FLAGS)):
        size = len(tag) if tag[-1] == ">" else len(piece)  # cut short by a "<" inside it
        if tag[1] in "aA":
            link = max(link, size)
        else:
            others += size
    return link + others
