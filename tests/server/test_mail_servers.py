"""Real mail servers and clients, set up by the very recipes that `setup` prints."""

import os
import pty
import pwd
import re
import select
import smtplib
import subprocess
from contextlib import ExitStack

import pytest
from servers.daemon import Daemon, connect
from servers.exim import Exim
from servers.host import (
    PATIENCE_SECONDS,
    Host,
    delivered,
    free_port,
    program,
    wait_for,
)
from servers.postfix import Postfix
from servers.probes import FORGED, HAM, SPAM, assert_signature_survives, crlf, send, verdict
from servers.sendmail import Sendmail
from support import ENVELOPE, mails, write

from spamfilter import Filter

ME = pwd.getpwuid(os.getuid()).pw_name


def take_delivery(server):
    path = wait_for(lambda: next(server.maildir.glob("new/*"), None))
    raw = path.read_bytes()
    path.unlink()
    return raw


@pytest.fixture(scope="module")
def postfix():
    with Host() as host:
        server = Postfix(host)
        host.shell(host.follow("systemd", "--owner", ME)["Run as root"])
        host.shell(host.follow("postfix", "--owner", ME)["Run as root"])
        with server:
            yield host, server


def test_postfix_replaces_forged_verdicts_and_keeps_signatures(postfix):
    host, server = postfix

    def deliver(raw):
        send(server.smtp(), raw)
        return take_delivery(server)

    with Daemon(host, "--spam-flag") as daemon:
        spam, ham = deliver(FORGED + SPAM), deliver(b"X-Spam-Flag: YES\n" + HAM)
        assert (verdict(spam), verdict(ham)) == (b"spam", b"ham")
        assert b"\nX-Spam-Flag: YES\n" in spam
        assert b"X-Spam-Flag" not in ham
        assert spam.endswith(SPAM[SPAM.index(b"Received:") :])  # Postfix drops Return-Path
        assert b"\r" not in spam
        assert verdict(deliver(b"Subject: no body\n"))
        assert_signature_survives(deliver)
        queue_id = re.search(rb"with ESMTP id (\w+)", spam)[1].decode()
        assert f"milter tag id='{queue_id}' user='reader@example.test' verdict=spam" in daemon.log()


def test_postfix_uses_the_layer_of_a_sole_recipient(postfix):
    host, server = postfix
    with Daemon(host) as daemon:
        daemon.ask("TELL", HAM, "Message-class: spam", "Set: local", "User: alice@example.test")
        for names, expected in (
            (["Alice"], b"spam"),
            (["bob"], b"ham"),
            (["alice", "bob"], b"ham"),
        ):
            send(server.smtp(), HAM, *(f"{name}@example.test" for name in names))
            assert {verdict(take_delivery(server)) for _ in names} == {expected}


def test_postfix_delivers_a_message_above_the_limit_with_a_verdict(postfix):
    host, server = postfix
    with Daemon(host, "--max-message-bytes", 2000):
        send(server.smtp(), SPAM + b"more and more\n" * 20_000)
    raw = take_delivery(server)
    assert verdict(raw) in (b"spam", b"unsure")
    assert raw.count(b"more and more\n") == 20_000


def test_postfix_rejects_or_holds_only_when_told(postfix):
    host, server = postfix
    with Daemon(host, "--reject-above", 0.95):
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*as spam"):
            send(server.smtp(), SPAM)
        send(server.smtp(), HAM)
    assert verdict(take_delivery(server)) == b"ham"
    with Daemon(host, "--hold-above", 0.95):
        send(server.smtp(), SPAM)
    assert len([path for path in (server.queue / "hold").rglob("*") if path.is_file()]) == 1
    assert not delivered(server.maildir)


def test_postfix_finishes_a_message_as_the_daemon_stops_and_then_defers(postfix):
    host, server = postfix
    with Daemon(host, "--workers", 1) as daemon, server.smtp() as client, ExitStack() as stack:
        client.ehlo()
        client.mail("sender@example.test")
        client.rcpt("reader@example.test")
        idle = stack.enter_context(connect(host.spamd))
        daemon.process.terminate()
        assert idle.recv(1) == b""
        assert client.data(crlf(HAM))[0] == 250
    assert verdict(take_delivery(server)) == b"ham"
    with pytest.raises(smtplib.SMTPSenderRefused, match="451"):
        send(server.smtp(), HAM)


def test_postfix_gets_a_mark_or_a_deferral_when_the_model_breaks(postfix):
    host, server = postfix
    with Daemon(host, "--reject-above", 0.95, "--model", host.root / "first"):
        write(host.root / "first/ledger.sqlite3", b"not a database" * 100)
        send(server.smtp(), FORGED + SPAM)
    assert verdict(take_delivery(server)) == b"error"
    with Daemon(host, "--on-error", "defer", "--model", host.root / "second"):
        write(host.root / "second/ledger.sqlite3", b"not a database" * 100)
        with pytest.raises(smtplib.SMTPDataError, match="451"):
            send(server.smtp(), HAM)


def test_postfix_over_tcp(host):
    server, address = Postfix(host), ("--milter", free_port())
    host.follow("systemd", *address)
    host.follow("postfix", *address)
    with server, Daemon(host), server.smtp() as client:
        for raw, expected in ((SPAM, b"spam"), (HAM, b"ham")):  # on one connection
            client.sendmail("sender@example.test", "reader@example.test", crlf(FORGED + raw))
            assert verdict(take_delivery(server)) == expected


