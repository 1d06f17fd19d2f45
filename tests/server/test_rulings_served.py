"""Lists and GTUBE through the daemon, on a model that has learned nothing."""

import pytest
from servers.daemon import Daemon, exchange
from servers.host import Host
from servers.wire import NEGOTIATION, milter_message, packets
from support import sent_by

from spamfilter import Filter
from spamfilter.mail.gtube import GTUBE

FROM_EVE, FROM_ANN = sent_by("eve@evil.example"), sent_by("ann@good.example")
TEST_MAIL = FROM_ANN + GTUBE.encode()


@pytest.fixture(scope="module")
def daemon():
    with Host() as host:
        options = ("--milter", f"unix:{host.root}/milter.sock", "--reject-above", 0.9999)
        with Daemon(host, *options, "--workers", 1) as daemon:
            assert fate(daemon, TEST_MAIL, "bob") == "rejected"
            with Filter(host.model) as site:
                site.block(["@evil.example"])
                site.allow(["@good.example"])
                site.for_user("alice@example.test").allow(["eve@evil.example"])
                site.for_user("alice+shop@example.test").block(["@good.example"])
                site.for_user("dave").allow(["eve@evil.example"])
            yield daemon


def fate(daemon, raw, names):
    recipients = (f"{name}@example.test".encode() for name in names.split())
    sent = NEGOTIATION + b"".join(milter_message(raw, *recipients))
    last, *_ = (
        p for p in packets(exchange(daemon.host.root / "milter.sock", sent)) if p[0] in b"yi"
    )
    return "rejected" if last.startswith(b"y") else last.rpartition(b"=")[2][:-1].decode()


@pytest.mark.parametrize(
    ("raw", "names", "expected"),
    [
        (FROM_EVE, "bob", "rejected"),
        (FROM_EVE, "alice", "allow-list"),
        (FROM_EVE, "alice+shop", "allow-list"),
        (FROM_EVE, "bob alice", "block-list"),
        (FROM_EVE, "dave", "block-list"),
        (FROM_EVE, "postmaster", "block-list"),
        (FROM_ANN, "alice", "allow-list"),
        (FROM_ANN, "alice+shop", "block-list"),
        (b"Authentication-Results: mx; dmarc=fail\n" + FROM_EVE, "alice", "rejected"),
        (TEST_MAIL, "alice", "rejected"),
    ],
)
def test_the_milter_rejects_only_what_no_recipient_allows(daemon, raw, names, expected):
    assert fate(daemon, raw, names) == expected


def test_spamd_names_the_rule_and_does_not_call_it_untrained(daemon):
    assert daemon.spamc("-R", "-u", "bob", stdin=FROM_EVE).stdout.splitlines() == [
        b"99.9/5.0",
        b"spam; probability=1.000; log-odds=100.00; decided-by=block-list",
    ]
    assert daemon.verdict(FROM_EVE, "User: Dave") == "ham"
    daemon.wait_for_log("decided-by=allow-list")


def test_spamd_does_not_learn_gtube(daemon):
    done = daemon.spamc("-L", "ham", "-u", "@site", stdin=TEST_MAIL)
    assert (done.returncode, b"already" in done.stdout) == (0, True)
    with Filter(daemon.host.model) as site:
        assert not any(site.status().messages.values())
