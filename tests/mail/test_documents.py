import base64
import gzip
import subprocess
import sys

import pytest
from documents import (
    COVER,
    PITCH,
    attachment,
    calendar,
    pdf,
    pdf_that_takes_a_gigabyte,
    pdf_that_takes_hours,
    properties,
    rtf_body,
    signed,
    signed_as_a_stream,
    svg,
    tnef,
    with_files,
)
from hypothesis import given
from hypothesis import strategies as st
from support import multipart
from test_limits import assert_passes, with_attachment

from spamfilter.features.evidence import gather
from spamfilter.features.tokenizer import tokenize
from spamfilter.mail.documents.pdf import MAX_PAGES
from spamfilter.mail.message import MAX_DOCUMENTS, parse

HTML = "Content-Type: text/html\n\n"
PAGE = f"<!DOCTYPE html><title>no</title><p>{PITCH}<p hidden>no"
EVENT = calendar("DESCRIPTION;LANGUAGE=en:Cheap pills\\, sh", " ipped\\novernight")
PICTURE = svg(
    "<desc>no</desc><text>Cheap pi<tspan>lls,</tspan></text><text>shipped overnight</text>"
)
FILES = {
    "pdf": pdf(PITCH),
    "pdf in pages": pdf("Cheap pills,", "shipped overnight"),
    "pdf after junk": b"junk\n" * 100 + pdf(PITCH),
    "pdf with a wrong index": pdf(PITCH).replace(b"startxref\n", b"startxref\n9"),
    "html": PAGE.encode(),
    "html in utf-16": PAGE.encode("utf-16"),
    "svg": PICTURE.encode(),
    "svg with a mark": PICTURE.encode("utf-8-sig"),
    "svg with cdata": svg(f"<text><![CDATA[{PITCH}]]></text><script>no</script>").encode(),
    "svg with html": svg(f"<foreignObject><div>{PITCH}</div></foreignObject>").encode(),
    "calendar": EVENT.encode(),
    "calendar in utf-16": EVENT.encode("utf-16"),
    "calendar in lower case": calendar(f"summary:{PITCH}").replace("BEGIN", "begin").encode(),
    "calendar with a bad line": calendar("no colon", f"LOCATION:{PITCH}").encode(),
    "calendar with html": calendar(f"X-ALT-DESC;FMTTYPE=text/html:{PAGE}").encode(),
    "calendar with an alarm": calendar(
        "BEGIN:VALARM", "DESCRIPTION:no", "END:VALARM", f"SUMMARY:{PITCH}"
    ).encode(),
    "calendar with a pdf": calendar(
        "ATTACH;ENCODING=BASE64;VALUE=BINARY:" + base64.b64encode(pdf(PITCH)).decode()
    ).encode(),
    "signed html": signed((HTML + PAGE).encode()),
    "signed as a stream": signed_as_a_stream((HTML + PAGE).encode()),
    "signed bare pdf": signed(pdf(PITCH)),
    "signed attachment": signed(multipart(b"mixed", attachment(pdf(PITCH)))),
    "signed twice": signed(attachment(signed(b"\n" + PITCH.encode()))),
    "tnef": tnef((0x800C, PITCH.encode() + b"\0")),
    "tnef in unicode": tnef(properties((0x1000, 0x1F, PITCH.encode("utf-16le")))),
    "tnef with html": tnef(properties((0x1013, 0x102, PAGE.encode()))),
    "tnef with rtf": tnef(rtf_body(r"{\rtf1{\fonttbl{\f0 no;}}" + PITCH + "}")),
    "tnef with html in rtf": tnef(rtf_body(r"{\rtf1\fromhtml1{\*\htmltag <p>}" + PITCH + "}")),
    "tnef with a pdf": tnef((0x8010, b"a.pdf\0"), (0x800F, pdf(PITCH))),
    "tnef cut short": tnef((0x800C, PITCH.encode()), (0x800F, bytes(99)))[:-50],
}
each_file = pytest.mark.parametrize("content", FILES.values(), ids=FILES)


def body_of(raw):
    return gather(parse(raw)).body


@each_file
@pytest.mark.parametrize("label", [b"application/octet-stream", b"image/png", b"text/plain"])
def test_a_document_is_read_whatever_its_label(content, label):
    raw = multipart(b"mixed", COVER, attachment(content, label))
    assert body_of(raw) == f"See the file. {PITCH}"


@each_file
def test_a_document_may_be_the_whole_message(content):
    assert body_of(attachment(content)) == PITCH


@pytest.mark.parametrize(
    "part",
    [
        attachment(PITCH.encode(), b"text/html"),
        attachment(PITCH.encode(), name=b"A.HTM"),
        attachment(gzip.compress(PICTURE.encode()), name=b"a.svgz"),
        b"Content-Type: text/calendar\n\n" + EVENT.encode(),
        b"Content-Type: image/svg+xml\n\n" + PICTURE.encode(),
    ],
    ids=["type", "name", "svgz", "inline calendar", "inline svg"],
)
@pytest.mark.parametrize("container", [b"mixed", b"alternative", b"related"])
def test_a_document_is_found_in_any_container(part, container):
    assert PITCH in body_of(multipart(container, COVER, part))


