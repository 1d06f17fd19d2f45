"""Turn HTML into the text that it shows and the addresses that it points to. Never fetches."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

MAX_HTML_CHARACTERS = 200_000
"""Twice the size at which Gmail clips a message."""
MAX_TAGS = 10_000
"""Deep nesting costs the parser quadratic time."""

# These break a line or a cell. Any other tag may sit inside a word without splitting it.
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:p|br|div|t[dhr]|table|li|[uod]l|d[dt]|h[1-6r]|blockquote|center|pre|option|img"
    r"|section|article|header|footer)[\s/>])",
    re.IGNORECASE | re.ASCII,
)
# The parser copies each of these that is left open into every later paragraph, which can take
# gigabytes. Under other names they are plain inline elements.
_FORMATTING_TAG = re.compile(
    r"</?(?=(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)[\s/>])",
    re.IGNORECASE | re.ASCII,
)
_NOT_SHOWN = ["script", "style", "title"]


class Page(NamedTuple):
    """What an HTML part shows and refers to."""

    text: str
    links: list[str]
    images: list[str]


def render(source: str) -> Page:
    """Read an HTML document as a mail reader would."""
    source = source[:MAX_HTML_CHARACTERS]
    if source.count("<") > MAX_TAGS:
        source = "<".join(source.split("<")[:MAX_TAGS])
    source = _FORMATTING_TAG.sub(lambda opening: opening[0] + "x-", source)
    document = LexborHTMLParser(_BLOCK_TAG.sub(" <", source))
    document.strip_tags(_NOT_SHOWN)
    return Page(
        text=document.text(),
        links=[node.attrs.get("href") or "" for node in document.tags("x-a")],
        images=[node.attrs.get("src") or "" for node in document.tags("img")],
    )
