"""Endless streams of labelled mail, each message distinct, derived from a corpus by a seed."""

import base64
import random
import re
from collections.abc import Iterator
from itertools import accumulate, count, cycle, islice
from pathlib import Path

from trials import OTHER, Messages

from spamfilter import Label

Stream = Iterator[tuple[Label, bytes]]

CHANGED_SHARE, NEW_WORD_SHARE = 0.3, 0.05
"""Of a body's words, and of the changed ones. So the vocabulary keeps growing."""
HARD_SHARE, MISLABELLED_SHARE = 0.05, 0.005
"""Of the messages. A hard one takes its changed words from the other class."""

_WORD = re.compile(rb"(?<= )[A-Za-z]{2,14}(?= )")


class Synthetic:
    """Any two messages of one instance differ, also across its streams."""

    def __init__(self, corpus: Messages, seed: int = 0) -> None:
        self._chance = random.Random(seed)
        self._corpus = self._chance.sample(corpus, len(corpus))
        self._words = {
            label: [word for own, raw in corpus if own is label for word in _WORD.findall(raw)]
            for label in Label
        }

    def ordinary(self) -> Stream:
        """Yield the corpus over and over, with other words and a new Message-ID each time."""
        chance = self._chance
        for label, raw in cycle(self._corpus):
            head, _, body = self._with_new_id(raw).partition(b"\n\n")
            words = body.split(b" ")
            donors = self._words[OTHER[label] if chance.random() < HARD_SHARE else label]
            for place in chance.choices(range(len(words)), k=int(CHANGED_SHARE * len(words))):
                if words[place].isalpha():  # leaves MIME and markup whole
                    words[place] = chance.choice(donors)
                    if chance.random() < NEW_WORD_SHARE:
                        words[place] += chance.choice(donors)
            given = OTHER[label] if chance.random() < MISLABELLED_SHARE else label
            yield given, b"%b\n\n%b" % (head, b" ".join(words))

    def copies(self) -> Stream:
        """Yield the corpus over and over, unchanged but for a new Message-ID each time."""
        for label, raw in cycle(self._corpus):
            yield label, self._with_new_id(raw)

    def attachments(self, size_bytes: int) -> Stream:
        """Yield short notes, each with a file of this size in base64."""
        content = base64.encodebytes(self._chance.randbytes(size_bytes))
        file = _part('application/pdf; name="scan.pdf"', content, "base64")
        for label in cycle(Label):
            yield label, self._note_with(label, file)

    def chinese(self) -> Stream:
        """Yield 1,500 characters of unspaced text, from 20,000 made-up words by Zipf's law."""
        chance = self._chance
        characters = [chr(0x4E00 + 5 * n) for n in range(3_500)]
        words = ["".join(chance.choices(characters, k=chance.randint(1, 3))) for _ in range(20_000)]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        # The classes share their commonest words, and differ in how often they use the others.
        ranked = {Label.HAM: words, Label.SPAM: words[:300] + words[:299:-1]}
        for label in cycle(Label):
            drawn = chance.choices(ranked[label], cum_weights=weights, k=750)
            text = "。".join("".join(drawn[n : n + 10]) for n in range(0, len(drawn), 10))
            subject = f"=?utf-8?b?{base64.b64encode(text[:14].encode()).decode()}?="
            body = _part("text/plain", base64.encodebytes(text.encode()), "base64")
            yield label, self._head(label, subject) + body

    def archive(self, present_day: Stream) -> Stream:
        """Yield a mix: of 50 messages, one has a 3 MB file and four are present-day mail."""
        files, ordinary = self.attachments(3_000_000), self.ordinary()
        for number in count(1):
            yield next(ordinary if number % 10 else present_day if number % 50 else files)

    def _text(self, label: Label, words: int) -> str:
        start = self._chance.randrange(len(self._words[label]) - words)
        return b" ".join(self._words[label][start : start + words]).decode()

    def _message_id(self) -> bytes:
        return b"Message-ID: <%x@example.org>\n" % self._chance.getrandbits(96)

    def _with_new_id(self, raw: bytes) -> bytes:
        head, gap, body = re.sub(rb"\AFrom .*\n", b"", raw).partition(b"\n\n")
        head = re.sub(rb"(?im)^message-id:.*\n(?:[ \t].*\n)*", b"", head, count=1)
        return self._message_id() + head + gap + body

    def _head(self, label: Label, subject: str) -> bytes:
        sender = f"{self._text(label, 1)}@{self._text(label, 1)}.example"
        fields = f"From: {sender}\nTo: reader@example.org\nSubject: {subject}\nMIME-Version: 1.0\n"
        return self._message_id() + fields.encode()

    def _note_with(self, label: Label, file: bytes) -> bytes:
        note = _part("text/plain", self._text(label, 150).encode(), "7bit")
        body = b'Content-Type: multipart/mixed; boundary="=_"\n\n--=_\n%b\n--=_\n%b\n--=_--\n'
        return self._head(label, self._text(label, 6)) + body % (note, file)


def store(stream: Stream, messages: int, folder: Path) -> Path:
    """Write one message a file, under `ham` and `spam`."""
    for label in Label:
        (folder / label).mkdir(parents=True)
    for number, (label, raw) in enumerate(islice(stream, messages), start=1):
        (folder / label / str(number)).write_bytes(raw)
    return folder


def _part(kind: str, encoded: bytes, encoding: str) -> bytes:
    charset = "; charset=utf-8" * kind.startswith("text/")
    head = f"Content-Type: {kind}{charset}\nContent-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + encoded
