"""Put text that is stored backwards under a right-to-left override in reading order."""

import re
from typing import NamedTuple

MAX_CONTROLS = 5_000
"""How many changes of direction are followed in one text."""
MAX_NESTING = 125
"""As in the Unicode Bidirectional Algorithm (UAX #9)."""

_OVERRIDE, _CLOSERS = "\u202e", "\u202c\u2069"
_CONTROL = re.compile("([\u202a-\u202e\u2066-\u2069])")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER = re.compile(r"[^\W\d_]")


class _Stretch(NamedTuple):
    """The text so far after a control of direction that is not yet closed."""

    is_reversed: bool
    pieces: list[str]


def in_reading_order(text: str, found: set[str]) -> str:
    """Reverse each stretch that a right-to-left override reverses on the screen."""
    first, *rest = _CONTROL.split(text, MAX_CONTROLS)
    controls, pieces = rest[::2], rest[1::2]
    stack = [_Stretch(is_reversed=False, pieces=[first])]
    for control, piece, following in zip(controls, pieces, [*controls[1:], "\n"], strict=True):
        if control in _CLOSERS:
            _close(stack, down_to=max(len(stack) - 1, 1))
        elif len(stack) <= MAX_NESTING:
            stack.append(_Stretch(control == _OVERRIDE, []))
        # A line's end closes all, unless a closer follows: in HTML's source it is only a space.
        line, newline, later = (piece, "", "") if following in _CLOSERS else piece.partition("\n")
        # Hebrew and Arabic run from the right anyway, so the override does nothing to them.
        if stack[-1].is_reversed and not _RIGHT_TO_LEFT.search(line):
            line = line[::-1]
            if _LETTER.search(line):
                found.add("reversed")
        stack[-1].pieces.append(line)
        if newline:
            _close(stack, down_to=1)
            stack[0].pieces.append(newline + later)
    _close(stack, down_to=1)
    return "".join(stack[0].pieces)


def _close(stack: list[_Stretch], down_to: int) -> None:
    """End the innermost stretches. Each becomes one piece of the stretch around it."""
    while len(stack) > down_to:
        is_reversed, pieces = stack.pop()
        stack[-1].pieces.append("".join(reversed(pieces) if is_reversed else pieces))
