"""The allow and block lists, and GTUBE: the rules that decide in the model's place."""

import base64
import copy
import io
import quopri
from email.utils import getaddresses
from textwrap import wrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mails, results, sent_by, teach

from spamfilter import BadEntryError, Cutoffs, Filter, Lesson, Method, SpamfilterError
from spamfilter.mail.author import believed_address, claimed_addresses
from spamfilter.mail.gtube import GTUBE, is_gtube

ALLOW, BLOCK = "allow-list", "block-list"
DMARC_FAILURE = b"Authentication-Results: mx.example.org; spf=pass;\n dmarc=fail (p=none)\n"
TEST_MAIL = sent_by("ann@good.example") + GTUBE.encode() + b"\n"


@pytest.fixture
def model(location):
    with Filter(location) as model:
        yield model


def rule(model, author):
    return model.classify(sent_by(author)).decided_by


def test_a_user_outranks_the_site_and_an_address_its_domain(store):
    with Filter(store) as site:
        pat = site.for_user("Pat")
        site.block(["@Shop.example", "eve@news.shop.example"])
        site.allow(["ANN@shop.example", "@news.shop.example"])
        pat.allow(["@news.shop.example"])
        pat.block(["@shop.example"])
        for author, for_site, for_pat in (
            ("bob@shop.example", BLOCK, BLOCK),
            ("Ann <Ann@SHOP.example>", ALLOW, BLOCK),
            ("ann+news@shop.example", ALLOW, BLOCK),
            ("ann@mail.shop.example", BLOCK, BLOCK),
            ("bob@a.b.news.shop.example", ALLOW, ALLOW),
            ("eve@news.shop.example", BLOCK, ALLOW),
            ("ann@myshop.example", None, None),
            ("ann@shop.example.net", None, None),
        ):
            assert (rule(site, author), rule(pat, author)) == (for_site, for_pat), author
            assert rule(site.for_user("other"), author) == for_site


def test_an_entry_is_on_one_list_and_a_bad_one_changes_nothing(model):
    assert model.allow(["a@example.org"], remove=True) == model.status().size_bytes == 0
    assert model.allow(["A@example.org", "a@example.org", "b@example.org"]) == 2
    assert model.block("b@example.org") == 1
    assert model.allow(["b@example.org"], remove=True) == 0
    for bad in (
        "",
        "@",
        "a@",
        "a@b@c",
        "example.org",
        "a b@c.d",
        "*@c.d",
        "@.c",
        "a@b..c",
        "a@\ud800",
    ):
        with pytest.raises(BadEntryError):
            model.allow(["c@example.org", bad])
    assert (model.allowed(), model.blocked()) == (["a@example.org"], ["b@example.org"])


@pytest.mark.parametrize(
    "author",
    [
        '"Doe, Ann (work)" <ann@good.example>',
        "Doe, Ann <ann@good.example>",
        "ann@good.example (Ann (at) work)",
        "ann@good.example <ann@good.example>",
        '"eve@evil.example \\" <x@y>"\n <ann@good.example>',
        "=?utf-8?q?Ann?= < ann@good.example >",
        "Änn <info@BÜCHER.example>",
        "info@xn--bcher-kva.example",
    ],
)
def test_a_real_from_field_is_allowed(model, author):
    model.allow(["ann@good.example", "@Bücher.example"])
    assert rule(model, author) == ALLOW
    assert model.classify(sent_by(author).replace(b"\n", b"\r\n")).decided_by == ALLOW


