"""The protocols without sockets: whole, byte by byte, and with whatever else may arrive."""

import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.wire import NEGOTIATION, SPAM, converse, milter_message, outcome, packets, request

from spamfilter import Cutoffs, Label
from spamfilter.mail.authentication import own_checks
from spamfilter.mail.message import parse
from spamfilter.server.address import TcpAddress, UnixAddress, parse_address
from spamfilter.server.events import ProtocolError, Scan, Teach
from spamfilter.server.milter import Milter, packet
from spamfilter.server.policy import Policy
from spamfilter.server.scrape import MetricsHttp
from spamfilter.server.spamd import Spamd, points

RAW = b"Subject:  caf\xe9,\n\tfolded\nTo:reader@example.test\n\nBody.\n"
HAM = Cutoffs().decide(-3.0)
SPAM_TEXT = b"spam; probability=0.998; log-odds=6.00"
OK = b"SPAMD/1.1 0 EX_OK\r\n"


def talk(protocol, data, result=SPAM, **policy):
    whole = converse(protocol(Policy(**policy)), [data], result)
    single_bytes = [data[n : n + 1] for n in range(len(data))]
    assert converse(protocol(Policy(**policy)), single_bytes, result) == whole
    return whole


def milter(*parts, result=SPAM, negotiation=NEGOTIATION, **policy):
    sent, asked = talk(Milter, negotiation + b"".join(parts), result, **policy)
    # Without the negotiation, and the reply to the sender.
    return packets(sent)[2:], asked


def test_the_milter_rebuilds_the_message_and_inserts_the_verdict():
    replies, [scan] = milter(*milter_message(RAW, b"Reader@example.test"), packet(b"Q"), b"junk")
    assert scan == Scan(RAW.replace(b"\n", b"\r\n"), "reader@example.test", "QUEUE1")
    assert replies == [b"i\0\0\0\0X-Spamfilter\0 " + SPAM_TEXT + b"\0", b"c"]


@pytest.mark.parametrize(("server", "is_own"), [(b"mx.site.org", True), (b"other.org", False)])
def test_the_milter_believes_only_the_results_of_its_own_server(server, is_own):
    raw = b"Authentication-Results: %b; dmarc=pass header.from=bank.org\n%b" % (server, RAW)
    connect = packet(b"D", b"Cj\0mx.site.org\0")
    _, [*checked, plain] = milter(connect, *milter_message(raw) * 2, *milter_message(RAW))
    assert [bool(own_checks(parse(scan.raw).fields)) for scan in checked] == [is_own] * 2
    assert plain.raw.startswith(b"Subject:")


def test_the_milter_asks_only_for_what_is_offered_and_then_answers_each_step():
    negotiation = packet(b"O", struct.pack("!III", 2, 0x1F, 0x7F))
    steps = [packet(b"M", b"<>\0"), packet(b"L", b"Subject\0hi\0"), packet(b"E", b"last")]
    sent, [scan] = talk(Milter, negotiation + b"".join(steps))
    inserted = b"i\0\0\0\0X-Spamfilter\0" + SPAM_TEXT + b"\0"
    assert packets(sent) == [b"O" + struct.pack("!III", 2, 0x11, 0), b"c", b"c", inserted, b"c"]
    assert scan.raw == b"Subject: hi\r\n\r\nlast"


def test_forged_fields_go_highest_first_even_past_the_size_limit():
    forged = b"X-Spamfilter: a\nx-spamfilter: b\nX-Spam-Flag: YES\nX-SPAMFILTER : c\n"
    replies, [scan] = milter(*milter_message(forged + RAW), max_message_bytes=10)
    assert replies[:-2] == [b"m\0\0\0%cX-Spamfilter\0\0" % index for index in (3, 2, 1)]
    assert len(scan.raw) == 10


@pytest.mark.parametrize("between", [b"", packet(b"A") * 2, packet(b"K")])
def test_nothing_carries_over_to_the_next_message(between):
    abandoned = milter_message(b"X-Spamfilter: ham\n" + RAW, b"first")[:-1]
    replies, [scan] = milter(*abandoned, between, *milter_message(RAW, b"second"))
    assert (replies[1:], [scan]) == milter(*milter_message(RAW, b"second"))


@pytest.mark.parametrize(
    ("recipients", "layer"),
    [([], None), ([b"a", b"b"], None), ([b"a", b"b", b"b"], None), ([b"\xe9/.."], "\udce9/..")],
)
def test_only_a_sole_recipient_gets_a_layer(recipients, layer):
    assert milter(*milter_message(RAW, *recipients))[1][0].layer == layer


@pytest.mark.parametrize(
    ("result", "policy", "commands"),
    [
        (SPAM, {"reject_above": 0.99, "hold_above": 0.95}, b"y"),
        (SPAM, {"reject_above": 0.999, "hold_above": 0.95}, b"iqc"),
        (HAM, {"reject_above": 0.95, "with_flag": True}, b"ic"),
        (Cutoffs().decide(900), {"with_flag": True}, b"iic"),
        (None, {"reject_above": 0.0, "hold_above": 0.0}, b"ic"),
        (None, {"defer_on_error": True}, b"t"),
    ],
)
def test_what_becomes_of_a_message(result, policy, commands):
    replies, _ = milter(*milter_message(RAW), result=result, **policy)
    assert b"".join(reply[:1] for reply in replies) == commands


@pytest.mark.parametrize(
    "data",
    [
        b"GET / HTTP/1.0\r\n",
        b"\0\0\0\0",
        packet(b"E"),
        packet(b"O", b"short"),
        packet(b"O", struct.pack("!III", 6, 0x01, 0)),
        NEGOTIATION + packet(b"?"),
    ],
)
def test_the_milter_refuses_nonsense(data):
    with pytest.raises(ProtocolError):
        converse(Milter(Policy()), [data])


