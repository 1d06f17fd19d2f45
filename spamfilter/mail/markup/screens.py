"""Five sample screens, which stand for all on which mail is read.

A set of them is a number with one bit for each.
"""

Screens = int
Features = dict[str, float | str]
"""What a media query may ask about, by name. Lengths are in pixels."""

_SHARED_FEATURES: Features = {
    "color": 8, "color-index": 0, "monochrome": 0, "grid": 0, "color-gamut": "srgb",
    "update": "fast", "overflow-block": "scroll", "overflow-inline": "scroll", "scripting": "none",
    "display-mode": "browser", "dynamic-range": "standard", "forced-colors": "none",
    "inverted-colors": "none", "transform-3d": 1, "prefers-contrast": "no-preference",
    "prefers-reduced-motion": "no-preference", "prefers-reduced-transparency": "no-preference",
}  # fmt: skip


def _screen(width: int, height: int, scheme: str = "light") -> Features:
    is_handheld = width < height
    return _SHARED_FEATURES | {
        "width": width,
        "height": height,
        "aspect-ratio": width / height,
        "orientation": "portrait" if is_handheld else "landscape",
        "prefers-color-scheme": scheme,
        "hover": "none" if is_handheld else "hover",
        "pointer": "coarse" if is_handheld else "fine",
        **dict.fromkeys(("resolution", "pixel-ratio"), 2 if is_handheld else 1),
    }


FEATURES = {
    1: _screen(1280, 800),
    2: _screen(320, 568),
    4: _screen(390, 844, "dark"),
    8: _screen(700, 1000),
    16: _screen(1920, 1080),
}
EACH, EVERY = tuple(FEATURES), sum(FEATURES)
LAPTOP, UNUSUAL = EACH[0], EACH[-1]
"""Whatever we cannot decide holds on the unusual screen alone, so it can reveal but not hide."""