_MILTERTEST = """
conn = mt.connect(address)
for _, step in ipairs({
  function() return mt.negotiate(conn, 6, nil, steps) end,
  function() return mt.conninfo(conn, "client.example.test", "127.0.0.1") end,
  function() return mt.helo(conn, "client.example.test") end,
  function() return mt.mailfrom(conn, "sender@example.test") end,
  function() return mt.rcptto(conn, "reader@example.test") end,
  function() return mt.header(conn, "X-Spamfilter", "ham") end,
  function() return mt.header(conn, "Subject", "Lunch") end,
  function() return mt.eoh(conn) end,
  function() return mt.bodystring(conn, "At noon?") end,
  function() return mt.eom(conn) end,
}) do assert(step() == nil) end
assert(mt.getreply(conn) == SMFIR_CONTINUE)
assert(mt.eom_check(conn, MT_HDRDELETE, "X-Spamfilter"))
mt.echo(mt.getheader(conn, "X-Spamfilter", 0))
mt.disconnect(conn)
"""


def test_miltertest_sees_the_edits(host):
    address = f"unix:{host.root}/milter.sock"
    script = write(host.root / "test.lua", _MILTERTEST.encode())
    command = [program("miltertest"), "-D", f"address={address}", "-s", script]
    with Daemon(host, "--milter", address):
        assert b"; probability=" in host.run(command).stdout


def test_sendmail_replaces_forged_verdicts_and_defers_without_the_daemon(host):
    server = Sendmail(host)
    host.follow("systemd")
    host.follow("sendmail")
    server.configure()
    with Daemon(host):
        assert verdict(server.queue(FORGED + SPAM)) == b"spam"
        assert verdict(server.queue(b"X-Spamfilter: spam; forged\n" + HAM)) == b"ham"
    with pytest.raises(smtplib.SMTPSenderRefused, match="451"):
        server.queue(HAM)


@pytest.mark.parametrize("over_tcp", [False, True])
def test_exim_writes_the_verdict_and_defers_without_the_daemon(host, over_tcp):
    server = Exim(host)
    options = ["--spamd", free_port()] if over_tcp else []
    host.follow("systemd", *options)
    main, acl, _ = host.follow("exim", *options).values()
    server.configure(main, acl)

    def deliver(raw):
        send(server.smtp(), raw)
        server.deliver()
        return take_delivery(server)

    with server:
        with Daemon(host):
            assert verdict(deliver(FORGED + SPAM)) == b"spam"
            assert verdict(deliver(HAM)) == b"ham"
            assert_signature_survives(deliver)
        if not over_tcp:
            with pytest.raises(smtplib.SMTPDataError, match="451"):
                send(server.smtp(), HAM)


def test_an_exim_rule_written_for_spamassassin_agrees_with_the_verdict(host):
    server, port = Exim(host), free_port()
    server.configure(
        f"spamd_address = 127.0.0.1 {port}", "deny spam = nobody\n message = score $spam_score"
    )
    with server, Daemon(host, "--spamd", port):
        send(server.smtp(), HAM)
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*score \d+\.\d"):
            send(server.smtp(), SPAM)


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_delivery_agents_file_spam_in_junk(host, agent):
    path = program(agent)
    steps = host.follow(agent)
    inbox = host.home / "Maildir"
    for name in ("cur", "new", "tmp"):
        (inbox / name).mkdir(parents=True)
    host.shell(steps.get("Run, if there is no Junk folder yet", "").replace("~", str(host.home)))
    # Both take HOME from the password file.
    [rules] = host.home.glob(".*[cr]")
    rules.write_text(f'HOME="{host.home}"\nDEFAULT="{inbox}/"\n{rules.read_text()}')
    rules.chmod(0o600)
    for raw in (FORGED + SPAM, b"X-Spamfilter: spam; forged\n" + HAM):
        host.run([path, *(["-m"] if agent == "procmail" else []), rules], input=raw)
    assert list(map(verdict, delivered(inbox / ".Junk"))) == [b"spam"]
    assert list(map(verdict, delivered(inbox))) == [b"ham"]


def test_mutt_teaches_with_a_key(host):
    mutt, model = program("mutt"), host.root / "my model"
    host.follow("mutt", "--model", model)
    first, second = mails("spam", 1) + mails("ham", 1)
    inbox = write(host.home / "Mail/inbox", b"".join(ENVELOPE + m + b"\n" for m in (first, second)))
    quiet = "set wait_key=no confirmcreate=no delete=yes sort=mailbox-order"
    terminal, other_end = pty.openpty()
    with subprocess.Popen(
        [mutt, "-n", "-F", host.home / ".muttrc", "-e", quiet, "-e", "push SHq", "-f", inbox],
        stdin=other_end,
        stdout=other_end,
        env=host.environment | {"TERM": "vt100"},
    ) as process:

        def has_ended():
            if select.select([terminal], [], [], 0)[0]:
                os.read(terminal, 1 << 16)
            return process.poll() is not None

        try:
            wait_for(has_ended, seconds=PATIENCE_SECONDS)
        finally:
            process.kill()
            os.close(terminal)
            os.close(other_end)
    with Filter(model) as taught:
        assert (taught.learn(first, "spam"), taught.learn(second, "ham")) == ("known", "known")
    assert first.partition(b"\n\n")[2] in (host.home / "Mail/Junk").read_bytes()


def test_the_spamc_recipe_reaches_the_site_model(host):
    spamc = program("spamc")
    host.follow("systemd")
    teach = list(host.follow("spamc").values())[-1]
    write(host.root / "message.eml", HAM)
    with Daemon(host) as daemon:
        host.shell(teach.replace(spamc, f"{spamc} -F {host.root}/etc/spamassassin/spamc.conf"))
        assert daemon.verdict(HAM, "User: anyone") == "spam"
