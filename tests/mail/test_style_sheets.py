"""Text is hidden if a style sheet hides it on every screen, however the rule is written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.page import render

BODY = """<div id="main" class="wrap outer"><p>pitch</p><!-- note --><hr>
<section class="x Y a:b" data-role="fill; er" title="a{b}"><b>padding</b></section></div>"""
HIDE, SHOW = "{display:none}", "{display:block}"


def is_shown(css, attributes=""):
    budget = Budget()
    page = render(f"<!doctype html><style {attributes}>{css}</style>{BODY}", budget)
    assert not budget.is_exceeded
    assert page.text.split() in (["pitch"], ["pitch", "padding"])
    return "padding" in page.text


MATCHING = [
    *["body .x", "html>body>div>.x", "html body div section b", "hr + .x", "p~section", "p+*+*"],
    *[".x.Y", "#main.wrap.outer > section.x", "SECTION", "* .x > *", ".nowhere, .x", ".x/**/.Y"],
    *["[data-role]", "[class~=x]", "[data-role='fill; er']", '[title="a{b}"]', "[title^=A i]"],
    *[r".a\:b", r".\78", "div > :last-child", "div :nth-child(2n + 3)", "section:first-of-type"],
    *[":root .x", ".x:not(p, .z)", ".x:not(:hover)", ":is(p, div) > .x", ":where(body div) .x"],
    *["section:has(> b)", "div:has(hr) .x", ".x, p::before", "body\n\t.x"],
]
NOT_MATCHING = [
    *["p .x", "body > .x", "p + .x", ".x ~ *", ".x .x", ".y", ".x.z", "div.x", "[data-role=fill]"],
    *[".x:hover", ".x:focus b", ".x::before", ".x:after", ".x:first-child", ".x:not(.Y)", ".x >"],
    *[".x:made-up", ".x, :made-up", "> .x"],
]
ALWAYS = [
    *["@media screen", "@media all", "@MEDIA ONLY SCREEN", "@media print, screen", "@media"],
    *["@media not print", "@media (min-width:1px)", "@media(min-width:0)", "@media (color)"],
    *["@media screen and (max-width: 99999px) and (min-height: .1em)", "@media (width >= 1px)"],
    *["@media (1px < width < 9999px)", "@media not all and (max-width:1px)", "@media (width)"],
    *["@media not (monochrome)", "@media (min-device-width:calc(1px))", "@layer", "@layer base"],
    *["@media (orientation:portrait), (orientation:landscape)", "@media (min-resolution:1dpi)"],
    *["@media ((max-width:600px) or (min-width:600px))", "@media (min-aspect-ratio:1/100)"],
    *["@media (-webkit-min-device-pixel-ratio:0)", "@supports (display:grid)", "@scope (body)"],
    *["@supports not (made-up:1)", "@supports (color:rgb(0,0,0)) and (not (display:made-up))"],
    *["@supports selector(a > b)", "@media/**/(min-width:1px)"],
]
NEVER = [
    *["@media print", "@media speech", "@media not screen", "@media not all", "@media made-up"],
    *["@media (max-width:1px)", "@media (min-width:99999px)", "@media print and (min-width:1px)"],
    *["@media (min-width:600px) and (max-width:500px)", "@media (monochrome)", "@media (made-up)"],
    *["@supports not (display:block)", "@supports (made-up:1)", "@keyframes a", "@made-up"],
    *["@media (width < 0)", "@scope (.nowhere)"],
]
SOMETIMES = [
    *["@media (max-width:480px)", "@media only screen and (min-width:481px)"],
    *["@media (min-width:481px) and (max-width:768px)", "@media (prefers-color-scheme:dark)"],
    *["@media (hover:hover)", "@media (min-width:calc(100px + 2em))", "@container (width > 1px)"],
    *["@supports (-webkit-touch-callout:none)", "@media (-webkit-min-device-pixel-ratio:2)"],
]


@pytest.mark.parametrize("selector", MATCHING)
def test_any_selector_hides_what_it_matches(selector):
    assert not is_shown(selector + HIDE)


@pytest.mark.parametrize("selector", NOT_MATCHING)
def test_a_selector_that_does_not_match_neither_hides_nor_reveals(selector):
    assert is_shown(selector + HIDE)
    assert not is_shown(f".x{HIDE} {selector}{{display:block !important}}")


@pytest.mark.parametrize("condition", ALWAYS + NEVER + SOMETIMES)
def test_a_condition_hides_if_it_always_holds_and_reveals_if_it_ever_does(condition):
    assert is_shown(f"{condition}{{.x{HIDE}}}") == (condition not in ALWAYS)
    revealed = is_shown(f".x{HIDE} {condition}{{.x{{display:block !important}}}}")
    assert revealed == (condition not in NEVER)


@pytest.mark.parametrize(
    "css",
    [
        f"#main .x{HIDE} .wrap .x.Y{SHOW}",
        f"div .x{HIDE} .x{SHOW}",
        f".x{SHOW} [title]{HIDE}",
        f".x{HIDE} :where(#main .x){SHOW}",
        f":is(#z, .x){HIDE} .x.Y{SHOW}",
        f".x{{display:none ! important}} #main .x{SHOW}",
        f".x{HIDE} @layer a{{#main .x{SHOW}}}",
        f".x{HIDE} .x{{display:made-up}}",
        f".x{HIDE} /* .x{SHOW} */ p{{content:'}}.x{SHOW}'}}",
        f"@import url(a;b); @font-face{{src:url(a/*b)}} .x{HIDE}",
        f"@media screen{{@supports (color:red){{@media (min-width:1px){{.x{HIDE}}}}}}}",
        f".x{HIDE} @media screen{{@media print{{.x{SHOW}}}}}",
        f"@media (max-width:600px){{.x{HIDE}}} @media (min-width:601px){{.x b{{font-size:0}}}}",
        f"@media (max-width:600px){{.x{HIDE}}} b{HIDE} @media (max-width:600px){{b{SHOW}}}",
        f"div{{color:red; .z, > .x{HIDE}}}",
        f".x{{body &{HIDE}}}",
        ".x{@media (min-width:1px){display:none}}",
        "body .x{color:#fff} p .x{background:#000}",
        "body .x{background:#333} div b{color:#333}",
        "div > .x{max-height:0} [title]{overflow:hidden}",
        ".x{display:none",
    ],
)
def test_the_cascade_hides(css):
    assert not is_shown(css)


@pytest.mark.parametrize(
    "css",
    [
        f"div .x{HIDE} #main .x{SHOW}",
        f"[title]{HIDE} .x{SHOW}",
        f"#main .x{HIDE} .x{{display:block!important}}",
        f".x{HIDE} .x:lang(en){SHOW}",
        f".x:lang(fr){HIDE}",
        ".x{max-height:0;overflow:hidden} @media (max-width:480px){div .x{max-height:none}}",
        ".x{font-size:0} @media (max-width:480px){.x b{font-size:14px}}",
        ".x{color:#fff} @media (prefers-color-scheme:dark){.x{background:#111}}",
    ],
)
def test_the_cascade_reveals(css):
    assert is_shown(css)


@pytest.mark.parametrize(
    ("attributes", "applies"),
    [
        ("media='(min-width:1px)'", True),
        ("media=''", True),
        ("type=TEXT/CSS media='print,screen'", True),
        ("media=print", False),
        ("type=text/plain", False),
    ],
)
def test_a_style_element_applies_as_its_attributes_say(attributes, applies):
    assert is_shown(f".x{HIDE}", attributes) != applies
    assert is_shown(f".x{HIDE}</style><style {attributes}>.x{SHOW}") == applies


def test_a_responsive_newsletter_is_read_in_both_of_its_layouts():
    page = render(
        """<style>.phone, .preview {display:none}
        @media (max-width:480px) {td .wide {display:none} td .phone {display:block}}</style>
        <div class=preview>teaser</div><table><td><p class=wide>columns</p>
        <p class=phone><a href=//a.example><img src=//b.example> list</a></table>""",
        Budget(),
    )
    assert page.text.split() == ["columns", "list"]
    assert (page.links, page.images) == (["//a.example"], ["//b.example"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a<bdo dir=RTL>cb</bdo>d", "a\u202ecb\u202cd"),
        ("<p dir=rtl>a<i style='unicode-bidi:bidi-override'>cb</i>", "a\u202ecb\u202c"),
        ("<style>i{direction:rtl;unicode-bidi:isolate-override}</style><i>ba", "\u202eba\u202c"),
        ("<p dir=rtl>a<bdo dir=ltr>b</bdo>", "ab"),
    ],
)
def test_reversed_text_is_marked_as_an_override_would_be(source, expected):
    assert render(source, Budget()).text.strip() == expected


