"""Put the names of clues into words for the terminal. JSON keeps them as they are."""

import re

from spamfilter.features.origins import RELATION

_RELATION_WORDS = (
    (r"^list-(.*)", r"\1 (list mail)"),
    (r"^(.*?)\+", r"name \1 and "),
    (r"^id-", "message ID "),
    ("senders-domain", "sender's domain"),
    ("nobodys", "nobody's"),
    ("at-home", "at sender's domain"),
    ("with-links", "at the links' domain"),
    ("links-nowhere", "no links"),
    ("nowhere", "at no domain"),
)


def in_words(name: str) -> str:
    """Spell out a clue that is a relation, such as `relation:links-at-home`."""
    if name.startswith(f"{RELATION}:"):
        name, colon, domain = name.removeprefix(f"{RELATION}:").partition(":")
        for pattern, words in _RELATION_WORDS:
            name = re.sub(pattern, words, name)
        return name.replace("-", " ") + f" mail from {domain}" * bool(colon)
    return name
