"""Each way to make styles slow runs into the budget, and mail that is merely long does not."""

import pytest
from test_hidden import HTML

from spamfilter.mail.message import parse

PROPERTIES = b"top left right width height color display float opacity padding position".split()
BLOCK = b";".join(name + b":1px" for name in PROPERTIES)


def numbered(template, count):
    return b"".join(template.replace(b"#", b"%d" % number) for number in range(count))


def styled(sheet, body=b""):
    return HTML + b"<style>%b</style>%b<p>readable" % (sheet, body)


@pytest.mark.parametrize(
    "make",
    [
        lambda: styled(
            numbered(numbered(b".c#x?,", 40).replace(b"?", b"#") + b"{%b}" % BLOCK, 1_500)
        ),
        lambda: styled(b"p{" + b";" * 1_000_000 + b"}"),
        lambda: styled(b"/**/" + b"''" * 500_000),
        lambda: styled(b"", b"<p style='" + b";" * 1_000_000 + b"'>"),
        lambda: styled(b"", numbered(b"<p style='top:#px'>", 55_000)),
        lambda: styled(b".a{top:0}", b"<p%b class='%b'>" % (b"x" * 100_000, b"b " * 10_000)),
    ],
    ids=["selectors", "declarations", "strings", "one attribute", "attributes", "classes"],
)
def test_slow_styles_are_given_up_and_the_text_is_kept(make):
    message = parse(make())
    assert message.text.split() == ["readable"]
    assert message.defects == ["markup"]


def test_a_whole_framework_and_an_embedded_font_are_still_followed():
    font = b"@font-face{src:url(data:font/woff;base64,%b)}" % (b"AAAA" * 500_000)
    framework = numbered(b".a#, .b# {%b}" % BLOCK, 3_000)
    message = parse(styled(font + framework + b".gone{display:none}", b"<p class=gone>unseen"))
    assert message.text.split() == ["readable"]
    assert message.defects == ["hidden"]
