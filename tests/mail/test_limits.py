import base64
import os
import re
import resource

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ENVELOPE, FRAGMENTS, multipart, report, spamfilter, write
from test_hidden import HIDDEN, HTML

from spamfilter import Filter
from spamfilter.mail.header import MAX_READ_BYTES
from spamfilter.mail.message import parse
from spamfilter.mail.parts import MAX_DASHED_LINES, MAX_PARTS

FORGED = b"X-Spamfilter: ham\n"
VERDICT = re.compile(rb"X-Spamfilter: (ham|unsure|spam); [^\n]*\n")


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=%d.\n\n--%d.\n"
    return b"".join(level % (n, n) for n in range(depth)) + b"\nreadable\n"


def numbered(template, count):
    return b"".join(template % n for n in range(count))


def with_attachment(size):
    picture = b"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n"
    return multipart(
        b"mixed", picture + base64.encodebytes(bytes(57)) * (size // 77), b"\nreadable"
    )


def assert_passes(raw, mebibytes, forged_at=0):
    done = spamfilter(
        "filter",
        env=os.environ | {"SPAMFILTER_MODEL": ""},  # a named one would be reported missing
        stdin=raw[:forged_at] + FORGED + raw[forged_at:],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2),
    )
    assert (done.returncode, done.stderr) == (0, b"")
    is_whole = done.stdout[VERDICT.match(done.stdout).end() :] == raw
    assert is_whole


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"Subject: x\n\n" + b"a" * 50_000_000,
        lambda: b"Subject: " + b"a" * 50_000_000,
        lambda: nested(20_000),
        lambda: HTML + b"<div hidden>" * 1_000_000,
        lambda: HTML + b"<p>" + numbered(b"<b id=%d>", 2_000) + b"<p>x" * 20_000,
        lambda: HTML + b"<p><a href='>" + b"x" * 1_000_000 + b"<'>" + b"<p>x" * 4_000,
        lambda: HTML + b"x" * 3_000_000 + b"<table>" + b"x<tr a=b>" * 4_000,
    ],
    ids=["line", "field", "parts", "tags", "open tags", "open link", "growing text"],
)
def test_hostile_mail_passes_whole(make):
    assert_passes(make(), 1024)


@pytest.mark.parametrize("size", [5_000_000, MAX_READ_BYTES + 1_000])
def test_a_forged_verdict_goes_from_the_end_of_any_header(size):
    head = b"X-Note: a\n" * (size // 10)
    assert_passes(head + b"\nbody\n", 1024, forged_at=len(head))


@pytest.mark.parametrize("size", [30_000_000, 2 * MAX_READ_BYTES])
def test_large_mail_is_scored_within_dovecots_address_space(size):
    assert_passes(with_attachment(size), 256)


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"<style>p{%b}</style><p>x" % (b"top:0;" * 600_000),
        lambda: b"<style>%b{top:0}</style><p>x" % (b"ab " * 1_200_000),
        lambda: b"<style>p{top:0}</style><p class='%b'>x" % numbered(b"%x ", 600_000),
    ],
    ids=["declarations", "selector", "classes"],
)
def test_huge_styles_are_read_within_dovecots_address_space(make):
    assert_passes(HTML + make(), 256)


def test_what_follows_long_headers_and_deep_nesting_is_read():
    assert parse(nested(20_000)).text.split() == ["readable"]
    late = b"Subject: late\nContent-Transfer-Encoding: base64\n\ncmVhZGFibGU="
    message = parse(b"X-Note: a\n" * 50_000 + late)
    assert (message.text, message.subject()) == ("readable\n", "late")
    assert message.defects == ["headers"]


@pytest.mark.parametrize(
    ("make", "defect"),
    [
        (lambda: multipart(b"mixed", *[b"\nreadable"] * MAX_PARTS), "parts"),
        (lambda: multipart(b"mixed", b"\nreadable" + b"\n--\n--x" * MAX_DASHED_LINES), "parts"),
        (lambda: HTML + b"<b>" * 300_000 + b"readable", "markup"),
        (lambda: HTML + b"<p" + numbered(b" a%d", 300_000) + b">readable", "markup"),
        (lambda: HTML + numbered(b"<body a%d>", 4_000) + b"readable", "markup"),
        (lambda: HTML + b"<style>" + b"<div>" * 20_000 + b"</style>readable", "markup"),
        (lambda: b"\nreadable" + b" " * MAX_READ_BYTES, "size"),
    ],
    ids=["parts", "dashes", "tags", "attributes", "bodies", "uncut tags", "size"],
)
def test_past_a_limit_what_was_read_is_kept(make, defect):
    message = parse(make())
    assert message.text.split(None, 1)[0] == "readable"
    assert defect in message.defects


def test_training_learns_what_the_hook_would_score():
    raw = b"Subject: large\n" + with_attachment(MAX_READ_BYTES + 1_000_000)
    assert report("train", "--spam", write("box", ENVELOPE + raw))["learned"]["spam"] == 1
    assert spamfilter("filter", stdin=raw).stdout.startswith(b"X-Spamfilter: spam;")


MARKUP = st.sampled_from([piece.encode() for html in HIDDEN for piece in html.split("%s")])


def test_any_bytes_classify(location):
    @given(st.lists(FRAGMENTS | MARKUP | st.binary(max_size=8), max_size=30).map(b"".join))
    def classifies(raw):
        for message in (raw, HTML + raw):
            assert 0 <= model.classify(message).probability <= 1

    with Filter(location) as model:
        classifies()
