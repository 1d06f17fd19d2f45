"""Take out of a document what its reader cannot see."""

from collections.abc import Iterable

from spamfilter.mail.invisible import IGNORABLE
from spamfilter.mail.markup import css, nesting, tags
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.styles import Look, Style, Styles, inherit

_SEEN_WITHOUT_TEXT = frozenset({"img", "a", "/a"})


def remove(document: tags.Document, budget: Budget) -> int:
    """Blank the hidden texts and tags in place, and count the characters that went."""
    styles = Styles(css.Sheet(document.sheets, budget))
    pairs = list(zip(document.names, document.attributes, strict=True))
    meanings = {
        (name, attributes): (
            nesting.kind_of(name.removeprefix("/")),
            None if name[0] == "/" else styles.of(name, attributes or ""),
        )
        for name, attributes in dict.fromkeys(pairs)
        if name
    }
    page = Look()
    for root in ("html", "body"):
        # Wherever they stand, all tags of this name describe the one element.
        merged = " ".join([attributes or "" for name, attributes in meanings if name == root])
        page = inherit(page, styles.of(root, merged))
    hidden = _follow_tags(document, map(meanings.get, pairs), nesting.open_page(page))
    if len(pairs) > nesting.CACHED_STEPS:
        nesting.step.cache_clear()  # or a server would hold on to every open element
    return len(IGNORABLE.sub("", "".join(tags.unescape_text(hidden).split())))


def _follow_tags(
    document: tags.Document,
    meanings: Iterable[tuple[str, Style | None] | None],
    current: nesting.Element,
) -> str:
    texts, names = document.texts, document.names
    hidden = [] if current.look.is_legible else [_take(texts, 0, current.look)]
    for index, meaning in enumerate(meanings):
        current, own = nesting.step(current, *meaning) if meaning else (current, None)
        if not current.text_look.is_legible:
            hidden.append(_take(texts, index + 1, current.text_look))
        look = own.look if own else current.text_look
        if look.is_gone or (own and own.style.is_inline and own.kind in tags.BLOCKS):
            names[index] = ""
        elif not look.is_legible and (look.is_veiled or names[index] not in _SEEN_WITHOUT_TEXT):
            texts[index] += tags.SEPARATORS.get(names[index], "")
            names[index] = ""
    return " ".join(hidden)


def _take(texts: list[str], index: int, look: Look) -> str:
    """Hidden letters leave no gap, so that the word around them is whole again."""
    text = texts[index]
    if look.is_gone or not text.isspace():
        texts[index] = ""
    return text
