"""Read CSS colours, and tell whether text in one can be made out on another."""

import re
from colorsys import hls_to_rgb
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

MAX_UNSEEN_DIFFERENCE = 16
"""Colours this close in each channel, of 255, look alike. `#eee` on white is faint but legible."""

_HEX = re.compile(r"#?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_NUMBER = r"(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})(%|deg)?"
_FUNCTION = (
    rf"(?a)(rgb|hsl)a?\(\s*+{_NUMBER}[\s,]++{_NUMBER}[\s,]++{_NUMBER}(?:[\s,/]++{_NUMBER})?\s*+\)"
)


class Colour(NamedTuple):
    """Channels from 0 to 255, and opacity from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1


BLACK, WHITE, TRANSPARENT = Colour(0, 0, 0), Colour(255, 255, 255), Colour(0, 0, 0, 0)
_COMMON = {"black": BLACK, "white": WHITE, "transparent": TRANSPARENT, "none": TRANSPARENT}


@lru_cache(maxsize=1024)
def read(value: str) -> Colour | None:
    """Return the colour that a lower-case value names, if it is one that we know."""
    if value in _COMMON:
        return _COMMON[value]
    if found := _HEX.fullmatch(value):
        digits = found[1] if len(found[1]) > 4 else "".join(digit * 2 for digit in found[1])
        red, green, blue, alpha = bytes.fromhex(digits + "ff")[:4]
        return Colour(red, green, blue, alpha / 255)
    if "(" in value and (found := re.fullmatch(_FUNCTION, value)):
        return _from_function(found)
    if value.isalpha():
        from webcolors import name_to_rgb  # noqa: PLC0415 - most mail names no other colour

        with suppress(ValueError):
            return Colour(*name_to_rgb(value))
    return None


def _from_function(found: re.Match[str]) -> Colour:
    def share(group: int, whole: int) -> float:
        return min(float(found[group]) / (100 if found[group + 1] == "%" else whole), 1)

    if found[1] == "rgb":
        red, green, blue = share(2, 255), share(4, 255), share(6, 255)
    else:
        red, green, blue = hls_to_rgb(float(found[2]) / 360 % 1, share(6, 100), share(4, 100))
    return Colour(255 * red, 255 * green, 255 * blue, share(8, 1) if found[8] else 1)


def blends_in(text: Colour | None, background: Colour | None) -> bool:
    """Tell whether text is certain to be unreadable. None is a colour that we cannot tell."""
    if text is None:
        return False
    if background is None:
        return text.alpha * 255 <= MAX_UNSEEN_DIFFERENCE
    difference = max(
        abs(text.red - background.red),
        abs(text.green - background.green),
        abs(text.blue - background.blue),
    )
    return difference * text.alpha <= MAX_UNSEEN_DIFFERENCE
