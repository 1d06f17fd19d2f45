import base64
import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ENVELOPE

from spamfilter.mail.identity import identify
from spamfilter.mail.message import MAX_PARTS, parse

TEXT = "Grüße aus dem Café"


def multipart(kind, *parts, boundary=b"b"):
    head = b'Content-Type: multipart/%b; boundary="%b"\n\n' % (kind, boundary)
    return (
        head + b"".join(b"--%b\n%b\n" % (boundary, part) for part in parts) + b"--%b--\n" % boundary
    )


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1", "windows-1252", "utf-16", "gb18030"])
@pytest.mark.parametrize(
    ("name", "encode"),
    [("8bit", bytes), ("BASE64", base64.encodebytes), ("quoted-printable", quopri.encodestring)],
)
def test_text_is_decoded(charset, name, encode):
    head = f'Content-Type: text/plain; charset="{charset}"\nContent-Transfer-Encoding: {name}\n\n'
    message = parse(head.encode() + encode(TEXT.encode(charset)))
    assert (message.text.strip(), message.defects) == (TEXT, [])


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
def test_text_without_a_charset_is_read(charset):
    assert parse(b"Subject: x\n\n" + TEXT.encode(charset)).text.strip() == TEXT


@pytest.mark.parametrize(
    ("raw", "defect"),
    [
        (b"Content-Type: text/plain; charset=no-such\n\nreadable", "charset"),
        (b"Content-Transfer-Encoding: base64\n\ncmVhZGFibGU=\n-- list footer\n", "base64"),
        (b"Content-Transfer-Encoding: base64\n\nreadable, and never encoded\n", "base64"),
        (b"Content-Type: multipart/mixed; boundary=absent\n\nreadable", "boundary"),
        (b"Content-Type: multipart/mixed\n\nreadable", "boundary"),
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


def test_work_on_parts_is_bounded():
    nested = b"".join(
        b"Content-Type: multipart/mixed; boundary=%d.\n\n--%d.\n" % (n, n) for n in range(20_000)
    )
    assert parse(nested).defects == ["nesting"]
    assert len(parse(multipart(b"mixed", *[b"\nx"] * 5_000)).media_types) == MAX_PARTS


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
