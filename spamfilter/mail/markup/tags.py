"""Cut HTML into tags and text, as section 13.2.5 of the HTML Standard does."""

import re
from html import unescape
from typing import NamedTuple

from spamfilter.mail.markup.budget import Budget

BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6",
    "header", "hr", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table",
    "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
})  # fmt: skip
SEPARATORS = {slash + name: " " for name in (*BLOCKS, "br", "img", "option") for slash in ("", "/")}
"""Any other tag may sit inside a word without splitting it."""

_VALUE = r"""(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_ATTRIBUTES = rf"[^>=]*+(?>=\s*+{_VALUE}[^>=]*+)*+"
_UNSHOWN = "script|title|iframe|noembed|noframes"
_MARKUP = re.compile(
    rf"<(?:((?:/[a-zA-Z]|(?!(?i:style|{_UNSHOWN})[\s/>])[a-zA-Z])[^\s/>]*+)({_ATTRIBUTES})>?"
    r"|(?i:style(.*?)(?:</style(?=[\s/>])[^>]*+>?|\Z))"
    + "".join(rf"|(?i:{name}.*?(?:</{name}(?=[\s/>])[^>]*+>?|\Z))" for name in _UNSHOWN.split("|"))
    + r"|!--(?:-?>|.*?(?:--!?>|\Z))|[!?/][^>]*+>?)",
    re.DOTALL | re.ASCII,
)
_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*+")
ATTRIBUTE = re.compile(rf"([^\s/=]++)(?:\s*+=\s*+({_VALUE}))?", re.ASCII)


class Document(NamedTuple):
    """Tag `i` is `names[i]` with `attributes[i]`, and stands between `texts[i]` and the next."""

    texts: list[str]
    names: list[str]
    """In lower case, with the slash of an end tag. Empty for comments and what is not shown."""
    attributes: list[str | None]
    sheets: list[str]
    """Each style element, from the end of its name."""
    overflow: str
    """The text that follows the last tag within the budget, if more tags follow."""


def cut(source: str, budget: Budget) -> Document:
    """Read a document without a Python loop over its tags."""
    pieces = _MARKUP.split(source, max(budget.items, 0) + 1)
    texts, overflow = pieces[::4], ""
    if not budget.spend(len(texts) - 1):
        overflow, texts[-1] = _MARKUP.sub("", texts[-1].replace("><", "> <")), ""
    names = " ".join([name or "" for name in pieces[1::4]]).lower().split(" ")
    return Document(
        texts, names[: len(texts) - 1], pieces[2::4], list(filter(None, pieces[3::4])), overflow
    )


def attribute_named(name: str) -> re.Pattern[str]:
    """Compile a pattern that matches a tag's attributes up to this one. Its group is the value."""
    other = rf"(?!(?i:{name})[\s=])[^\s/=]++(?:\s*+=\s*+{_VALUE})?"
    return re.compile(rf"(?>[\s/]*+{other})*+[\s/]*+(?i:{name})\s*+=\s*+({_VALUE})", re.ASCII)


def unquote(value: str) -> str:
    """Return what an attribute's value says."""
    return unescape_text(value.strip("\"'")).strip()


def unescape_text(text: str) -> str:
    """Resolve character references."""
    if "&" not in text:
        return text
    text = text.replace("&nbsp;", "\xa0")
    if "&#" in text:
        text = _LONG_NUMBER.sub(r"&#\1", text)  # Python refuses to convert thousands of digits
    return unescape(text)
