"""Cut a passage out of a message, so that it can be scored as if nothing else had been written."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import replace
from itertools import accumulate

from spamfilter.features.evidence import body_of
from spamfilter.features.text import words_only
from spamfilter.features.tokenizer import Features, features_of, words_of
from spamfilter.mail.invisible import QUOTATION_MARK, RULE_MARK
from spamfilter.mail.message import Message

MAX_SEARCHED_CHARACTERS = 200_000
"""Of a text, for the line at which another author's words begin."""

# Quoted lines, with the line that introduces them.
_QUOTED_LINES = r"(?m)^(?:[^\n>]{0,200}:[ \t\r]*\n{1,2})?[ \t]*+>[^\n]*+\n?"
# The next three match at the start of a line.
# In any language: a short field or an attribution that names an address.
_FORWARDING = (
    r"[ \t]*+(?:[^\w\n]{0,3}+\w{1,12}+ ?[:\uff1a][^\n@]{0,100}+@|[^\n@]{0,150}+@[^\n@]{1,100}:\s*$"
    r"|[- ]{0,80}+(?<=[- ]{2})(?i:forwarded|original message)|(?i:begin forwarded))"
)
_ADVERTISEMENT = r"[^\w\n]{0,9}+(?i:sponsor|advert)"
_RULE = rf"[ \t]*+(?:[-_=*~#+\u2014\u2500] ?){{2}}|{RULE_MARK}"


def own_words(text: str) -> str:
    """Return a text without what it quotes, and up to where it forwards another message."""
    if len(text) > MAX_SEARCHED_CHARACTERS:
        return _before(_FORWARDING, text)
    before, _, rest = text.partition(QUOTATION_MARK)
    unquoted = before + rest[rest.rfind(QUOTATION_MARK) :] if rest else text
    return _before(_FORWARDING, re.sub(_QUOTED_LINES, "", unquoted) if ">" in text else unquoted)


def above_advertisement(text: str) -> str:
    """Return a text up to the first line that announces an advertisement."""
    return _before(_ADVERTISEMENT, text)


def above_footer(text: str) -> str:
    """Return a text up to its first rule, below which signatures and advertisements stand."""
    return _before(_RULE, text)


def _before(line: str, text: str) -> str:
    # `re` finds a leading newline several times as fast as it finds `^`.
    found = re.search(rf"(?m)\n(?:{line})", "\n" + text[:MAX_SEARCHED_CHARACTERS])
    return text[: found.start()] if found else text


class Excerpt:
    """A message with one text in the place of all that it says."""

    def __init__(self, message: Message, text: str) -> None:
        self._message, self._body = message, body_of(text)
        self.words = words_of(self._body)
        """As `Reading.body` gives them."""

    def features_of(self, words: slice) -> Features:
        """Return the features of the message if it said only these of its `words`."""
        tokens = self._body.split()
        # A token such as "e-mail" holds several words. The body's label comes before them all.
        counts = (len(line.split()) for line in words_only("\n".join(tokens)).split(b"\n"))
        ends = list(accumulate(counts, initial=1))
        start, stop = max(bisect_right(ends, words.start) - 1, 0), bisect_left(ends, words.stop)
        passage = " ".join(tokens[start:stop])
        return features_of([replace(self._message, text=passage, asides=[])])[0]