@pytest.mark.parametrize(
    ("verb", "version", "result", "reply"),
    [
        ("CHECK", "1.5", SPAM, b"Spam: True ; 8.1 / 5.0\r\n\r\n"),
        ("CHECK", "1.5", None, b"Spam: False ; 0.0 / 5.0\r\n\r\n"),
        ("REPORT", "1.2", SPAM, b"Spam: True ; 8.1 / 5.0\r\n\r\n" + SPAM_TEXT + b"\n"),
        ("REPORT_IFSPAM", "1.5", HAM, b"Spam: False ; -0.9 / 5.0\r\nContent-length: 0\r\n\r\n"),
    ],
)
def test_spamd_replies(verb, version, result, reply):
    data = request(verb, RAW, "User: Alice", version=version) + b"\r\ntrailing"
    scan = Scan(RAW, "alice", asks_if_trained=verb == "REPORT_IFSPAM")
    assert talk(Spamd, data, result) == (OK + reply, [scan])


@pytest.mark.parametrize("verb", ["PROCESS", "HEADERS"])
@pytest.mark.parametrize("version", ["1.2", "1.5"])
def test_returned_mail_has_a_length_in_every_version(verb, version):
    head, body = talk(Spamd, request(verb, RAW, version=version))[0].split(b"\r\n\r\n", 1)
    assert head.endswith(b"\r\nContent-length: %d" % len(body))


def test_spamd_reads_to_the_end_without_a_length_and_inflates():
    assert talk(Spamd, b"CHECK SPAMC/1.0\n\n" + RAW)[1] == [Scan(RAW, None)]
    assert talk(Spamd, request("CHECK", zlib.compress(RAW), "Compress: zlib"))[1][0].raw == RAW
    assert talk(Spamd, b"SKIP SPAMC/1.5\r\n\r\n") == (b"", [])


@pytest.mark.parametrize(
    ("fields", "policy", "lessons"),
    [
        (["Message-class: spam", "Set: local, remote", "User: bob"], {}, [("bob", Label.SPAM)]),
        (["Message-class: ham", "Set: local", "User: @site"], {}, [(None, Label.HAM)]),
        (["Remove: local", "User: bob"], {"per_user": False}, [(None, None)]),
        (["Message-class: spam", "Set: remote"], {}, []),
    ],
)
def test_tell(fields, policy, lessons):
    _, asked = talk(Spamd, request("TELL", RAW, *fields), **policy)
    assert asked == [Teach(RAW, *lesson) for lesson in lessons]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"EHLO there\r\n", 76),
        (b"x" * 10_000, 76),
        (b"CHECK SPAMC/1.5\r\nUser: a", 76),
        (b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (request("CHECK", RAW)[:-1], 76),
        (request("CHECK", RAW, "Compress: zlib"), 76),
        (request("CHECK", zlib.compress(RAW)[:-5], "Compress: zlib"), 76),
        (request("TELL", RAW, "Set: local"), 76),
        (request("TELL", RAW, "Message-class: ham", "Set: local", "Remove: local"), 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 1001\r\n\r\n", 65),
        (b"CHECK SPAMC/1.5\r\n\r\n" + b"x" * 1001, 65),
        (request("CHECK", zlib.compress(b"x" * 100_000), "Compress: zlib"), 65),
    ],
    ids=lambda value: str(value)[:30],
)
def test_spamd_refuses_with_a_code(data, code):
    with pytest.raises(ProtocolError) as caught:
        converse(Spamd(Policy(max_message_bytes=1000)), [data])
    assert caught.value.last_reply.startswith(b"SPAMD/1.0 %d " % code)


@given(st.floats(-1e4, 1e4) | st.floats(2.8, 3.1), st.floats(0, 1) | st.just(0.95))
def test_points_agree_with_the_verdict_as_printed(log_odds, cutoff):
    result = Cutoffs(0, cutoff).decide(log_odds)
    assert (float(f"{points(result, cutoff):.1f}") >= 5) == (result.verdict == "spam")


_PIECES = [
    *milter_message(RAW, b"a"),
    NEGOTIATION,
    *request("PROCESS", RAW, "User: a", "Compress: zlib").splitlines(keepends=True),
    b"TELL SPAMC/1.5\r\n",
    b"GET /metrics",
]


@given(
    st.sampled_from([Milter, Spamd, MetricsHttp]),
    st.sampled_from([b"", NEGOTIATION, b"HEADERS SPAMC/1.5\r\n"]),
    st.lists(
        st.sampled_from(_PIECES)
        | st.binary(max_size=9)
        | st.builds(packet, st.sampled_from([*b"D L R B E M O".split()]), st.binary(max_size=14))
    ),
)
def test_how_bytes_are_cut_up_changes_nothing_and_only_protocol_errors_escape(make, start, chunks):
    whole = outcome(make(Policy()), [start + b"".join(chunks)])
    assert outcome(make(Policy()), [start, *chunks]) == whole


def test_addresses():
    assert parse_address("783") == TcpAddress("127.0.0.1", 783)
    assert parse_address("[::1]:783") == TcpAddress("::1", 783)
    assert parse_address("unix:/run/a:b") == UnixAddress("/run/a:b")
    for text in (":783", "unix:", "/run/socket", "host:0", "host:65536", "::1:783", "inet:host:25"):
        with pytest.raises(ValueError):  # noqa: PT011 - the settings word the error
            parse_address(text)
