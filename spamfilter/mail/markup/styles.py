"""Work out what an element's styles do to the visibility of its text. In doubt, it is visible."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

from spamfilter.mail.markup import boxes, colours, css
from spamfilter.mail.markup.colours import TRANSPARENT, Colour

NORMAL_FONT_PIXELS = 16.0
MIN_LEGIBLE_PIXELS = 3
_MAX_CACHED_CHARACTERS = 1_000

_FONT_SHARES = {"em": 1, "%": 0.01, "ex": 0.5}
_INHERITED = frozenset({"inherit", "unset", "currentcolor"})

Value = str | None
Attributes = dict[str, Value]
Written = tuple[Value, ...]

_PAINTED = {"bgcolor": "background-color", "background": "background-image"}
_FROM_ATTRIBUTES = {
    "font": {"color": "color", "size": "font-size"},
    "body": _PAINTED | {"text": "color"},
    **dict.fromkeys(("table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee"), _PAINTED),
}
_STYLING = ("style", "color", "size", "text", *_PAINTED)
_ABSENT = "\0"  # which the parser lets into no value
UNSTYLED: Attributes = {"hidden": _ABSENT} | dict.fromkeys(("class", "id", *_STYLING))
written: Callable[[Attributes], Written] = itemgetter(*UNSTYLED)
"""Selects all that can style an element, from its attributes laid over `UNSTYLED`."""
# Links have a colour of their own. Controls, and tables in quirks mode, inherit no font either.
_DEFAULTS = (
    {"a": {"color": css.UNKNOWN}, "mark": {"background-color": css.UNKNOWN}}
    | {name: {"display": "none"} for name in ("template", "datalist")}
    | {
        name: {"color": css.UNKNOWN, "font-size": css.UNKNOWN}
        for name in ("table", "button", "select", "textarea")
    }
)


@dataclass(slots=True, eq=False, repr=False)
class Style:
    """What one element changes. The defaults change nothing.

    Like a look, it never changes and is hashed by identity, which is quick. Equal ones are shared.
    """

    is_gone: bool = False
    """Nothing inside can be seen, whatever its own style."""
    is_veiled: bool | None = None
    """`visibility: hidden`, which a child can undo."""
    font_share: float = 1
    font_pixels: float = 0
    """The font's size is this, plus that share of the parent's."""
    has_colour: bool = False
    colour: Colour | None = None
    background: Colour | None = TRANSPARENT
    is_inline: bool = False


PLAIN = Style()


@dataclass(slots=True, eq=False, repr=False)
class Look:
    """How text appears at some point of a document."""

    is_gone: bool = False
    is_veiled: bool = False
    font_pixels: float = NORMAL_FONT_PIXELS
    colour: Colour | None = colours.BLACK
    background: Colour | None = colours.WHITE
    is_legible: bool = True


AT_FIRST, IN_DOUBT = Look(), Look(colour=None, background=None)
_shared_style, _shared_look = lru_cache(maxsize=4096)(Style), lru_cache(maxsize=4096)(Look)


@lru_cache(maxsize=4096)
def inherit(parent: Look, style: Style) -> Look:
    """Return the look inside an element."""
    is_gone = parent.is_gone or style.is_gone
    is_veiled = parent.is_veiled if style.is_veiled is None else style.is_veiled
    size = parent.font_pixels * style.font_share + style.font_pixels
    colour = style.colour if style.has_colour else parent.colour
    background = parent.background if style.background == TRANSPARENT else style.background
    is_unseen = is_gone or is_veiled or size < MIN_LEGIBLE_PIXELS
    is_legible = not (is_unseen or colours.blends_in(colour, background))
    return _shared_look(is_gone, is_veiled, size, colour, background, is_legible)


class Styles(dict[tuple[str, Written], Style]):
    """What each element changes under one sheet, by its tag and by `written` of its attributes."""

    def __init__(self, sheet: css.Sheet) -> None:
        self._sheet = sheet
        self.names = {*_STYLING, "hidden", *(("class", "id") if sheet.rules else ())}
        self.tags = {*_DEFAULTS, *sheet.rules}
        self.styles_all = "" in sheet.rules
        """Unless so, an element is plain without one of those attributes or tags."""

    def __missing__(self, key: tuple[str, Written]) -> Style:
        tag, (hidden, classes, identifier, *rest) = key
        values, sheet = tuple(rest), self._sheet
        if not sheet.budget.spend(3 + (css.cost(inline) if (inline := values[0]) else 0)):
            return PLAIN
        is_short = len(tag) + sum(map(len, filter(None, values))) <= _MAX_CACHED_CHARACTERS
        own_style = _own_style if is_short else _own_style.__wrapped__
        style, declared = own_style(tag, hidden != _ABSENT, values)
        if sheet.rules and (rules := sheet.matching(tag, classes or "", identifier or "")):
            style = _interpret(tag, css.cascade((*rules, declared)))
        self[key] = style
        return style


@lru_cache(maxsize=4096)
def _own_style(tag: str, is_hidden: bool, values: Written) -> tuple[Style, css.Declarations]:
    attributes = dict(zip(_STYLING, values, strict=True))
    implied = dict(_DEFAULTS.get(tag, ()))
    for attribute, name in _FROM_ATTRIBUTES.get(tag, {}).items():
        if value := (attributes[attribute] or "").strip().lower():
            implied[name] = css.UNKNOWN if attribute == "size" else value
    if is_hidden:
        implied["display"] = "none"
    declared = {name: ((False, css.FROM_ATTRIBUTE, 0), value) for name, value in implied.items()}
    if inline := attributes["style"]:
        declared |= css.declarations(inline, css.INLINE)
    return _interpret(tag, declared), declared


def _interpret(tag: str, declared: css.Declarations) -> Style:
    values = {name: value for name, (_, value) in declared.items() if value not in _INHERITED}
    if not values:
        return PLAIN
    visibility = values.get("visibility")
    # A shadow or a clipped background draws the letters in another colour.
    is_painted = values.get("text-shadow", "none") != "none" or "background-clip" in values
    return _shared_style(
        boxes.is_gone(tag, values),
        visibility in ("hidden", "collapse") if visibility else None,
        *_font_size(values.get("font-size", "1em")),
        has_colour=is_painted or "color" in values,
        colour=None if is_painted else colours.read(values.get("color", "")),
        background=_background(values),
        is_inline=values.get("display") == "inline",
    )


def _font_size(value: str) -> tuple[float, float]:
    length = boxes.LENGTH.fullmatch(value)
    if length and length[2] in _FONT_SHARES and float(length[1]) >= 0:
        return float(length[1]) * _FONT_SHARES[length[2]], 0
    pixels = boxes.in_pixels(value)
    return 0, NORMAL_FONT_PIXELS if pixels is None or pixels < 0 else pixels


def _background(values: dict[str, str]) -> Colour | None:
    if values.get("background-image", "none") != "none":
        return None
    colour = colours.read(values.get("background-color", "none"))
    if colour is None or 0 < colour.alpha < 1:
        return None
    if colour.alpha:
        return colour
    # What is taken out of the flow may lie over a picture.
    return None if values.get("position") in ("absolute", "fixed") else TRANSPARENT