def test_no_trick_earns_an_allow(model):
    model.allow(["ann@good.example", "@bank.example", "@strasse.example"])
    for author in (
        '"ann@good.example" <eve@evil.example>',
        '"<ann@good.example>" <eve@evil.example>',
        "ann@good.example <eve@evil.example>",
        "eve@evil.example <ann@good.example>",
        "eve@evil.example (ann@good.example)",
        "eve@evil.example (\\) <ann@good.example>)",
        "ann@good.example, eve@evil.example",
        "<ann@good.example> <eve@evil.example>",
        "ann@good.example\nFrom: eve@evil.example",
        "eve@evil.example\nFROM : ann@good.example",
        "ann@good.example\nSubject: a\rFrom: eve@evil.example",
        "eve@evil.example\nSender: ann@good.example\nReply-To: ann@good.example",
        '"ann@good.example"@evil.example',
        "ann@good.example@evil.example",
        "eve@evil.example@bank.example",
        "ann@go(x)od.example",
        "ann@good.example(",
        '"Ann <ann@good.example>',
        "<@evil.example:ann@good.example>",
        "=?utf-8?q?ann@good.example?=",
        "=?utf-8?q?<ann@good.example>?=",
        "=?utf-8?q?eve=40evil.example=2C?=@bank.example",
        "ann@good.example.",
        "ann@gооd.example",
        "ann@ｇood.example",
        "eve@ban\N{KELVIN SIGN}.example",
        "eve@straße.example",
        "ann@good.example" + " " * 9_000 + ", eve@evil.example",
        "(" * 5_000 + ")" * 5_000 + "ann@good.example",
    ):
        assert rule(model, author) is None, author[:80]


def test_no_trick_escapes_a_block(model):
    model.block(["eve@evil.example", "@bad.example"])
    model.allow(["ann@good.example"])
    for author in (
        "ann@good.example, EVE@evil.example",
        "ann@good.example\nFrom: eve@evil.example",
        '"eve"@evil.example.',
        "eve (x) @ evil.example",
        "Friends: eve+1@evil.example;",
        '"a b"@mail.bad.example',
    ):
        assert rule(model, author) == BLOCK, author
    assert rule(model, '"eve@evil.example via List" <list@example.org>') is None


@given(st.lists(st.sampled_from([*'"()<>\\,;: ', "a@b.c", "d@e.f", "Name"]), max_size=7))
def test_a_believed_address_is_the_only_one_for_the_standard_parser_too(pieces):
    raw = sent_by(field := "".join(pieces))
    if address := believed_address(raw):
        assert set(claimed_addresses(raw)) == {address}
        assert {found for _, found in getaddresses([field]) if "@" in found} <= {address.decode()}


def test_failing_dmarc_loses_an_allow_but_no_block(model):
    forged = DMARC_FAILURE + sent_by("ann@good.example")
    by_model = model.classify(forged)
    model.allow(["ann@good.example"])
    assert model.classify(forged) == by_model
    assert model.classify(forged.replace(b"=fail", b"=pass")).decided_by == ALLOW
    model.block(["@good.example"])
    assert model.classify(forged).decided_by == BLOCK


@pytest.mark.parametrize(
    "options",
    [{"cutoffs": Cutoffs(0, 1)}, {"cutoffs": Cutoffs(0, 0)}, {"method": Method("bernoulli")}],
)
def test_a_list_outranks_lessons_cutoffs_and_methods(location, options):
    ham, spam = sent_by("eve@evil.example"), sent_by("ann@good.example", mails("spam", 1)[0])
    with Filter(location, **options) as model, Filter(location) as other:
        teach(model, ham=[ham], spam=[spam])
        assert not model.classify(ham).decided_by
        other.block(["eve@evil.example"])
        other.allow(["@good.example"])
        assert results(model, [ham, spam]) == [("spam", 1, 100), ("ham", 0, -100)]
        assert copy.deepcopy(model.classify(ham)).decided_by == BLOCK
        explanation = model.explain(spam)
        assert explanation.result.decided_by == ALLOW
        assert "its sender is on the site's allow list, as @good.example" in explanation.summary
        other.block(["eve@evil.example"], remove=True)
        assert not model.classify(ham).decided_by


