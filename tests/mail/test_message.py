import base64
import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BASE64, ENVELOPE, multipart

from spamfilter.features.tokenizer import tokenize, wording
from spamfilter.mail.identity import identify
from spamfilter.mail.message import parse

TEXT = "Grüße aus dem Café"


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1", "windows-1252", "utf-16", "gb18030"])
@pytest.mark.parametrize(
    ("name", "encode"),
    [("8bit", bytes), ("BASE64", base64.encodebytes), ("quoted-printable", quopri.encodestring)],
)
def test_text_is_decoded(charset, name, encode):
    head = f'Content-Type: text/plain; charset="{charset}"\nContent-Transfer-Encoding: {name}\n\n'
    message = parse(head.encode() + encode(TEXT.encode(charset)))
    assert (message.text.strip(), message.defects) == (TEXT, [])


def test_text_without_a_charset_is_utf_8():
    assert parse(b"Subject: x\n\n" + TEXT.encode()).text.strip() == TEXT


@pytest.mark.parametrize(
    ("raw", "defect"),
    [
        (b"Content-Type: text/plain; charset=no-such\n\nreadable", "charset"),
        (b"Content-Transfer-Encoding: base64\n\ncmVhZGFibGU=\n-- list footer\n", "base64"),
        (b"Content-Transfer-Encoding: base64\n\nreadable, and never encoded\n", "base64"),
        (b"Content-Type: multipart/mixed; boundary=absent\n\nreadable", "boundary"),
        (b"Content-Type: multipart/mixed\n\nreadable", "boundary"),
        (b"Content-Type: multipart/mixed\n\n<html><body>read<b>able", "boundary"),
        (multipart(b"mixed", BASE64 + b"cmVhZGFibGU=").replace(b'"b"', b"other"), "boundary"),
        (multipart(b"mixed", BASE64 + b"cmVhZGFibGU=\n --b--"), "base64"),
        (BASE64 + b"cmVh!ZG*Fi\xffbGU", "base64"),
        (BASE64 + b"cmVh\nZG FibGU=!\n___\nA list", "base64"),
        (b"Content-Type: image/png\nContent-Type: text/html\n\nread<b>able", "type"),
        (b"Subject: x\nstray\n" + BASE64 + b"cmVhZGFibGU=", "header"),
        (b"Subject: x\nreadable, with no blank line before", "header"),
        (b"Subject: x\n\nreadable, and spl\xe2\x80\x8bit", "invisible"),
    ],
)
def test_damaged_mail_is_read_and_the_defect_kept(raw, defect):
    message = parse(raw)
    assert "readable" in message.text
    assert message.defects == [defect]


def test_html_gives_its_text_links_and_images():
    message = parse(
        b"Content-Type: text/html\n\n<style>p{}</style><p>ch<b>ea</b><!-- x -->p&nbsp;pills</p>"
        b'<table><td>one<td>two</table><a href="https://shop.example/x"><img src="//i.example/y">'
    )
    assert message.text.split() == ["cheap", "pills", "one", "two"]
    assert (message.links, message.images) == (["https://shop.example/x"], ["//i.example/y"])


def test_nested_parts_give_the_shown_alternative_and_the_attachments():
    text = multipart(
        b"alternative", b"\nplain", b"Content-Type: text/html\n\nrich", boundary=b"b_1"
    )
    attachment = b"Content-Type: application/pdf; name*=utf-8''r%C3%A9sum%C3%A9.pdf\n\n%PDF"
    forwarded = b"Content-Type: message/rfc822\n\nSubject: inner\n\nforwarded"
    message = parse(multipart(b"mixed", attachment, text, forwarded))
    assert message.text.split() == ["rich", "forwarded"]
    assert message.filenames == ["résumé.pdf"]
    assert "application/pdf" in message.media_types


def words(raw):
    return wording(tokenize([raw])[0]).tolist()


