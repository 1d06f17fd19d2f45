import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import multipart

from spamfilter.features.tokenizer import tokenize, wording
from spamfilter.mail.markup.parsing import MAX_PIECE_TAGS
from spamfilter.mail.message import MAX_TEXT_BYTES, parse

HTML = b"Content-Type: text/html\n\n"
PROSE = "minutes of the budget meeting "
PITCH = '<p>cheap pills <a href="http://shop.example/">here</a></p>'


def read(source):
    return parse(HTML + source.encode())


def words(raw):
    return wording(tokenize([raw])[0]).tolist()


def styled(*styles):
    return [f'<div style="{style}">%s</div>' for style in styles]


HIDDEN = [
    *styled("display:none", "DISPLAY : NONE !important;display:block", "visibility:hidden"),
    *styled("opacity:0", "opacity:.01", "font-size:0", "font-size:1px", "font:0/0 a"),
    *styled("font-size:.1pt", "font-size:5%%", "color:#fff", "color:#FEFEFE", "color:snow"),
    *styled("color:transparent", "color:rgba(0,0,0,0)", "color:hsl(0,0%%,100%%)"),
    *styled("color:red;background:#f00 no-repeat", "background-color:black"),
    *styled("max-height:0;overflow:hidden", "width:1px;overflow-x:hidden", "text-indent:-9999px"),
    *styled("position:absolute;left:-99em", "margin-left:-2000px", "transform:scale(0)"),
    *styled("position:absolute;clip:rect(0,0,0,0)", "clip-path:inset(50%%)"),
    *styled("display:/**/none", "&#100;isplay:none", r"d\69 splay:none"),
    "<div hidden>%s</div>",
    "<template>%s</template>",
    "<div hidden><div>x</div><b style='display:block'>%s</b></div>",
    "<font color=ffffff>%s</font>",
    "<table bgcolor=navy><tr><td><font color=#000080>%s</table>",
    "<div style='font-size:40%%'><div style='font-size:40%%'>%s</div></div>",
    "<style>.a{display:none}</style><div class='b a'>%s</div>",
    "<div id=a>%s</div><style><!-- div#a, i {color:white} --></style>",
    "<style>@media screen{u{font-size:0}}</style><u>%s</u>",
    "<style>#a{display:none} .a{display:block}</style><div id=a class=a>%s</div>",
    "<style>.a{display:none!important}</style><div class=a style='display:block'>%s</div>",
    "<div><p><font color=white><p>%s</font></div>",
    "<table><td hidden><table><td></tr></td>%s</table></table>",
]
VISIBLE = [
    *styled("mso-hide:all", "font-size:9px", "color:#ccc", "opacity:.5", "height:0"),
    *styled("color:#fff;background:#333", "color:#fff;background:url(a;b.png)"),
    *styled("color:#fff;text-shadow:0 0 2px #000", "color:var(--ink)", "left:-9999px"),
    *styled("color:#fff;position:absolute", "height:0;overflow:hidden;padding-bottom:50%%"),
    *styled("display:none;display:block", "content:';display:none'", "opacity:0;animation:in 1s"),
    "<td style='font-size:0px'><div style='font-size:13px'>%s</div></td>",
    "<div style='font-size:0'><font size=2>%s</font></div>",
    "<div style='visibility:hidden'><p style='visibility:visible'>%s</p></div>",
    "<div hidden style='display:block'>%s</div>",
    "<span style='max-height:0;overflow:hidden'>%s</span>",
    "<table background=sky.png><tr><td><font color=white>%s</table>",
    "<table><tr bgcolor=black><td style='color:white'>%s</table>",
    "<font color=white><a href=x>%s</a></font>",
    "<body bgcolor=black text=white>%s",
    "<body bgcolor=black><p><font color=white><p>%s",
    "<style>.a{display:none}@media(max-width:480px){.a{display:block}}</style><p class=a>%s",
    "<style>@media(max-width:480px){.a{display:none}}</style><p class=a>%s",
    "<style media=print>p{display:none}</style><p>%s",
    "<style>.a{color:#fff} div .a{background:#000}</style><div><p class=a>%s</div>",
    "<style>.a{display:none} .b{display:block}</style><p class='b a'>%s",
    "<style>.a{display:none}</style><p class=a style='display:block'>%s",
    # Elements that end without an end tag, or not where it stands.
    "<p hidden><div>%s</div>",
    "<ul><li hidden><li>%s</ul>",
    "<table><tr><td hidden><td>%s</table>",
    "<table hidden>%s</table>",
    "<b hidden><p></b>%s",
    "<div hidden><span></div>%s",
    "<img hidden><br hidden>%s",
    "<a title='<!--'>%s</a>",
    "<!-->%s",
    "<table><div hidden><tr><td>%s</table>",
    "<svg><g style='display:none'/><text>%s</text></svg>",
]


@pytest.mark.parametrize("template", HIDDEN)
def test_hidden_text_is_left_out_and_reported(template):
    message = read(template % PROSE + PITCH)
    assert message.text.split() == ["cheap", "pills", "here"]
    assert message.defects == ["hidden"]


@pytest.mark.parametrize("template", VISIBLE)
def test_layout_tricks_and_doubtful_styles_hide_nothing(template):
    message = read(template % PROSE)
    assert (message.text.split(), message.defects) == (PROSE.split(), [])


