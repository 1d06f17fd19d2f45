"""Tell at a glance that a document hides nothing, which spares most mail the work on its styles.

Whatever `styles` or `boxes` learns to recognise needs a sign here.
"""

import re

from spamfilter.mail.markup import colours, styles, tags

_MAX_DISTINCT_VALUES = 30
"""With more, following the tags is quicker than comparing the colours."""

_WORDS = (
    "display", "visibility", "hidden", "opacity", "overflow", "position", "text-indent", "scale",
    "clip", "text-fill", "\\", "/*",
)  # fmt: skip
_COLOUR = r"""\s*+[:=][\s"']*+(\w++\([^)]{0,200}+\)|[#\w]*+)"""
# Each starts with plain letters, which the regular expression engine finds quickly.
_SIGNS = (re.compile(r"margin-\w++\s*+:\s*+-"), re.compile(r"&(?:#|(?!amp;|quot;)\w++;)"))
_INKS = (re.compile(rf"color(?<!bgcolor)(?<!-color){_COLOUR}"), re.compile(rf"text{_COLOUR}"))
_PAPERS = (re.compile(rf"b(?:gcolor|ackground(?:-color)?){_COLOUR}"),)
_FONTS = (re.compile(r'font(?:-size)?\s*+:\s*+([^;"}/]{0,200})'),)
_SIZE = re.compile(r"[+-]?[\d.]++[a-z%]*+")


def may_hide(document: tags.Document) -> bool:
    """Tell whether the document's styles could hide text or join words, however they nest."""
    source = " ".join([*filter(None, set(document.attributes)), *document.sheets]).lower()
    source = source.replace('type="hidden"', "").replace("type=hidden", "")
    if any(word in source for word in _WORDS) or any(sign.search(source) for sign in _SIGNS):
        return True
    if not styles.NEVER_SHOWN.isdisjoint(document.names):
        return True
    inks, papers, fonts = (
        {value for pattern in patterns for value in pattern.findall(source)}
        for patterns in (_INKS, _PAPERS, _FONTS)
    )
    if max(len(inks), len(papers), len(fonts)) > _MAX_DISTINCT_VALUES:
        return True
    if any(map(styles.may_shrink_text, _SIZE.findall(" ".join(fonts)))):
        return True
    page = styles.Look()
    backgrounds = {page.background, *map(colours.read, papers)} - {colours.TRANSPARENT}
    return any(
        colours.blends_in(ink, background)
        for ink in {page.colour, *map(colours.read, inks)}
        for background in backgrounds
    )
