"""What the milter may hold or reject: only mail that is spam for everyone whom it concerns."""

import shutil
import smtplib
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest
from servers.daemon import Daemon, exchange
from servers.host import Host, verdict_fields, wait_for
from servers.postfix import Postfix
from servers.wire import NEGOTIATION, converse, milter_message, packets
from support import DATA

from spamfilter import Filter
from spamfilter.server import handler
from spamfilter.server.envelope import MAX_RECIPIENT_CHARACTERS
from spamfilter.server.milter import Milter, packet
from spamfilter.server.model_handle import ModelHandle, SharedFlag
from spamfilter.server.policy import Policy

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
OTHER = (DATA / "ham/patch.eml").read_bytes()
LOGGED_IN = packet(b"D", b"M{auth_type}\0PLAIN\0{auth_authen}\0alice\0")


def teach_layers(location):
    with Filter(location) as site:
        site.learn(SPAM, "spam")
        site.learn(OTHER, "ham")
        for name in ("alice@example.test", "dave", "erin+lists@example.test"):
            site.for_user(name).learn(SPAM, "ham")
        for name in ("carol@example.test", "erin@example.test"):
            site.for_user(name).learn(SPAM, "spam")


@pytest.fixture(scope="module")
def postfix():
    with Host() as host:
        server = Postfix(host)
        for recipe in ("systemd", "postfix"):
            host.shell(host.follow(recipe, "--owner", "root")["Run as root"])
        teach_layers(host.model)
        with server, Daemon(host, "--reject-above", 0.95, "--workers", 1):
            yield server


def fate(postfix, names, login=None):
    """Send the spam, and return "rejected" or the verdict with which it is delivered."""
    with postfix.smtp() as client:
        if login:
            assert client.docmd("XCLIENT", f"LOGIN={login}")[0] == 220
        try:
            addresses = [f"{name}@example.test" for name in names]
            client.sendmail("sender@example.test", addresses, SPAM.replace(b"\n", b"\r\n"))
        except smtplib.SMTPDataError as error:
            return {550: "rejected"}[error.smtp_code]
    wait_for(lambda: len(list(postfix.maildir.glob("new/*"))) == len(names), postfix.log)
    for path in postfix.maildir.glob("new/*"):
        [field] = verdict_fields(path.read_bytes())
        path.unlink()
    return field.split()[1].rstrip(b";").decode()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("bob", "rejected"),
        ("bob+shop", "rejected"),
        ("bob carol", "rejected"),
        ("postmasters", "rejected"),
        ("erin+shop", "rejected"),
        ("alice", "ham"),
        ("Alice+shop", "ham"),
        ("erin+lists", "ham"),
        ("bob alice", "spam"),
        ("carol alice+shop", "spam"),
        ("dave", "spam"),
        ("PostMaster", "spam"),
        ("bob postmaster+help", "spam"),
        ("abuse", "spam"),
    ],
)
def test_postfix_rejects_only_what_is_spam_for_every_recipient(postfix, names, expected):
    assert fate(postfix, names.split()) == expected


def test_postfix_takes_anything_from_a_sender_who_has_logged_in(postfix):
    assert fate(postfix, ["bob"], login="alice") == "spam"
    assert fate(postfix, ["bob"]) == "rejected"


def scans(*parts, **policy):
    return converse(Milter(Policy(hold_above=0.95, **policy)), [NEGOTIATION, *parts])[1]


def test_a_login_counts_for_its_own_message_alone():
    message = milter_message(SPAM, b"bob")
    anonymous = packet(b"D", b"M{auth_authen}\0\0")
    asked = scans(LOGGED_IN, *message, *message, anonymous, *message)
    assert [scan.stop_above for scan in asked] == [1, 0.95, 0.95]


@pytest.mark.parametrize(
    "recipients",
    [
        [b"Postmaster"],
        [b'"postmaster"@example.test'],
        [b"@relay.test:postmaster@example.test"],
        [b"%09d" % number for number in range(MAX_RECIPIENT_CHARACTERS // 10)],
    ],
    ids=["no domain", "quoted", "routed", "too many to ask"],
)
def test_other_mail_that_is_never_stopped(recipients):
    assert scans(*milter_message(SPAM, *recipients))[0].stop_above == 1


@pytest.mark.parametrize(
    ("address", "delimiter", "fallback"),
    [
        (b"a-b+c@d", "+", "a-b@d"),
        (b"a-b+c@d", "+-", "a@d"),
        (b"a+b@d", "", None),
        (b"+a@d", "+", None),
    ],
)
def test_the_delimiter_is_the_sites_choice(address, delimiter, fallback):
    [scan] = scans(*milter_message(SPAM, address), recipient_delimiter=delimiter)
    assert scan.fallback_layer == fallback


def test_mail_is_spared_if_its_recipients_cannot_all_be_asked_in_time(location, monkeypatch):
    teach_layers(location)
    names = [b"user%d" % number for number in range(30)]
    asked = scans(*milter_message(SPAM, *names[:3]), *milter_message(SPAM, *names))
    monkeypatch.setattr(handler, "time", SimpleNamespace(monotonic=count(step=0.1).__next__))
    with closing(ModelHandle(lambda: Filter(location), SharedFlag())) as models:
        few, many = handler.RequestHandler(models, None, None, None).classify(asked)
    assert few.lowest_probability == few.result.probability == many.result.probability > 0.95
    assert many.lowest_probability == 0


def test_nothing_is_held_against_a_recipient_or_while_the_model_is_missing():
    def is_held(name):
        sent = NEGOTIATION + b"".join(milter_message(SPAM, name + b"@example.test"))
        return any(reply.startswith(b"q") for reply in packets(exchange(milter, sent)))

    with Host() as host:
        teach_layers(host.model)
        milter = host.root / "milter.sock"
        with Daemon(host, "--milter", f"unix:{milter}", "--hold-above", 0.95) as daemon:
            assert [is_held(name) for name in (b"bob", b"dave", b"abuse")] == [True, False, False]
            daemon.wait_for_log("milter spare id='QUEUE1' user='abuse@example.test' verdict=spam")
            shutil.rmtree(host.model)
            assert not is_held(b"bob")
            daemon.wait_for_log(f"model {host.model} is missing")
            teach_layers(host.model)
            daemon.wait_for_log(f"model {host.model} has appeared")
            assert is_held(b"bob")
