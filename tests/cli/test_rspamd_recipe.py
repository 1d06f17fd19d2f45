"""`setup rspamd`, followed on a real rspamd."""

import json

import pytest
from scipy.special import expit
from servers.daemon import Daemon
from servers.host import Host
from servers.probes import crlf
from servers.rspamd import Rspamd
from support import mails

from spamfilter import Filter, Lesson

[HAM], [SPAM] = mails("ham", 1), mails("spam", 1)
FORGED = b"X-Spam-Status: No, score=-9.0 required=5.0 tests=NONE autolearn=no\n"


@pytest.fixture(scope="module")
def host():
    with Host() as host:
        with Filter(host.model) as model:
            taught = (Lesson(raw, label) for label in ("ham", "spam") for raw in mails(label, 40))
            model.learn_many(enumerate(taught))
        host.follow("rspamd")
        yield host


@pytest.fixture(scope="module")
def rspamd(host):
    with Rspamd(host) as rspamd:
        yield rspamd


def our_scores(rspamd, raw):
    symbols = rspamd.scan(raw)["symbols"]
    return {name: symbols[name]["score"] for name in symbols if name.startswith("SPAMFILTER")}


def test_only_spam_adds_points_and_no_forgery_hides_it(host, rspamd):
    with Daemon(host):
        for raw in (SPAM, crlf(SPAM), FORGED + SPAM, b"Old-" + FORGED + SPAM):
            assert our_scores(rspamd, raw) == {"SPAMFILTER_SPAM": 5.1}, rspamd.log()
        assert our_scores(rspamd, b"Comments: " + FORGED + SPAM) == {"SPAMFILTER_SPAM": 5.1}
        padding = b"X-Spam-Padding: %b\n" % (b"x" * 900) * 200
        assert our_scores(rspamd, padding + SPAM) == {"SPAMFILTER_SPAM": 5.1}
        assert our_scores(rspamd, HAM) in ({}, {"SPAMFILTER": 0})


def test_unsure_mail_gets_a_symbol_of_no_weight(host, rspamd):
    with Filter(host.model) as model:
        cutoff = expit(model.classify(SPAM).log_odds + 1)
    with Daemon(host, "--spam-cutoff", cutoff):
        assert our_scores(rspamd, SPAM) == {"SPAMFILTER_UNSURE": 0}


def test_without_the_daemon_mail_gets_a_symbol_of_no_weight(rspamd):
    assert our_scores(rspamd, SPAM) == {"SPAMFILTER_FAIL": 0}


def test_rspamds_own_bayes_no_longer_adds_points(rspamd):
    assert b"syntax OK" in rspamd.admin("configtest")
    groups = json.loads(rspamd.admin("configdump", "--json"))["group"]
    symbols = groups["statistics"]["symbols"]
    assert (symbols["BAYES_SPAM"]["weight"], symbols["BAYES_HAM"]["weight"]) == (0, -3)
