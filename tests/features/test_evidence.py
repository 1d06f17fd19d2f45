import random
from string import ascii_lowercase

import pytest
from support import multipart

from spamfilter.features.evidence import MAX_BODY_WORDS, gather
from spamfilter.features.tokenizer import tokenize
from spamfilter.mail.message import parse

PITCH = "cheap pills here"
HTML = b"Content-Type: text/html\n\n"


@pytest.mark.parametrize(("before", "after"), [(1_300, 600), (50_000, 300), (1_300, 50_000)])
def test_text_is_read_after_long_padding(before, after):
    body = gather(parse(f"\n{'word ' * before}{PITCH}{' word' * after}".encode())).body
    assert PITCH in body
    assert len(body.split()) <= MAX_BODY_WORDS


@pytest.mark.parametrize("padding", ["字" * 99_000, "word " * 9_000], ids=["unspaced", "words"])
def test_invisible_padding_does_not_hide_the_end(padding):
    assert gather(parse((f"\n{padding}{PITCH}" + " \u200b" * 9_000).encode())).body.endswith(PITCH)


@pytest.mark.parametrize(
    ("plain", "is_read"),
    [(PITCH, True), ("*MEETING* moved to Tuesday: https://a.example/some/long/path", False)],
)
def test_a_plain_alternative_counts_if_it_says_something_else(plain, is_read):
    html = HTML + b"<p>Meeting moved to <b>Tuesday</b>"
    message = parse(multipart(b"alternative", b"\n" + plain.encode(), html))
    assert (plain in gather(message).body) == is_read == ("alternative" in message.defects)


@pytest.mark.parametrize(
    ("name", "count"), [("X-{}", 90), ("{}", 500), ("Comments", 500), ("List-Id", 90)]
)
def test_a_flood_of_fields_adds_few_features_and_displaces_none(name, count):
    chance = random.Random(0)

    def word():
        return "".join(chance.choices(ascii_lowercase, k=5))

    flood = "".join(
        f"{name.format(word())}: {' '.join(word() for _ in range(10))}\n" for _ in range(count)
    )
    plain = f"Subject: x\nReceived: by mx.example\n\n{PITCH}"
    alone, flooded = map(set, tokenize([plain.encode(), (flood + plain).encode()]))
    assert alone <= flooded
    assert len(flooded - alone) < 500  # each field has 44