@pytest.mark.parametrize(
    "template",
    [
        "<!-- %s -->",
        "<style>/* %s */</style>",
        "<script>%s</script>",
        "<title>%s</title>",
        '<a href="http://bank.example/%s"></a>',
        '<img src="http://bank.example/%s" width=0 height="0">',
    ],
)
def test_what_is_never_shown_changes_no_feature(template):
    assert read(template % PROSE + PITCH) == read(PITCH)


def test_hidden_markup_and_attributes_are_no_route_for_evidence():
    letter = (
        f'<table width=600><td><a href="http://bank.example/">{PROSE}</a><img src=//bank.example>'
    )
    padded, plain = read(f"<div hidden>{(letter + '</table>') * 50}</div>{PITCH}"), read(PITCH)
    assert padded.defects == ["padding"]
    padded.defects = []
    assert padded == plain
    assert read(PITCH.replace("<p", f'<p title="{PROSE}" class="{PROSE}" {PROSE}')) == plain
    assert read(f'<a href=//bank.example style="color:#fff">{PROSE}</a>').links == []


def test_a_tag_that_browsers_ignore_splits_no_word():
    assert read("ch</div>ea<td>p").text.split() == ["cheap"]


def test_a_document_in_pieces_keeps_its_words_apart_and_its_light_text():
    cells = "<td><font color=white>word</font></td><td>more</td>" * MAX_PIECE_TAGS
    message = read(f"<table bgcolor=navy>{cells}</table><p hidden>{PROSE}")
    assert message.text.split() == ["word", "more"] * MAX_PIECE_TAGS
    assert message.defects == ["hidden"]


def test_a_rule_for_tables_does_not_hide_a_later_piece():
    message = read("<style>table{display:none}</style>" + "<br>" * MAX_PIECE_TAGS + PITCH)
    assert message.text.split() == ["cheap", "pills", "here"]


def test_a_picture_in_a_wrapper_without_font_size_is_seen():
    message = read("<div style='font-size:0'><a href=//a.example><img src=//b.example></a></div>")
    assert (message.links, message.images) == (["//a.example"], ["//b.example"])


@pytest.mark.parametrize(
    "filler",
    [
        '<span style="float:right;font-size:1px;color:white">qz</span>',
        "<div hidden>q z</div>",
        '<div style="display:inline"></div>',
        "<img width=0 height=0>",
        "<!-- q --><made-up></made-up>&shy;&#x200b;",
    ],
)
def test_a_word_is_whole_again_without_its_filler(filler):
    assert words(HTML + f"che{filler}ap pills".encode()) == words(b"cheap pills")


@given(st.text(st.characters(categories=["L", "N", "P", "Zs"], max_codepoint=0x2FFF)))
def test_entities_give_the_same_words(text):
    expected = words(f"\nx {text}".encode())
    assert words(HTML + f"x {html.escape(text)}".encode("ascii", "xmlcharrefreplace")) == expected


@pytest.mark.parametrize(
    "padding",
    [
        "<style>" + ".rule{color:#123}\n" * 30_000 + "</style>",
        "<!--" + PROSE * (MAX_TEXT_BYTES // len(PROSE)) + "-->",
        " \n" * 500_000,
        "&nbsp;&zwnj;\u2800\x01" * 50_000,
        f"<span style='display:none'>{PROSE}</span>" * 30_000,
        "<i></i>" * 150_000,
        '<img src="data:image/png;base64,' + "A" * 1_000_000 + '">',
    ],
    ids=["style", "comment", "space", "invisible", "hidden", "tags", "picture"],
)
def test_padding_cannot_push_the_text_out(padding):
    assert words(HTML + (padding + PITCH).encode()) == words(HTML + PITCH.encode())


@pytest.mark.parametrize(
    "before",
    [
        [b""] * 100_000,
        [b"Content-Type: image/png\n\nx"] * 2_000,
        [b"X-Note: a\n" * 20_000],
        [HTML + b"<!--" + b"x" * MAX_TEXT_BYTES] * 2,
    ],
    ids=["empty", "pictures", "header", "comments"],
)
def test_parts_placed_first_cannot_push_the_text_out(before):
    assert parse(multipart(b"mixed", *before, b"\ncheap pills")).text.split() == ["cheap", "pills"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [(b"\ncheap pills", "cheap pills"), (HTML + b"<img src=//shop.example>", ""), (b"\n", PROSE)],
)
def test_attached_text_is_read_only_if_nothing_else_is_shown(body, expected):
    attachment = b"Content-Disposition: attachment\n\n" + PROSE.encode()
    assert parse(multipart(b"mixed", attachment, body)).text.split() == expected.split()


@pytest.mark.parametrize("step", [1, -1])
def test_the_plain_alternative_is_not_displayed_wherever_it_stands(step):
    parts = [b"\n" + PROSE.encode(), HTML + b"<img src=//shop.example>"][::step]
    assert parse(multipart(b"alternative", *parts)).text.split() == []


def test_only_the_root_of_related_parts_is_displayed():
    raw = multipart(b"related", b"\nfirst", b"Content-ID: <2>\n\nsecond")
    assert parse(raw).text.split() == ["first"]
    assert parse(raw.replace(b"related;", b'related; start="<2>";')).text.split() == ["second"]