@pytest.mark.parametrize(
    ("text", "label", "codec"),
    [
        ("会議の資料を送ります", "ISO-2022-JP", "iso2022_jp"),
        ("会議の資料を送ります", "x-sjis", "shift_jis"),
        ("本公司代开发票", "gb2312", "gbk"),
        ("會議改期", "big5", "big5"),
        ("회의 자료", "ks_c_5601-1987", "cp949"),
        ("회의 자료", "iso-2022-kr", "iso2022_kr"),
        ("ประชุมพรุ่งนี้", "tis-620", "cp874"),
        ("Встреча завтра", "koi8-r", "koi8_r"),
        ("اجتماع غدا", "windows-1256", "cp1256"),
        (TEXT, "cp-850", "cp850"),
        (TEXT, "unicode-1-1-utf-7", "utf_7"),
        (TEXT, "UTF_8", "utf_8"),
    ],
)
def test_every_script_is_read_in_the_subject_and_the_body(text, label, codec):
    content = text.encode(codec)
    word = b"=?%b?B?%b?=" % (label.encode(), base64.b64encode(content))
    head = b"Subject: %b\nContent-Type: text/plain; charset=%b\n\n" % (word, label.encode())
    message = parse(head + content)
    assert (message.subject(), message.text) == (text, text + "\n")


@pytest.mark.parametrize(
    "subject",
    [
        "Привет мир".encode(),
        b"=?utf-8?b?0J/RgNA=?=\r\n\t=?UTF-8?B?uNCy0LXRgiDQvNC40YA?=",
        b"=?koi8-r*ru?q?=F0=D2=C9=D7=C5=D4_?= =?cp1251?q?=EC=E8=F0?=",
        "При=?utf-8?q?=D0=B2?=ет мир".encode(),
    ],
    ids=["raw", "cut and unpadded", "two charsets", "inside a word"],
)
def test_a_subject_is_read_as_mail_readers_show_it(subject):
    raw = b"Subject: %b\nContent-Type: text/plain; charset=koi8-r\n\n" % subject
    assert parse(raw).subject() == "Привет мир"


def test_an_odd_field_costs_no_other():
    raw = b"Message-ID: <[1@example.org]>\nSubject: =?x?q?a=0ATo:_b?=\n\rstray\nTo: c\n\nbody"
    assert parse(raw).fields == [
        ("Message-ID", "<[1@example.org]>"),
        ("Subject", "a To: b"),
        ("To", "c"),
    ]


@pytest.mark.parametrize(
    "raw",
    [
        "che\u0336a\u0336p pi\u2060l\U000e0041ls".encode(),
        "chéap pi\u0301lls".encode(),
        "𝐜𝐡𝐞𝐚𝐩 ⓟⓘⓛⓛⓢ".encode(),
        b"ch\0eap pi\x7flls",
        BASE64 + b"Y2g=\nZWFwIA==cGlsbHM",
        b"Content-Type: text/plain; format=flowed; DelSp=Yes\n\nche \r\nap pills",
        b"Content-Type: text/html\n\n&#" + b"0" * 5_000 + b"99;heap pills",
        b"Content-Type: message/rfc822\n" + BASE64 + base64.b64encode(b"To: a\n\ncheap pills"),
        multipart(b"digest", b"\nSubject: inner\n\ncheap pills"),
        "Subject: x\r\n\r\ncheap pills".encode("utf-16"),
        b"Subject: x\r\rcheap\rpills",
    ],
    ids=lambda raw: raw[:40].decode("ascii", "ignore").replace("\0", ""),
)
def test_the_same_visible_text_gives_the_same_words(raw):
    assert words(raw) == words(b"cheap pills")


@pytest.mark.parametrize("text", ["👩\u200d💻 https://a.example/", "می\u200cخواهم", "ไทย\u200bไทย"])
def test_joiners_that_a_script_needs_are_no_defect(text):
    assert parse(f"\n{text}".encode()).defects == []


def test_an_escape_that_crashes_a_codec_is_read_past():
    raw = b"Content-Type: text/plain; charset=iso-2022-jp-2\n\nreadable \x1b.J\x1bN!"
    assert parse(raw).text.startswith("readable")


def test_html_may_declare_its_own_charset():
    source = '<meta charset="windows-1251">Привет'.encode("cp1251")
    assert parse(b"Content-Type: text/html\n\n" + source).text == "Привет\n"


