"""Tell whether an element is removed, faded, shrunk, clipped or moved off the screen."""

import re

BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6",
    "header", "hr", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table",
    "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
})  # fmt: skip
MAX_UNSEEN_OPACITY = 0.05
OFF_SCREEN_PIXELS = 500
"""An element is off the screen if moved this far left or up, or five times as far right."""

LENGTH = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++))([a-z%]*+)", re.ASCII)
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "em": 16,
           "rem": 16, "vw": 6, "vh": 6}  # fmt: skip
_CAN_REMOVE = frozenset({
    "opacity", "overflow", "position", "margin-left", "margin-top", "text-indent", "transform",
    "clip-path",
})  # fmt: skip
_SHRUNK = r"scale[xy]?\(\s*0(?:\.0\d*)?\s*[,)]"
_CLIPPED = r"rect\((?:\s*[01](?:px)?\b,?){4}\s*\)|inset\((?:50|100)%\)|circle\(0\w*\)"


def in_pixels(value: str | None) -> float | None:
    """Convert a length, unless it depends on what we do not know."""
    length = LENGTH.fullmatch(value) if value else None
    if not length:
        return None
    number = float(length[1])
    return number * _PIXELS[length[2]] if length[2] in _PIXELS else None if number else 0


def is_gone(tag: str, values: dict[str, str]) -> bool:
    """Tell whether these declarations take an element out of sight, with all that it holds."""
    if values.get("display") == "none":
        return True
    if _CAN_REMOVE.isdisjoint(values) or "animation" in values:  # which may fade or slide it in
        return False
    opacity = LENGTH.fullmatch(values.get("opacity", ""))
    if opacity and float(opacity[1]) / (100 if opacity[2] == "%" else 1) <= MAX_UNSEEN_OPACITY:
        return True
    is_placed = values.get("position") in ("absolute", "fixed")
    is_box = is_placed or "float" in values or "block" in values.get("display", "")
    is_box = is_box or (tag in BLOCKS and values.get("display") != "inline")
    return bool(
        _is_off_screen(values, is_box)
        or (is_box and not tag.startswith("t") and _is_collapsed(values))  # cells grow to fit
        or (is_box and "transform" in values and re.search(_SHRUNK, values["transform"]))
        or (is_placed and re.match(_CLIPPED, values.get("clip", "")))
        or ("clip-path" in values and re.match(_CLIPPED, values["clip-path"]))
    )


def _is_collapsed(values: dict[str, str]) -> bool:
    if values.get("overflow") not in ("hidden", "clip"):
        return False
    if any(in_pixels(values.get(name, "0")) != 0 for name in ("padding", "min-height")):
        return False
    sizes = (in_pixels(values.get(name)) for name in ("height", "max-height", "width", "max-width"))
    return any(size is not None and 0 <= size <= 1 for size in sizes)


def _is_off_screen(values: dict[str, str], is_box: bool) -> bool:
    shifts = ["margin-left", "margin-top", "text-indent"] if is_box else ["margin-left"]
    if any((in_pixels(values.get(name)) or 0) <= -OFF_SCREEN_PIXELS for name in shifts):
        return True
    offsets = (in_pixels(values.get(name)) or 0 for name in ("left", "top", "right"))
    return values.get("position") in ("absolute", "fixed", "relative") and not all(
        -OFF_SCREEN_PIXELS < offset < 5 * OFF_SCREEN_PIXELS for offset in offsets
    )
