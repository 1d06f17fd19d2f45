"""Find the characters that a reader overlooks: those without ink, and accents."""

import re

QUOTATION_MARK, RULE_MARK = "\v", "\f"
"""White space that stands, in the text of HTML, for each end of a quotation and for a rule."""

# Unicode's default ignorable code points, the control characters and the blank Braille pattern.
_NO_INK = (
    "\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# Accents, and Arabic's optional vowels and stretching. Thai and Indic marks spell, so they stay.
_ACCENTS = "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
_ARABIC_MARKS = "\u0640\u064b-\u065f\u0670"

IGNORABLE = re.compile(f"[{_NO_INK}{_ACCENTS}{_ARABIC_MARKS}]+")
INK = rf"[^\s{_NO_INK}{_ACCENTS}{_ARABIC_MARKS}]"

# Only in the alphabets that need no such character: Persian, Thai and emoji do.
_LETTER = "[a-zA-Z\u0391-\u03c9\u0410-\u044f]"
_IN_A_WORD = f"[{_NO_INK}\u0332-\u0338](?<={_LETTER}.)[{_NO_INK}]*+{_LETTER}"
_PLAIN_ASCII = bytes(byte for byte in range(128) if not IGNORABLE.match(chr(byte)))


def without_plain_ascii(text: str) -> str:
    """Drop printable ASCII and white space. Searching the rest beats searching the whole text."""
    return text.encode().translate(None, _PLAIN_ASCII).decode()


def is_blank(text: str) -> bool:
    """Tell whether a text shows nothing."""
    return not re.search(INK, text)


def splits_a_word(text: str) -> bool:
    """Tell whether an invisible character, or a stroke, sits between two letters."""
    return bool(
        not text.isascii()
        and IGNORABLE.search(without_plain_ascii(text))
        and re.search(_IN_A_WORD, text)
    )
