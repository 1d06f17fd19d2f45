"""Replace look-alike letters inside a word, and leave genuine text in other alphabets alone."""

import re
import unicodedata
from collections import Counter
from functools import cache

from spamfilter.features.disguises.alphabets import FOREIGN, LATIN, RESHAPED

_WORD = re.compile(f"[{LATIN}{FOREIGN}{RESHAPED}](?>[^\\W\\d_]|[{RESHAPED}])*+")
_RESHAPED_LETTER = re.compile(f"[{RESHAPED}]")
_SWITCH = re.compile(f"[{FOREIGN}](?<=\\w)(?:(?<=[{LATIN}].)|(?=[{LATIN}]))")
_RUN = re.compile(f"[{LATIN}]+|[^{LATIN}]+")
_MIN_GENUINE_LETTERS = 4
_LETTER_IN_NAME = re.compile(r"LATIN (?:LETTER SMALL CAPITAL|CAPITAL LETTER) ([A-Z])$")
# Look-alikes in common use that Unicode's list does not lead to a plain Latin letter.
_ALSO_ALIKE = dict(zip("ĸʍꞓғπςχωш", "kmefncxww", strict=True))
_RUSSIAN_AND_GREEK = {
    "CYRILLIC": "абвгдежзийклмнопрстуфхцчшщъыьэюяі",
    "GREEK": "αβγδεζηθικλμνξοπρστυφχψω",
}


def in_plain_letters(text: str, found: set[str]) -> str:
    """Write each word in one alphabet, and small capitals as ordinary letters."""
    if _RESHAPED_LETTER.search(text):
        text = _WORD.sub(lambda word: _without_shapes(word[0], found), text)
    if not _SWITCH.search(text):
        return text
    words = set(_WORD.findall(text))
    mixed = [word for word in words if _SWITCH.search(word)]
    foreign = [word for word in words if not re.search(f"[{LATIN}]", word)]
    is_foreign_text = sum(len(word) >= _MIN_GENUINE_LETTERS for word in foreign) > len(mixed)
    if is_foreign_text:
        # Such languages put an ending or a prefix of their own on a Latin name.
        mixed = [word for word in mixed if len(_RUN.findall(word)) > 2]
    spellings = {word: options for word in mixed if (options := _spellings(word))}
    # A word that fits two alphabets follows those that fit only one.
    votes = Counter(next(iter(options)) for options in spellings.values() if len(options) == 1)
    votes["LATIN"] -= len(foreign) if is_foreign_text else 0
    plain = {word: each[max(each, key=votes.__getitem__)] for word, each in spellings.items()}
    if plain:
        found.add("lookalike")
    if not is_foreign_text and sum(map(str.isascii, plain.values())) > 1:
        # In disguised text, a word such as "a" or "copy" may have no Latin letter left.
        plain |= {word: spelled for word in foreign if (spelled := _in_latin(word))}
    return _WORD.sub(lambda word: plain.get(word[0], word[0]), text) if plain else text


def _without_shapes(word: str, found: set[str]) -> str:
    """Leave a word that is more than reshaped Latin, as in a phonetic transcription."""
    if not _RESHAPED_LETTER.search(word):
        return word
    plain = "".join(_as_latin(letter) or letter for letter in word)
    if not plain.isascii():
        return word
    if len(word) > 1:
        found.add("reshaped")
    return plain


def _spellings(word: str) -> dict[str, str]:
    """Return a mixed word as each alphabet would spell it that has look-alikes for all of it."""
    options = {"LATIN": _in_latin(word)}
    others = [letter.lower() for letter in word if not letter.isascii()]
    for alphabet, letters in _RUSSIAN_AND_GREEK.items():
        # One such letter among Latin ones is a symbol, as in units.
        if len(others) > 1 and all(letter in letters for letter in others):
            spelled = word.translate(_twins_in(alphabet))
            options[alphabet] = "" if re.search(f"[{LATIN}]", spelled) else spelled
    return {alphabet: spelled for alphabet, spelled in options.items() if spelled}


def _in_latin(word: str) -> str:
    """Return a word in the Latin letters that it looks like, or an empty string."""
    letters = list(map(_as_latin, word))
    return "".join(letters) if all(letters) else ""


@cache
def _twins_in(alphabet: str) -> dict[int, str]:
    """Map each Latin letter to the first letter of an alphabet that looks like it."""
    letters = _RUSSIAN_AND_GREEK[alphabet]
    twins = ((_as_latin(letter), letter) for letter in reversed(letters + letters.upper()))
    return {ord(latin): letter for latin, letter in twins if latin}


@cache
def _as_latin(letter: str) -> str:
    """Return the plain Latin letter that this one looks like, or an empty string."""
    if plain := _plain_form(letter):
        return plain
    from confusable_homoglyphs.confusables import confusables_data  # noqa: PLC0415 - slow to load

    # Unicode TS 39 gives a prototype, which may have a mark or be a small capital itself.
    # The library puts right-to-left letters between two left-to-right marks.
    entries = confusables_data.get(letter) or confusables_data.get(f"\u200e{letter}\u200e", ())
    prototypes = (entry["c"][:1] for entry in entries)
    plain = next(filter(None, map(_plain_form, prototypes)), "")
    return "I" if plain == "l" and letter.isupper() else plain  # the two share a prototype


def _plain_form(letter: str) -> str:
    if letter.isascii():
        return letter if letter.isalpha() else ""
    named = _LETTER_IN_NAME.search(unicodedata.name(letter, ""))
    return named[1].lower() if named else _ALSO_ALIKE.get(letter, "")
