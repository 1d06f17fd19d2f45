import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.evidence import gather
from spamfilter.features.tokenizer import split_relations, tokenize
from spamfilter.mail.message import parse

SHOP = "Fern Shop <orders@mail.fernshop.co.uk>"
HTML = "Content-Type: text/html"


def relations(*fields, sender=SHOP, body="Hello"):
    raw = "\n".join([*fields, f"From: {sender}", "", body]).encode()
    return set(gather(parse(raw)).relations)


@pytest.mark.parametrize(
    ("sender", "expected"),
    [
        (SHOP, "name-spells-domain"),
        ("Crédit Rives <a@credit-rives.example>", "name-spells-domain"),
        ("City Water Board <a@cwb.example>", "name-spells-domain"),
        ("Fern Shop <a@fernshop.other.example>", "name-unlike-address"),
        ("The Bank <a@theatre.example>", "name-unlike-address"),
        ('"Lee, Ann" <ann.lee@post.example>', "name-spells-mailbox"),
        ("ann@post.example (Ann Lee)", "name-spells-mailbox"),
        ("Банк Север <a@sever.example>", "name-in-other-script"),
        ("a@post.example", "name-is-missing"),
        ('"a@post.example" <a@post.example>', "name-is-own-address"),
        ('"help@bank.example" <a@post.example>', "name-is-other-address"),
        ("Final_Notice <a@post.example>", "name-is-decorated"),
        ("a@xkqzvbtr.example", "domain-looks-random"),
        ("xkqzvbtr@post.example", "mailbox-looks-random"),
        ("a@one.two.post.example", "domain-is-deep"),
        ("a@example.firebaseapp.com", "domain-is-rented"),
    ],
)
def test_the_from_field(sender, expected):
    assert expected in relations(sender=sender)


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("Reply-To: Help <help@FERNSHOP.co.uk>", "replies-at-home"),
        ("Reply-To: help@other.co.uk", "replies-elsewhere"),
        ("Return-Path: <b@bounce.fernshop.co.uk>", "bounces-at-home"),
        ("Message-ID: <1@relay.example>", "id-elsewhere"),
        ("DKIM-Signature: v=1; d=fernshop.co.uk; s=a", "signed-at-home"),
        ("DKIM-Signature: v=1; bh=d=fernshop.co.uk; d=relay.example", "signed-elsewhere"),
        ("List-Unsubscribe: <mailto:stop@fernshop.co.uk>", "unsubscribe-at-home"),
        (
            "List-Post: <mailto:l@lists.example>\nReply-To: l@lists.example",
            "list-replies-elsewhere",
        ),
        ("To: undisclosed-recipients:;", "to-nobody"),
        ("To: orders@mail.fernshop.co.uk", "to-its-sender"),
        ("To: ann@fernshop.co.uk, bo@post.example", "to-senders-domain"),
        ("To: Anna Lee <al7@post.example>\nSubject: Anna, it is here", "subject-has-your-name"),
        ("To: alee7+a@post.example\nSubject: ALee7, act now", "subject-has-your-mailbox"),
        ("Subject: RE: your order", "reply-to-nothing"),
        ("Subject: Re: your order\nIn-Reply-To: <1@post.example>", "reply-to-a-message"),
    ],
)
def test_the_other_fields(field, expected):
    assert expected in relations(field)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Hello", "links-nowhere"),
        ("See https://www.fernshop.co.uk/a and https://other.example", "links-at-home"),
        ('<a href="https://fernshop.co.uk.other.example/">Go</a>', "links-elsewhere"),
        ('<a href="http://192.0.2.7/">Go</a>', "link-to-ip-address"),
        ('<a href="https://example.pages.dev/">Go</a>', "link-to-rented-host"),
        ("See https://example.pages.dev and http://192.0.2.7", "links-to-nobodys-domain"),
        ('<a href="https://a.example/">www.example.com/in</a>', "link-shows-other-site"),
        ('<a href="https://a.example/">https://fernshop.co.uk</a>', "link-shows-sender"),
        ('<a href="https://go.example.com/">example.com</a>', "link-shows-its-target"),
        ('<a href="https://a.example/#1">Go</a><a href="https://a.example/#2">Stop</a>',
         "links-to-one-page"),
        ('<a href="https://a.example/"><img src="https://i.a.example/1"></a>', "images-with-links"),
    ],
)  # fmt: skip
def test_links_and_images(body, expected):
    assert expected in relations(HTML, body=body)


def test_a_signature_may_name_the_domain_that_the_name_does_not():
    sender = "Ann Lee <hello@fern-shop.example>"
    assert "text-spells-domain" in relations(sender=sender, body="Yours, Ann at Fern Shop")
    assert "text-spells-domain" not in relations(sender=sender, body="Yours, Ann")


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("dkim=pass header.d=fernshop.co.uk", {"dkim-passes-at-home", "proven:fernshop.co.uk"}),
        ("dkim=pass header.d=relay.example", {"dkim-passes-elsewhere", "sender-unproven"}),
        ("dmarc=pass header.from=other.example", {"unproven:fernshop.co.uk"}),
        ("spf=softfail; dmarc=none", {"spf-fails", "dmarc-is-unknown", "spells-domain+unproven"}),
    ],
)
def test_the_own_servers_checks(said, expected):
    received = "Received: from a by mx.home.example"
    assert expected <= relations(f"Authentication-Results: mx.home.example; {said}", received)
    assert relations(received, f"Authentication-Results: a.example; {said}") == relations()


def test_missing_parts_give_no_relation():
    assert relations("To: ann@post.example") == {
        "name-spells-domain",
        "links-nowhere",
        "spells-domain+links-nowhere",
    }
    [features] = tokenize([b"Subject: no sender\n\nHello"])
    assert not len(split_relations(features)[1])


@given(st.text('a1.@<>()"=;:/, é\0-', max_size=30))
def test_any_value_is_read(value):
    names = ("To", "Reply-To", "Received", "List-Unsubscribe", "Authentication-Results")
    fields = [f"{name}: {value}" for name in names]
    assert relations(*fields, sender=f"{value} <a@b.example>", body=f"http://{value}")
    assert all(relations(*fields, sender=value))
