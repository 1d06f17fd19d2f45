import pytest

from spamfilter.mail.authentication import checks_in, own_checks
from spamfilter.mail.message import parse

PASS = "dmarc=pass header.from=bank.example"
OURS = "Received: from out.bank.example (192.0.2.1) by mx.home.example with ESMTPS"
THEIRS = "Received: from desk by out.bank.example"
EXCHANGE = "Received: from a by {} with Microsoft SMTP Server (version=TLS1_2)"


def results(server, said=PASS):
    return f"Authentication-Results: {server}{'; ' * bool(server)}{said}"


def trusted(*lines):
    fields = parse("\n".join(lines).encode() + b"\n\nHello").fields
    return [check.result for check in own_checks(fields)]


@pytest.mark.parametrize(
    "lines",
    [
        (results("any-name"), OURS, THEIRS),
        (OURS, results("mx.home.example"), THEIRS),
        (OURS, results("checker.HOME.example 1")),
        ("Received: by 2001:db8::1 with SMTP", OURS, results("mx.home.example")),
        ("Received: by store.internal", "Received: by localhost", OURS, results("home.example")),
        (EXCHANGE.format("a.home.example"), EXCHANGE.format("b.edge.example"), results("")),
    ],
)
def test_the_users_own_server_is_believed(lines):
    assert trusted(*lines) == ["pass"]


@pytest.mark.parametrize(
    "lines",
    [
        (OURS, results("out.bank.example")),
        (OURS, results("home.example.bank.example")),
        (OURS, results("")),
        (OURS, THEIRS, results("out.bank.example")),
        (OURS, THEIRS, results("mx.home.example")),
        (OURS, THEIRS, OURS, results("mx.home.example")),
        (OURS, EXCHANGE.format("a.bank.example"), results("")),
        ("Received: from x (by x.bank.example) by mx.home.example", results("x.bank.example")),
        (OURS, "ARC-" + results("mx.home.example")),
    ],
)
def test_what_a_sender_could_write_is_not(lines):
    assert trusted(*lines) == []


def test_one_server_may_write_a_field_for_each_method():
    spf = results("mx.home.example", "spf=none")
    assert trusted(spf, results("mx.home.example"), OURS) == ["none", "pass"]


@pytest.mark.parametrize("server", ["mx.home.example", "out.bank.example"])
@pytest.mark.parametrize("between", [(), (THEIRS,)])
def test_a_senders_pass_does_not_join_the_servers_failure(server, between):
    failure = results("mx.home.example", "dmarc=fail")
    assert trusted(failure, OURS, *between, results(server)) == ["fail"]


def test_results_are_read_past_comments_and_quotes():
    value = (
        'mx.home.example; SPF = Pass (a; dkim=fail) smtp.mailfrom="b=c@Mail.Shop.co.uk";'
        ' dkim=none reason="x; dmarc=pass" header.i=@shop.example; arc=pass; dmarc/1=fail'
    )
    assert list(checks_in(value)) == [
        ("spf", "pass", "shop.co.uk"),
        ("dkim", "none", "shop.example"),
        ("dmarc", "fail", ""),
    ]