def test_an_outer_boundary_closes_inner_parts():
    unclosed = multipart(b"mixed", b"\none", boundary=b"in").removesuffix(b"--in--\n")
    raw = multipart(b"mixed", unclosed, b"Content-Type: text/html\n\n<p>two")
    assert (
        parse(raw).text.split()
        == parse(raw.removesuffix(b"--b--\n")).text.split()
        == ["one", "two"]
    )


def test_preamble_and_epilogue_are_not_shown_even_if_they_look_like_parts():
    raw = multipart(b"mixed", b"\nshown").replace(
        b"--b\n", b"--x\nContent-Type: text/plain\n\nno\n--b\n"
    )
    assert parse(raw + b"--b\n\nno").text.split() == ["shown"]


def test_a_soft_line_break_may_be_padded():
    assert parse(b"Content-Transfer-Encoding: quoted-printable\n\nwo= \r\nrd").text == "word\n"


def test_open_formatting_tags_are_not_copied_into_every_paragraph():
    html = b'<p><a href="http://shop.example/">' + b"<p>x" * 100
    assert len(parse(b"Content-Type: text/html\n\n" + html).links) == 1


def test_bare_text_is_a_body():
    assert parse(b"just some words\nand more").text.split() == [
        "just",
        "some",
        "words",
        "and",
        "more",
    ]


ORIGINAL = b"From: shop@example.org\nSubject: your\n order\n"
ORIGINAL += b"Message-ID: <1@example.org>\n\nHello\nFrom us\n"


@pytest.mark.parametrize(
    "delivered",
    [
        b"Received: from relay.example\nDelivered-To: reader@example.org\n" + ORIGINAL,
        b"X-Spamfilter: ham; probability=0.001; log-odds=-7.00\nStatus: RO\n" + ORIGINAL,
        ORIGINAL.replace(b"\n", b"\r\n"),
        ORIGINAL.replace(b"your\n order", b"***SPAM*** your order"),
        ENVELOPE + ORIGINAL.replace(b"\nFrom us", b"\n>From us") + b"\n",
        b"\xef\xbb\xbf" + ORIGINAL,
        ORIGINAL.decode().encode("utf-16"),
        b"X-Spamfilter: error\n\xef\xbb\xbf" + ORIGINAL,
    ],
)
def test_identity_survives_delivery(delivered):
    assert identify(delivered) == identify(ORIGINAL)


@pytest.mark.parametrize("change", [(b"Hello", b"Hi"), (b"order", b"prize"), (b"<1@", b"<2@")])
def test_identity_needs_more_than_a_message_id(change):
    assert identify(ORIGINAL.replace(*change)) != identify(ORIGINAL)


@given(st.text())
def test_any_text_survives_base64(text):
    encoded = base64.encodebytes(f"x{text}".encode())
    assert parse(b"Content-Transfer-Encoding: base64\n\n" + encoded).text == f"x{text}\n"


@pytest.mark.parametrize(
    "word",
    [
        b"=?iso-8859-1?Q?=47r\xfc=DFe?=",
        b"=?utf-8?Q?=47r\xc3?= =?utf-8?Q?\xbc=C3=9Fe?=",
        b"=?utf-8?B?R3LD\xa0vMOf\tZQ==?=",
    ],
)
def test_a_raw_byte_in_an_encoded_word_is_in_the_words_charset(word):
    assert parse(b"Subject: %b\n\n" % word).subject() == "Grüße"


LATER = base64.encodebytes(b"the pitch comes later, " * 4)


@pytest.mark.parametrize(
    "between",
    [b"--\n", b"-- \r\n", b"\n----------\n\n", b"____\nA list's footer\n", b"--", b"==--==\n"],
)
@pytest.mark.parametrize("first", [b"", b"SGVsbG8uCg==\n", b"SGVsbG8u\n"])
def test_base64_goes_on_after_a_rule(first, between):
    text = parse(BASE64 + first + between + LATER + b"--\nUnsubscribe\n").text
    assert text.removeprefix("Hello.").strip() == ("the pitch comes later, " * 4).strip()
