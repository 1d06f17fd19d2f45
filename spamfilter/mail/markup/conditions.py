"""Tell on which of the sample screens a media query or an `@supports` condition holds.

A condition's `and`, `or` and `not` are operations on the bits of `Screens`.
"""

import operator
import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from spamfilter.mail.markup import boxes, declarations
from spamfilter.mail.markup.budget import cached
from spamfilter.mail.markup.screens import EACH, EVERY, FEATURES, LAPTOP, UNUSUAL, Features, Screens

_PREFIX = re.compile(r"-(?:webkit|moz|o)-+|device-|any-")
_RANGE_END = re.compile(r"(min|max)-([\w-]++)\s*+:")
_COMPARISON = re.compile(r"([<>]=?|[=:])")
_COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq,
    ":": operator.eq,
}  # fmt: skip
_DENSITIES = {"dppx": 1, "x": 1, "dpi": 1 / 96, "dpcm": 1 / 38}
_REAL_PROPERTY = (
    r"--|(?:accent|align|animation|appearance|aspect|backdrop|background|border|bottom|box|clip|color"
    r"|column|contain|container|content|cursor|display|filter|flex|float|font|gap|grid|height|inset"
    r"|justify|left|letter|line|list|margin|mask|max|min|mix|object|opacity|outline|overflow|padding"
    r"|place|pointer|position|right|rotate|scale|scroll|selector|text|top|transform|transition|translate|user"
    r"|vertical|visibility|white|width|word|z)\b"
)
"""Matches the first word of the properties that every current browser has."""
_RESULT = "\0"
"""Precedes the screens of a bracket that has been evaluated. The HTML parser lets no NUL in."""


@cached(max_characters=200)
def of_media(queries: str) -> Screens:
    """Return the screens that match a list of media queries (Media Queries Level 4)."""
    return _evaluate(queries, _media_feature) if queries.strip() else EVERY


def of_supports(condition: str) -> Screens:
    """Return the screens whose browsers meet the condition of an `@supports` rule."""
    return _evaluate(condition.replace("selector(", "(selector:"), _supported)


def _evaluate(condition: str, test: Callable[[str], Screens]) -> Screens:
    """Replace each bracket by its result, from the innermost outwards."""
    brackets: list[list[str]] = [[]]
    is_function = [False]
    for before, bracket in re.findall(r"([^()]*+)([()]|\Z)", condition.lower()):
        is_call = bracket == "(" and before[-1:].isalnum() and not before.endswith(("and", "not"))
        brackets[-1].append(before.removesuffix("calc"))
        if bracket == "(":
            brackets.append([])
            is_function.append(is_call or is_function[-1])
        elif bracket and len(brackets) > 1:
            inside = "".join(brackets.pop())
            if is_function.pop():
                brackets[-1].append(inside[: declarations.MAX_VALUE_CHARACTERS])
            else:
                result = _combine(inside) if _RESULT in inside else test(inside.strip())
                brackets[-1].append(f" {_RESULT}{result} ")
    return _any(map(_combine, "".join(brackets[0]).split(",")))


def _combine(query: str) -> Screens:
    """Evaluate media types and the results of brackets, joined by `and`, `or` and `not`."""
    words = query.split()
    terms = [
        int(word[1:]) if word[0] == _RESULT else EVERY * (word in ("all", "screen"))
        for word in words
        if word not in ("only", "not", "and", "or")
    ]
    if not terms:
        return 0
    result = _any(terms) if "or" in words else EVERY & ~_any(~term for term in terms)
    return EVERY & ~result if words[0] == "not" else result


def _any(terms: Iterable[Screens]) -> Screens:
    result = 0
    for term in terms:
        result |= term
    return result


def _supported(declaration: str) -> Screens:
    name, _, value = map(str.strip, declaration.partition(":"))
    if re.match(_REAL_PROPERTY, name):
        return EVERY * declarations.is_valid(name, value)
    return UNUSUAL * name.startswith("-")  # one browser's own property


def _media_feature(test: str) -> Screens:
    test = _PREFIX.sub("", test)
    if end := _RANGE_END.match(test):
        test = end[2] + (">=" if end[1] == "min" else "<=") + test[end.end() :]
    parts = [part.strip() for part in _COMPARISON.split(test, maxsplit=2)]
    terms, comparisons = parts[::2], parts[1::2]
    if FEATURES[LAPTOP].keys().isdisjoint(terms):
        return 0  # as in a browser that does not know the feature
    return _any(screen & _compare(terms, comparisons, FEATURES[screen]) for screen in EACH)


def _compare(terms: list[str], comparisons: list[str], features: Features) -> Screens:
    name = next(term for term in terms if term in features)
    values = [_value(term) for term in terms]
    values[terms.index(name)] = features[name]
    if not comparisons:
        return EVERY * (values[0] not in (0, "none", "no-preference"))
    result = EVERY
    for comparison, (left, right) in zip(comparisons, pairwise(values), strict=True):
        if isinstance(left, str) and isinstance(right, str):
            result &= EVERY * (left == right)
        elif isinstance(left, str) or isinstance(right, str):
            result &= UNUSUAL  # such as a sum of lengths
        else:
            result &= EVERY * _COMPARE[comparison](left, right)
    return result


def _value(text: str) -> float | str:
    """Return a length in pixels, a ratio or a density. Anything else stays a word."""
    dividend, _, divisor = map(str.strip, text.partition("/"))
    number = boxes.LENGTH.fullmatch(dividend)
    if number and number[2] in _DENSITIES:
        return float(number[1]) * _DENSITIES[number[2]]
    pixels = boxes.in_pixels(dividend)
    return text if pixels is None else pixels / (boxes.in_pixels(divisor) or 1)
