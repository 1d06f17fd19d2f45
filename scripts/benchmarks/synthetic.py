"""Endless streams of labelled mail, each message distinct, derived from a corpus by a seed."""

import base64
import quopri
import random
import re
from collections.abc import Iterator
from itertools import accumulate, count, cycle

from trials import OTHER, Messages

from spamfilter import Label

Stream = Iterator[tuple[Label, bytes]]

CHANGED_SHARE, NEW_WORD_SHARE = 0.3, 0.05
"""Of a body's words, and of the changed ones. So the vocabulary keeps growing."""
HARD_SHARE, MISLABELLED_SHARE = 0.05, 0.005
"""Of the messages. A hard one takes its changed words from the other class."""
NEWSLETTER_BYTES = 100_000

_WORD = re.compile(rb"(?<= )[A-Za-z]{2,14}(?= )")
_STYLE_SHEET = "".join(
    f".c{n} td, .c{n} a:hover {{color:#{n * 997:06x};padding:{n % 24}px}}\n"
    f"@media (max-width:600px) {{.c{n} {{width:100% !important;display:block}}}}\n"
    for n in range(60)
)
_PAGE = """<!DOCTYPE html><html><head><meta name="viewport" content="width=device-width">
<style>{style}</style></head><body style="margin:0;background-color:#f4f4f4">
<div style="display:none;max-height:0;overflow:hidden">{preheader}{padding}</div>
<table role="presentation" width="600" align="center" bgcolor="#ffffff">{stories}</table>
</body></html>"""
_STORY = """<tr><td class="c{kind}" style="padding:{kind}px 24px;font-family:Helvetica,sans-serif">
<!--[if mso]><table><tr><td width="552"><![endif]-->
<table role="presentation" width="100%" cellpadding="0" cellspacing="0" border="0"><tr>
<td width="180" valign="top"><img src="https://img.{site}/{key}.jpg" alt="{title}" width="180"
style="display:block;border:0;height:auto"></td><td valign="top" style="padding-left:16px">
<h2 style="margin:0 0 8px;font-size:20px;line-height:26px;color:#1a1a1a">{title}</h2>
<p style="margin:0 0 12px;font-size:15px;line-height:22px;color:#444444">{text}</p>
<a href="https://click.{site}/t/{key}?utm_source=newsletter&amp;utm_medium=email"
style="background-color:#0b5fff;color:#ffffff;padding:10px 18px;border-radius:4px">Read more</a>
</td></tr></table><!--[if mso]></td></tr></table><![endif]--></td></tr>
"""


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
            head, _, body = re.sub(rb"\AFrom .*\n", b"", raw).partition(b"\n\n")
            head = re.sub(rb"(?im)^message-id:.*\n", b"", head)
            words = body.split(b" ")
            donors = self._words[OTHER[label] if chance.random() < HARD_SHARE else label]
            for place in chance.choices(range(len(words)), k=int(CHANGED_SHARE * len(words))):
                if words[place].isalpha():  # leaves MIME and markup whole
                    words[place] = chance.choice(donors)
                    if chance.random() < NEW_WORD_SHARE:
                        words[place] += chance.choice(donors)
            given = OTHER[label] if chance.random() < MISLABELLED_SHARE else label
            yield given, b"%b%b\n\n%b" % (self._message_id(), head, b" ".join(words))

    def newsletters(self) -> Stream:
        """Yield HTML in nested tables, with inline styles, a style sheet and a hidden preheader."""
        chance = self._chance
        for label in cycle(Label):
            site, stories = f"{self._text(label, 1).lower()}.example", ""
            while len(stories) + len(_STYLE_SHEET) < 0.9 * NEWSLETTER_BYTES:  # before encoding
                title, text = self._text(label, 6), self._text(label, 30)
                kind, key = chance.randrange(60), chance.randbytes(24).hex()
                stories += _STORY.format(kind=kind, key=key, site=site, title=title, text=text)
            preheader, padding = self._text(label, 12), "&zwnj;&nbsp;" * 80
            page = _PAGE.format(
                style=_STYLE_SHEET, preheader=preheader, padding=padding, stories=stories
            )
            html = _part("text/html", quopri.encodestring(page.encode()), "quoted-printable")
            yield label, self._multipart(label, "alternative", html)

    def attachments(self, size_bytes: int) -> Stream:
        """Yield short notes, each with a file of this size in base64."""
        content = base64.encodebytes(self._chance.randbytes(size_bytes))
        file = _part('application/pdf; name="scan.pdf"', content, "base64")
        for label in cycle(Label):
            yield label, self._multipart(label, "mixed", file)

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

    def archive(self) -> Stream:
        """Yield a present-day mix: of 50 messages, one has a 3 MB file and four are newsletters."""
        files, newsletters = self.attachments(3_000_000), self.newsletters()
        ordinary = self.ordinary()
        for number in count(1):
            yield next(ordinary if number % 10 else newsletters if number % 50 else files)

    def _text(self, label: Label, words: int) -> str:
        start = self._chance.randrange(len(self._words[label]) - words)
        return b" ".join(self._words[label][start : start + words]).decode()

    def _message_id(self) -> bytes:
        return b"Message-ID: <%x@example.org>\n" % self._chance.getrandbits(96)

    def _head(self, label: Label, subject: str) -> bytes:
        sender = f"{self._text(label, 1)}@{self._text(label, 1)}.example"
        fields = f"From: {sender}\nTo: reader@example.org\nSubject: {subject}\nMIME-Version: 1.0\n"
        return self._message_id() + fields.encode()

    def _multipart(self, label: Label, kind: str, last: bytes) -> bytes:
        note = _part("text/plain", self._text(label, 150).encode(), "7bit")
        body = b'Content-Type: multipart/%b; boundary="=_"\n\n--=_\n%b\n--=_\n%b\n--=_--\n'
        return self._head(label, self._text(label, 6)) + body % (kind.encode(), note, last)


def _part(kind: str, encoded: bytes, encoding: str) -> bytes:
    charset = "; charset=utf-8" * kind.startswith("text/")
    head = f"Content-Type: {kind}{charset}\nContent-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + encoded
