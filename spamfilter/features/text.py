"""Normalise text, so that what looks the same hashes the same."""

import re
import unicodedata

from spamfilter.mail.decoding import STRAY_BYTE
from spamfilter.mail.invisible import IGNORABLE, without_plain_ascii

# Latin-1, Arabic, general and CJK punctuation. Combining marks stay: scripts spell with them.
_WIDE_PUNCTUATION = (
    "[\u00a1\u00ab\u00b7\u00bb\u00bf\u060c\u061b\u061f\u2010-\u205e\u3001-\u3003\u3008-\u301f]"
)
_CLOSING_DIVISOR = 4  # the end of a long text gets a quarter of the budget
_STRAY_RUN = re.compile(f"({STRAY_BYTE}+)")
_WORD_BYTES = bytes(
    byte if byte > 0x7F or byte == ord("\n") or chr(byte).isalnum() else ord(" ")
    for byte in range(256)
).lower()


def visible_line(text: str, max_words: int, max_characters: int, *, at_end: bool = False) -> str:
    """Keep the start or end of what a reader sees, with single spaces and plain letters.

    Blank and invisible padding goes first, so that it uses no budget. Accents go too, as spam
    sprinkles them on words.
    """
    cut = _closing if at_end else _opening
    line = cut(text, max_words, max_characters)
    if not (rare := without_plain_ascii(line)):
        return line
    if IGNORABLE.search(rare):
        line = cut(IGNORABLE.sub("", text), max_words, max_characters)
    plain = unicodedata.normalize("NFKD", line)
    if IGNORABLE.search(without_plain_ascii(plain)):
        plain = IGNORABLE.sub("", plain)
    return unicodedata.normalize("NFC", plain)[:max_characters]


def visible_ends(text: str, max_words: int, max_characters: int) -> str:
    """Return `visible_line` of a text that fits the budget, or else of its start and its end."""
    line = visible_line(text, max_words + 1, max_characters + 1)
    if len(line) <= max_characters and line.count(" ") < max_words:
        return line
    words, characters = max_words // _CLOSING_DIVISOR, max_characters // _CLOSING_DIVISOR
    opening = _opening(line, max_words - words, max_characters - characters)
    return f"{opening} {visible_line(text, words, characters, at_end=True)}"


def _opening(text: str, max_words: int, max_characters: int) -> str:
    return " ".join(text.split(None, max_words)[:max_words])[:max_characters]


def _closing(text: str, max_words: int, max_characters: int) -> str:
    return " ".join(text.rsplit(None, max_words)[-max_words:])[-max_characters:]


def words_only(text: str) -> bytes:
    """Fold case and blank out punctuation. Lines stay lines."""
    if not text.isascii():
        # Most such texts hold a few curly quotes, so each step first looks at what is not ASCII.
        rare = without_plain_ascii(text)
        for mark in set(re.findall(_WIDE_PUNCTUATION, rare)):
            text = text.replace(mark, " ")
        # Stray bytes may have been spaces or quotation marks, so they are words of their own.
        if _STRAY_RUN.search(rare):
            text = " ".join(_STRAY_RUN.split(text))
        if rare.casefold() != rare:
            text = text.casefold()
    return text.encode().translate(_WORD_BYTES)
