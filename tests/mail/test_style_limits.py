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
            numbered(numbered(b".c#x?,", 40).replace(b"?", b"#") + b"p{%b}" % BLOCK, 1_500)
        ),
        lambda: styled(b"p{" * 300_000),
        lambda: styled(b"@media " + b"(" * 300_000 + b"{}"),
        lambda: styled(b"a,b{" * 40 + b"top:0"),
        lambda: styled(b"div div div p{color:red}" * 3_000, b"<div>" * 4_000),
        lambda: styled(b":is(u div div div div){color:red}", b"<div>" * 200),
        lambda: styled(numbered(b"*{color:#}", 3_000), b"<br>" * 4_000),
        lambda: styled(b"[id*=%bb]{color:red}" % (b"a" * 9_000), b"<p id=%b>" % (b"a" * 900_000)),
        lambda: styled(b"", numbered(b"<font color=a#></font>", 55_000)),
        lambda: styled(b"", numbered(b"<p style='top:#px'>", 55_000)),
        lambda: styled(b".a{color:red}" * 5_000, b"<br>" * 150_000),
    ],
    ids=[
        "selectors", "braces", "brackets", "nesting", "combinators", "backtracking", "matches",
        "substring", "old attributes", "attributes", "pieces",
    ],
)  # fmt: skip
def test_slow_styles_are_given_up_and_the_text_is_kept(make):
    message = parse(make())
    assert message.text.split() == ["readable"]
    assert message.defects == ["markup"]


def test_a_long_selector_needs_no_backtracking():
    sheet = (
        b"u div div div div div div p{display:none} body div div div div div div b{display:none}"
    )
    message = parse(styled(sheet, b"<div>" * 2_000 + b"<b>unseen</b>"))
    assert (message.text.split(), message.defects) == (["readable"], ["hidden"])


@pytest.mark.parametrize(
    "selector",
    [
        rb'[a=\"] u %b[b="]',
        rb':is(url([a="), u %b, "])',
        rb':is([a=url(")], u %b, ["])',
        rb":h\61s(:h\61s(:h\61s(:h\61s(u %b))))",
    ],
)
def test_combinators_cannot_be_smuggled_to_lexbor(selector):
    message = parse(styled(selector % (b"div " * 9) + b"{color:red}", b"<div>" * 500))
    assert message.text.split() == ["readable"]


def test_a_whole_framework_and_an_embedded_font_are_still_followed():
    font = b"@font-face{src:url(data:font/woff;base64,%b)}" % (b"AAAA" * 500_000)
    framework = numbered(b".a#, .b# {%b}" % BLOCK, 3_000)
    message = parse(styled(font + framework + b".gone{display:none}", b"<p class=gone>unseen"))
    assert message.text.split() == ["readable"]
    assert message.defects == ["hidden"]