MARKUP = st.sampled_from(["<div>", "<div class=a>", "<span>", "</div>", "</span>", "<!---->", "w"])
COMPOUNDS = st.sampled_from(["div", "span", ".a", "*", "div:not(.a)", ":first-child"])
STEPS = st.tuples(st.sampled_from([" ", ">", " + ", "~"]), COMPOUNDS).map("".join)


@given(st.lists(MARKUP, max_size=25), COMPOUNDS, st.lists(STEPS, min_size=1, max_size=3))
def test_combinators_match_what_lexbor_matches(markup, first, steps):
    selector = first + "".join(steps)
    body = "".join(f" {place} " if text == "w" else text for place, text in enumerate(markup))
    source = f"<style>{selector}{HIDE}</style><body>{body}"
    tree = LexborHTMLParser(source)
    for element in reversed(tree.css(selector)):
        element.inner_html = ""
    assert render(source, Budget()).text.split() == tree.body.text().split()


CSS = st.sampled_from([
    *MATCHING, *NOT_MATCHING, *ALWAYS, *NEVER, *SOMETIMES, HIDE, SHOW, "{color:#fff;", "/*",
    "9" * 400, *"{}()[]&,;:@<=>/\\\"' \0",
])  # fmt: skip


@given(st.lists(CSS, max_size=12).map("".join))
def test_no_style_sheet_loses_or_invents_text(css):
    page = render(f"<style>{css}</style>{BODY}", Budget())
    assert len("".join(page.text.split())) + page.hidden_characters == len("pitchpadding")


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("buy", "https://shop.example/a/buy"),
        ("/buy", "https://shop.example/buy"),
        ("?x", "https://shop.example/a/?x"),
        ("//other.example/", "https://other.example/"),
        (r"\\other.example", "https://other.example"),
        ("http://other.example/", "http://other.example/"),
        ("http://[broken", "http://[broken"),
    ],
)
def test_addresses_are_resolved_against_the_first_base(address, expected):
    bases = "<base target=_top><base href=' https://shop.example/a/'><base href=//decoy.example>"
    page = render(f"<a href='{address}'>bank.example<img src='{address}'></a>{bases}", Budget())
    assert page.links == page.images == [expected]
    assert page.labels == [("bank.example", expected)]
