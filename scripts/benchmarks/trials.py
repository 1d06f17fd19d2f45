"""Hard ways to be taught and tested, drawn from a corpus with fixed seeds."""

import email
import random
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from spamfilter import Label
from spamfilter.mail.message import parse

Messages = list[tuple[Label, bytes]]

DRAWS = 5
"""A small sample is drawn this often, as one draw is mostly luck."""
TESTED_PER_DRAW = 1_000
WRONG_LABEL_SHARE = 0.02
PADDING_WORDS = 300

OTHER = {Label.HAM: Label.SPAM, Label.SPAM: Label.HAM}
_WORD = re.compile(r"\b[A-Za-z]{3,12}\b")


class Trial(NamedTuple):
    """Mail to learn at once, and other mail to classify."""

    name: str
    taught: Messages
    tested: Messages


def trials(messages: Messages) -> Iterator[Trial]:
    """Yield every trial. Each teaches from one half of the corpus and tests on the other."""
    chance = random.Random(0)
    shuffled = chance.sample(messages, len(messages))
    taught, tested = shuffled[::2], shuffled[1::2]
    ham, spam = ([message for message in taught if message[0] is label] for label in Label)
    for hams, spams in ((10, 10), (50, 50), (1_000, 10), (7, 700)):
        for _ in range(DRAWS):
            sample = chance.sample(ham, hams) + chance.sample(spam, spams)
            name = f"{hams:,} ham, {spams} spam"
            yield Trial(name, sample, chance.sample(tested, TESTED_PER_DRAW))
    yield Trial("Half the corpus", taught, tested)

    wrong = round(WRONG_LABEL_SHARE * len(taught))
    mislabelled = [(OTHER[label], raw) for label, raw in taught[:wrong]]
    yield Trial("2% of labels wrong", mislabelled + taught[wrong:], tested)

    words = _WORD.findall(" ".join(parse(raw).text for _, raw in ham))
    vocabulary = sorted(set(words) - set(_WORD.findall(" ".join(parse(r).text for _, r in spam))))
    only_in_ham = list(filter(set(vocabulary).__contains__, words))

    def passage() -> list[str]:
        return words[(start := chance.randrange(len(words))) : start + PADDING_WORDS]

    paddings: dict[str, Callable[[], list[str]]] = {
        "random ham words": lambda: chance.choices(words, k=PADDING_WORDS),
        "words seen only in ham": lambda: chance.choices(only_in_ham, k=PADDING_WORDS),
        "a passage of ham": passage,
    }
    for name, padding in paddings.items():
        padded = [
            (label, _padded(raw, padding()) if label is Label.SPAM else raw)
            for label, raw in tested
        ]
        yield Trial(f"Spam padded with {name}", taught, padded)


def _padded(raw: bytes, words: list[str]) -> bytes:
    """Add visible words to the end of each text part."""
    message = email.message_from_bytes(raw)
    for part in message.walk():
        if part.get_content_maintype() == "text":
            content = part.get_payload(decode=True) + b"\n\n" + " ".join(words).encode() + b"\n"
            del part["Content-Transfer-Encoding"]
            part.set_payload(content.decode("ascii", "surrogateescape"))
    return message.as_bytes(policy=message.policy.clone(max_line_length=None))
