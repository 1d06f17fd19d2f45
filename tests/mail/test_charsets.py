import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.tokenizer import tokenize, wording
from spamfilter.mail import decoding


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("shift_jis", "cp932", "①株式会社"),
        ("euc-kr", "cp949", "똠방각하"),
        ("big5", "big5hkscs", "嘅香港"),
    ],
)
def test_a_label_stands_for_the_larger_charset_that_mailers_really_use(label, codec, text):
    """webencodings knows these from 0.6, which is why that is the lowest version allowed."""
    assert decoding.to_text(text.encode(codec), label, []) == text


LABELS = ["", "us-ascii", "no-such", "utf-8", "utf-7", "utf-16", "utf-32", "iso-2022-jp", "gbk"]


@given(st.binary(), st.sampled_from(LABELS))
def test_any_bytes_under_any_label_give_text_that_can_be_encoded(content, label):
    text = decoding.to_text(content, label, [])
    assert text.encode().decode() == text


@pytest.mark.parametrize("label", ["", "us-ascii", "no-such", "utf-8", "iso-2022-jp"])
@pytest.mark.parametrize(
    "template",
    [
        b"Content-Type: text/plain; charset=%b\n\ncaf%c",
        b"Content-Type: text/html; charset=%b\n\n<p>caf%c",
        b"Content-Type: text/plain; charset=%b\nSubject: caf%c\n\n",
    ],
    ids=["text", "html", "header"],
)
def test_stray_bytes_stay_distinct(template, label):
    raws = [template % (label.encode(), byte) for byte in range(128, 256)]
    assert len({features.tobytes() for features in tokenize(raws)}) == len(raws)


def test_a_stray_byte_does_not_join_the_words_around_it():
    stray, cheap, pills = map(wording, tokenize([b"\ncheap\xa0pills", b"\ncheap", b"\nso pills"]))
    assert set(cheap) <= set(stray)
    assert set(pills) & set(stray) - set(cheap)