@pytest.mark.parametrize(
    "part",
    [
        attachment(calendar("SUMMARY:Привет").encode("koi8-r"), b"text/calendar; charset=koi8-r"),
        attachment("<meta charset=koi8-r>Привет".encode("koi8-r")),
        attachment(svg("<text>Привет").replace("?>", ' encoding="koi8-r"?>').encode("koi8-r")),
        attachment(tnef((0x9007, b"\xe3\x04\0\0"), (0x800C, "Привет".encode("cp1251")))),
        attachment(tnef(rtf_body(r"{\rtf1\ansi\ansicpg1251 \'cf\'f0\'e8\u1074?\u1077?\u1090?}"))),
    ],
    ids=["calendar", "html", "svg", "tnef", "rtf"],
)
def test_a_document_has_its_own_charset(part):
    assert body_of(part) == "Привет"


@pytest.mark.parametrize(
    "content",
    [
        pdf("here", link=b"https://shop.example/"),
        svg('<a xlink:href="https://shop.example/"><text>here</text></a>').encode(),
        calendar("URL:https://shop.example/").encode(),
    ],
    ids=["pdf", "svg", "calendar"],
)
def test_a_documents_links_count(content):
    assert "link shop.example" in gather(parse(with_files(content))).lines.split("\n")


def test_an_invitation_that_comes_twice_counts_once():
    assert body_of(with_files(*[FILES["calendar"]] * 2)).count("Cheap") == 1


def test_a_forwarded_message_keeps_its_documents_to_itself():
    forwarded = b"Content-Type: message/rfc822\nContent-Disposition: attachment\n\n"
    forwarded += multipart(b"mixed", attachment(pdf(PITCH)), boundary=b"inner")
    assert body_of(multipart(b"mixed", COVER, forwarded)) == "See the file."
    assert body_of(multipart(b"mixed", b"\n", forwarded)) == PITCH


def test_a_long_text_pushes_out_no_other():
    long = "word " * 9_000
    raw = multipart(
        b"mixed", b"\n" + long.encode(), attachment(f"<p>{long}".encode()), attachment(pdf(PITCH))
    )
    assert PITCH in body_of(raw)


def test_only_the_first_pages_and_documents_are_read():
    assert body_of(attachment(pdf(*["page"] * (MAX_PAGES + 1)))).count("page") == MAX_PAGES
    message = parse(with_files(*(pdf(f"file{n}") for n in range(MAX_DOCUMENTS + 1))))
    assert (len(message.asides), message.defects) == (MAX_DOCUMENTS, ["document"])


HOSTILE = {
    "slow": pdf_that_takes_hours(),
    "large": pdf_that_takes_a_gigabyte(),
    "junk": b"%PDF-1.7 and nothing else",
    "cut signature": FILES["signed html"][:60],
    "bad rtf": tnef(properties((0x1009, 0x102, b"\xff" * 40))),
}


@pytest.mark.parametrize("content", HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_document_costs_only_its_own_text(content):
    raw = with_files(content, pdf(PITCH))
    assert body_of(raw) == f"See the file. {PITCH}"
    assert parse(raw).defects == ["document"]


def test_documents_inside_documents_end():
    content = pdf(PITCH)
    for _ in range(50):
        content = tnef((0x800F, content))
    assert parse(with_files(content)).defects == ["document"]


def test_xml_entities_are_not_expanded():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    source = f'<!DOCTYPE svg [<!ENTITY e0 "ha">{entities}]><svg><text>&e12;</text><text>{PITCH}'
    body = body_of(with_files(source.encode()))
    assert (PITCH in body, "haha" in body) == (True, False)


def test_the_hook_passes_hostile_documents_within_dovecots_address_space():
    files = map(attachment, [*HOSTILE.values(), FILES["calendar"]])
    assert_passes(multipart(b"mixed", with_attachment(30_000_000), *files, boundary=b"outer"), 256)


@given(st.sampled_from(list(FILES.values())), st.integers(0, 999), st.binary(max_size=4))
def test_damage_costs_no_other_text_and_gives_the_same_features_each_time(content, place, junk):
    place %= len(content)
    raw = with_files(content[:place] + junk + content[place + 2 :])
    first, second = tokenize([raw, raw])
    assert first.tolist() == second.tolist()
    assert body_of(raw).startswith("See the file.")


def test_other_mail_loads_no_library_for_documents():
    raw = with_files(signed(None), b"\x89PNG")
    program = (
        "import sys; from spamfilter.features.tokenizer import tokenize;"
        "tokenize([sys.stdin.buffer.read(), 'Вчера пришла SMSка'.encode()]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], input=raw)
    unwanted = {"asn1crypto", "confusable_homoglyphs", "icalendar", "pypdfium2", "striprtf"}
    assert not unwanted & set(loaded.decode().split())
