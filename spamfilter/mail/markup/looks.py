"""Work out how an element's text looks, and whether it can be read. In doubt, it can."""

from dataclasses import dataclass
from functools import lru_cache

from spamfilter.mail.markup import boxes, colours
from spamfilter.mail.markup.budget import CACHE_ENTRIES
from spamfilter.mail.markup.colours import Colour
from spamfilter.mail.markup.declarations import UNKNOWN, Declarations
from spamfilter.mail.markup.parsing import RENAMED_TAGS

NORMAL_FONT_PIXELS = 16.0
MIN_LEGIBLE_PIXELS = 3

BROWSER_STYLES = (
    {tag: {"color": UNKNOWN} for tag in ("a", RENAMED_TAGS["a"])}
    | {"mark": {"background-color": UNKNOWN}, "bdo": {"unicode-bidi": "bidi-override"}}
    | {tag: {"display": "none"} for tag in ("template", "datalist")}
    # Controls, and tables in quirks mode, inherit neither colour nor font.
    | {
        tag: {"color": UNKNOWN, "font-size": UNKNOWN}
        for tag in ("table", "button", "select", "textarea")
    }
)
"""The tags that change the look even without a style of the author's."""
_FONT_SHARES = {"em": 1, "%": 0.01, "ex": 0.5}
_INHERITED = frozenset({"inherit", "unset", "currentcolor"})


@dataclass(slots=True, eq=False)
class Look:
    """How the text directly inside an element appears. A colour of None is unknown.

    A look is never changed, and equal ones are shared, so caches go by identity.
    """

    is_legible: bool = True
    is_gone: bool = False
    """Nothing inside can be seen, whatever its own style."""
    is_invisible: bool = False
    """The element has `visibility: hidden`, which a child can undo."""
    font_pixels: float = NORMAL_FONT_PIXELS
    colour: Colour | None = colours.BLACK
    background: Colour | None = colours.WHITE
    is_right_to_left: bool = False
    is_reversed: bool = False
    """Even Latin letters run from right to left. Children inherit neither this nor the next."""
    is_inline: bool = False


AT_FIRST, IN_DOUBT = Look(), Look(colour=None, background=None)
_shared_look = lru_cache(CACHE_ENTRIES)(Look)


def concealment(look: Look) -> tuple[bool, bool, bool]:
    """Return a key that sorts looks from the most visible to the least."""
    return look.is_gone, look.is_invisible, not look.is_legible


@lru_cache(CACHE_ENTRIES)
def inherit(parent: Look, tag: str, declared: Declarations) -> Look:
    """Return an element's look, given its parent's."""
    values = BROWSER_STYLES.get(tag, {}) | declared.normal | declared.important
    if not _INHERITED.isdisjoint(values.values()):
        values = {name: value for name, value in values.items() if value not in _INHERITED}
    is_invisible, font_pixels, colour = parent.is_invisible, parent.font_pixels, parent.colour
    is_gone = parent.is_gone or boxes.is_gone(tag, values)
    if "visibility" in values:
        is_invisible = values["visibility"] in ("hidden", "collapse")
    if "font-size" in values:
        font_pixels = _font_pixels(values["font-size"], font_pixels)
    if values.get("text-shadow", "none") != "none" or "background-clip" in values:
        colour = None  # a shadow or a clipped background draws the letters in another colour
    elif "color" in values:
        colour = colours.read(values["color"])
    background = _background(values, parent.background)
    is_legible = not (
        is_gone
        or is_invisible
        or font_pixels < MIN_LEGIBLE_PIXELS
        or colours.blends_in(colour, background)
    )
    is_right_to_left = (
        values["direction"] == "rtl" if "direction" in values else parent.is_right_to_left
    )
    is_reversed = is_right_to_left and values.get("unicode-bidi", "").endswith("override")
    is_inline = values.get("display") == "inline"
    return _shared_look(
        is_legible,
        is_gone,
        is_invisible,
        font_pixels,
        colour,
        background,
        is_right_to_left,
        is_reversed,
        is_inline,
    )


def _font_pixels(value: str, of_parent: float) -> float:
    length = boxes.LENGTH.fullmatch(value)
    if length and length[2] in _FONT_SHARES and float(length[1]) >= 0:
        return of_parent * float(length[1]) * _FONT_SHARES[length[2]]
    pixels = boxes.in_pixels(value)
    return NORMAL_FONT_PIXELS if pixels is None or pixels < 0 else pixels


def _background(values: dict[str, str], of_parent: Colour | None) -> Colour | None:
    if values.get("background-image", "none") != "none":
        return None
    colour = colours.read(values.get("background-color", "none"))
    if colour is None or 0 < colour.alpha < 1:
        return None
    if colour.alpha:
        return colour
    # What is taken out of the flow may lie over a picture.
    return None if values.get("position") in ("absolute", "fixed") else of_parent