def test_workers_give_the_same_rulings(model):
    raws = mails("ham", 200)
    model.block([f"sender{number}@example.org" for number in range(0, 50, 2)])
    found = [result for _, result in model.classify_many(enumerate(raws), jobs=2)]
    assert [r.decided_by for r in found] == [model.classify(raw).decided_by for raw in raws]
    assert 50 < sum(result.decided_by == BLOCK for result in found) < 150


def test_lists_survive_export_and_import(store):
    with Filter("source") as source, Filter(store) as target:
        source.allow(["ann@good.example"])
        source.for_user("pat").block(["@good.example"])
        source.export_to(exported := io.BytesIO())
        target.block(["old@example.org"])
        with pytest.raises(SpamfilterError, match="not empty"):
            target.import_from(io.BytesIO(exported.getvalue()))
        target.import_from(io.BytesIO(exported.getvalue()), replace=True)
    with Filter(store, copies="other") as target:
        assert (target.allowed(), target.blocked()) == (["ann@good.example"], [])
        assert rule(target.for_user("pat"), "ann@good.example") == BLOCK


def test_another_host_follows_each_change(postgres):
    url = postgres.new_database()
    with Filter(url) as one, Filter(url, copies="two") as two:
        for change, expected in (
            (lambda: one.allow(["ann@good.example"]), ALLOW),
            (lambda: one.block(["ann@good.example"]), BLOCK),
            (lambda: one.for_user("pat").allow(["@example"]), ALLOW),
            (lambda: one.remove_user("PAT"), BLOCK),
            (lambda: one.block(["ann@good.example"], remove=True), None),
        ):
            change()
            two.sync()
            assert rule(two.for_user("pat"), "ann@good.example") == expected


def test_removing_a_user_leaves_no_trace_and_spares_the_others(model, location):
    teach(model, ham=mails("ham", 3), spam=mails("spam", 3))
    for name in ("patricia", "sam"):
        teach(model.for_user(name), spam=mails("spam", 2, first=10))
        model.for_user(name).allow([f"friend@{name}.example"])
    model.for_user("lee").block(["@a.example", "@b.example"])
    lee, _, sam = model.users()
    assert lee == ("lee", {"ham": 0, "spam": 0}, 0, None, 0, 2)
    assert (sam.messages["spam"], sam.allowed) == (2, 1)
    assert [model.remove_user(name) for name in ("Patricia", "patricia", "")] == [
        True,
        False,
        False,
    ]
    assert model.users() == [lee, sam]
    assert model.status().messages == {"ham": 3, "spam": 3}
    assert not any(b"patricia" in path.read_bytes() for path in location.iterdir())
    model.verify()


def test_gtube_outranks_an_allow_and_a_correspondent(model):
    assert model.classify(GTUBE).decided_by == "gtube"
    sent = b"From: me@example.org\nTo: ann@good.example\n\nHello\n"
    model.learn_many([(None, Lesson(sent, "ham", sent=True))])
    model.allow(["ann@good.example"])
    assert model.for_user("pat").classify(TEST_MAIL).verdict == "spam"
    assert "GTUBE" in str(model.explain(TEST_MAIL))


@pytest.mark.parametrize("label", ["ham", "spam"])
def test_gtube_is_never_learned(model, label):
    for view in (model, model.for_user("pat")):
        assert view.learn(TEST_MAIL, label) == "gtube"
        assert not any(view.status().messages.values())


@pytest.mark.parametrize(("line", "expected"), [(GTUBE, True), (GTUBE[:-1], False)])
def test_gtube_is_found_wherever_an_encoder_breaks_the_line(line, expected):
    for offset in range(80):
        text = f"{'a' * offset}{line}\n".encode()
        head = b"Content-Transfer-Encoding: %b\n\n%b"
        assert is_gtube(head % (b"quoted-printable", quopri.encodestring(text))) is expected
        for width in (64, 76):
            encoded = "\r\n".join(wrap(base64.b64encode(text).decode(), width)).encode()
            assert is_gtube(head % (b"Base64", encoded)) is expected
