import pytest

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
