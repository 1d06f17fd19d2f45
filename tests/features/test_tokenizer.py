import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, ENVELOPE, FRAGMENTS

from spamfilter.features.tokenizer import tokenize, wording

PLAIN = b"From: shop@example.org\nSubject: your order\n\nThe parcel left today.\n"
ANY_MAIL = st.lists(FRAGMENTS | st.binary(max_size=8), max_size=20).map(b"".join)


def features(raw):
    return set(tokenize([raw])[0].tolist())


def words(raw):
    return set(wording(tokenize([raw])[0]).tolist())


@given(st.lists(ANY_MAIL, max_size=5))
def test_any_bytes_give_a_sorted_set_whatever_the_batch(raws):
    for raw, in_batch in zip(raws, tokenize(raws), strict=True):
        assert np.array_equal(in_batch, tokenize([raw])[0])
        assert np.array_equal(in_batch, np.unique(in_batch))


@pytest.mark.parametrize(
    "field",
    [
        *("X-Spamfilter", "x-spam-status", "X-Spam-Flag", "X-Bogosity", "X-Rspamd-Score"),
        *("X-DSPAM-Result", "X-CRM114-Status", "X-Microsoft-Antispam", "Status", "X-Status"),
        *("X-Keywords", "X-Mozilla-Status2", "X-UID", "X-Gmail-Labels", "Content-Length"),
    ],
)
def test_verdicts_and_client_marks_are_not_features(field):
    assert features(f"{field}: Yes,\n\tscore=9\n".encode() + PLAIN) == features(PLAIN)


def test_trailing_spaces_are_not_features():
    assert features(PLAIN.replace(b"\n", b"  \n").replace(b"\n  \n", b"\n\n")) == features(PLAIN)


def test_subject_tags_and_dates_are_not_features():
    assert features(PLAIN.replace(b"your", b"[SPAM] your")) == features(PLAIN)
    dated = b"Received: by mx.example; %b\nDate: %b\n"
    old, new = b"Mon, 12 Jan 2015 10:00:00 +0000", b"Fri, 25 Dec 2026 18:30:15 +0000"
    assert features(dated % (old, old) + PLAIN) == features(dated % (new, new) + PLAIN)


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*.eml")), ids=lambda path: path.stem)
def test_the_way_a_message_is_saved_changes_nothing(path):
    raw = path.read_bytes()
    saved = (raw.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + raw, ENVELOPE + raw + b"\n")
    assert [features(copy) for copy in saved] == [features(raw)] * len(saved)


@pytest.mark.parametrize(
    "disguised",
    ["CHEAP Pills!", "ch\u200beap pi\u00adlls", "ｃｈｅａｐ\u00a0ｐｉｌｌｓ", "«cheap» pills"],
)
def test_the_same_words_give_the_same_wording(disguised):
    assert words(f"Subject: x\n\n{disguised}".encode()) == words(b"Subject: y\n\ncheap pills")


def test_composed_and_decomposed_accents_give_the_same_features():
    html = "Content-Type: text/html\n\n<p>caf{}</p>"
    assert features(html.format("\u00e9").encode()) == features(html.format("e\u0301").encode())


def test_a_word_is_present_once_and_counts_apart_in_each_field():
    assert words(b"\nfree free free") == words(b"\nfree free")
    assert words(b"Subject: free\n\n") == words(b"Subject: other\n\n")
    assert features(b"To: free\nCc: x\n\n") != features(b"To: x\nCc: free\n\n")


@pytest.mark.parametrize(
    "template",
    [
        b"Content-Type: text/html\n\n" + b"<i></i>" * 900 + b'<a href="http://%b.example/">x</a>',
        b"Content-Type: text/html\n\n" + b"<i></i>" * 900 + b'<img src="http://%b.example/">',
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: image/png; name=%b\n\n",
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: application/%b\n\n",
    ],
    ids=["link", "image", "file name", "file type"],
)
def test_hosts_and_attachments_are_features(template):
    assert features(template % b"one") != features(template % b"two")


def test_unspaced_text_shares_features_by_its_phrases():
    filler = "一二三四五六七八九十" * 60  # past the reach of the byte grams

    def shared(one, other):
        return len(
            features(f"{filler}{one}{filler}".encode())
            & features(f"{filler}{other}{filler}".encode())
        )

    assert shared("本公司代开发票", "优惠代开发票吗") > shared("本公司代开发票", "明天下午去爬山")
