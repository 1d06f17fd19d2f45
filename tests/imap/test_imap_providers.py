"""The habits of large providers, each imitated by a relay in front of Dovecot."""

import os
import re
import time
from types import SimpleNamespace

import pytest
from accounts import SEEN, events, running, taught
from support import folder, mails

from spamfilter.cli import app
from spamfilter.imap import scan
from spamfilter.imap.errors import BusyError, LoginError

HAM, SPAM = mails("ham", 40), mails("spam", 10)
LATER = b"NO [UNAVAILABLE] Server error - Please try again later"
UNEXPLAINED = b"NO Some messages could not be FETCHed (Failure)"


def refuse(relay, word, answer, times=10**6, after=0):
    """Refuse the commands with this word, but for the first `after`, so many times."""
    relay.lines.clear()

    def instead(line):
        if word in line and after < len(relay.sent(word)) <= after + times:
            return answer if answer.startswith(b"*") else b"TAG " + answer
        return None

    relay.instead = instead


def relent(relay):
    relay.instead = lambda _line: None


@pytest.mark.usefixtures("pauses")
@pytest.mark.parametrize("item", [b"INTERNALDATE", b"PEEK"])
@pytest.mark.parametrize("answer", [LATER, UNEXPLAINED, b"OK Nothing"])
@pytest.mark.parametrize("times", [1, 100])
def test_a_refused_fetch_lets_no_spam_pass(account, relay, mail, location, item, answer, times):
    account.watch()
    account.deliver(mail.spam[:1])
    refuse(relay, item, answer, times)
    printed = account.watch()
    if times > 1 or answer.startswith(b"OK"):
        relent(relay)
        account.train()
        printed += account.watch()
    assert events(printed) == ["moved"]
    assert taught(location, mail.spam[0]) is None


@pytest.mark.parametrize("answer", [LATER, UNEXPLAINED])
def test_a_short_throttle_is_waited_out(account, relay, pauses, answer):
    account.keep("INBOX", HAM)
    refuse(relay, b"PEEK", answer, times=4)
    assert account.train()["learned"]["ham"] == len(HAM)
    assert pauses == [0.5, 1, 2, 4]
    assert len(relay.sent(b"PEEK")) == 4 + 6 + 3  # refused, doubling, and those put off


@pytest.mark.parametrize(("answer", "fetches"), [(LATER, 20), (UNEXPLAINED, 5)])
def test_a_long_throttle_ends_the_run_and_loses_nothing(
    account, relay, pauses, monkeypatch, capsys, answer, fetches
):
    account.keep("INBOX", HAM)
    refuse(relay, b"PEEK", answer)
    if answer == LATER:
        with pytest.raises(BusyError, match="is busy"):
            account.train()
    else:
        assert app.run(["imap", "train", account.url]) == os.EX_DATAERR
        assert "will not send INBOX:1 and 39 more" in capsys.readouterr().err
    assert len(relay.sent(b"PEEK")) == len(pauses) + 1 == fetches
    relent(relay)
    next_month = time.time() + 30 * 86_400
    monkeypatch.setattr(scan, "time", SimpleNamespace(time=lambda: next_month))
    assert account.train()["learned"]["ham"] == len(HAM)


@pytest.mark.parametrize("command", [b"LIST", b"EXAMINE", b"SEARCH", b"FETCH"])
def test_the_pause_that_exchange_asks_for_is_kept(account, relay, pauses, command):
    account.keep("INBOX", HAM[:3])
    answer = b"BAD Request is throttled. Suggested Backoff Time: 299910 milliseconds"
    refuse(relay, command, answer, times=1)
    assert account.train()["learned"]["ham"] == 3
    assert pauses == [300]


@pytest.mark.usefixtures("pauses")
@pytest.mark.parametrize("answer", [LATER, UNEXPLAINED])
@pytest.mark.parametrize("damaged", [{1}, {7, 20, 33}, set(range(1, 5))])
def test_messages_that_are_always_refused_hold_up_no_others(
    account, relay, location, answer, damaged
):
    def instead(line):
        asked = re.search(rb"FETCH ([\d,]+) .*PEEK", line)
        return b"TAG " + answer if asked and damaged & set(map(int, asked[1].split(b","))) else None

    account.keep("INBOX", HAM)
    relay.instead = instead
    assert app.run(["imap", "train", account.url]) == os.EX_DATAERR
    assert {uid for uid, raw in enumerate(HAM, 1) if not taught(location, raw)} == damaged


@pytest.mark.parametrize(
    "answer",
    [
        b"NO [ALERT] Too many simultaneous connections. (Failure)",
        b"NO [UNAVAILABLE] Temporary authentication failure.",
        b"NO [LIMIT] LOGIN Rate limit hit.",
        b"NO [THROTTLED] Not now",
        b"NO Server Unavailable. 15",
        b"NO [OVERQUOTA] Account exceeded command or bandwidth limits.",
        b"* BYE Server is too busy",
    ],
)
def test_a_busy_server_is_asked_again_even_at_the_first_login(account, relay, pauses, answer):
    refuse(relay, b"LOGIN", answer + b"\r\nTAG NO" * answer.startswith(b"*"), times=2)
    assert account.train()["folders"]
    assert pauses == [1, 2]


def test_a_busy_greeting_is_no_wrong_address(account, relay, pauses):
    relay.answering = lambda line: line if pauses else b"* BYE Too many connections\r\n"
    assert account.train()["folders"]
    assert pauses == [1]


def test_a_running_watcher_outlasts_a_busy_login(account, relay, mail):
    account.deliver(mail.spam[:1])
    refuse(relay, b"LOGIN", b"NO [ALERT] Too many simultaneous connections. (Failure)", times=1)
    with running("watch", account.url) as process:
        assert b"is busy" in process.stderr.readline()
        assert b"moved to Junk" in process.stdout.readline()


@pytest.mark.usefixtures("pauses")
@pytest.mark.parametrize("logins_before", [0, 1])
@pytest.mark.parametrize(
    "answer",
    [
        b"NO LOGIN failed.",
        b"NO [AUTHENTICATIONFAILED] Invalid login, try again later",
        b"NO Too many failed attempts, try again later",
        b"NO The password is incorrect, or the system is busy",
        b"* BYE Authentication failed\r\nTAG NO",
    ],
)
def test_a_wrong_password_gets_one_try(account, relay, answer, logins_before):
    refuse(relay, b"LOGIN", answer, after=logins_before)
    relay.before = lambda line: b"LIST" in line
    with pytest.raises(LoginError):
        app.run(["imap", "watch", account.url])
    assert len(relay.sent(b"LOGIN")) == logins_before + 1


@pytest.mark.parametrize("in_junk", [0, 1])
def test_a_leap_in_the_uids_of_junk_shelters_nothing(account, mail, in_junk):
    account.watch()
    account.skip_uids("Junk", 5_000_000)
    account.put("Junk", mail.spam[1 : 1 + in_junk])
    account.deliver(mail.spam[:1])
    assert events(account.watch()) == ["learned"] * in_junk + ["moved"]


def limit_messages(relay, limit, *, is_announced):
    """Answer as RFC 9738 says: for the highest UIDs only, with a response code."""
    cut_at = []

    def highest(uids):
        cut_at.extend(uids[-limit:][:1] if len(uids) > limit else [])
        return uids[-limit:]

    def asking(line):
        named = rb"(?<=UID )(FETCH|MOVE|COPY|STORE) ([\d,]+)"
        return re.sub(named, lambda m: m[1] + b" " + b",".join(highest(m[2].split(b","))), line)

    def answering(line):
        if line.startswith(b"* SEARCH"):
            return b" ".join([b"* SEARCH", *highest(line.split()[2:])]) + b"\r\n"
        if cut_at and re.match(rb"[A-Z]+\d+ OK", line):
            return b"%b OK [MESSAGELIMIT %d %b] Cut\r\n" % (line.split()[0], limit, cut_at.pop())
        capability = b" MESSAGELIMIT=%d" % limit if is_announced else b""
        return line.replace(b" IMAP4rev1", b" IMAP4rev1" + capability)

    relay.asking, relay.answering = asking, answering


@pytest.mark.parametrize("is_announced", [True, False])
def test_a_message_limit_leaves_nothing_out(account, relay, is_announced):
    account.keep("INBOX", HAM[:1])
    raws = [b"Subject: %d\n\nHello\n" % number for number in range(1_099)]
    folder(account.maildir() / "cur", raws, suffix=".host:2,S")
    limit_messages(relay, 1_000, is_announced=is_announced)
    assert account.train("--dry-run")["learned"]["ham"] == 1_100


@pytest.mark.parametrize("is_announced", [True, False])
def test_a_small_message_limit_leaves_no_spam_behind(account, relay, mail, is_announced):
    account.watch()
    account.deliver(mail.spam[:5])
    limit_messages(relay, 2, is_announced=is_announced)
    assert events(account.watch()) == ["moved"] * 5
    assert account.holds("Junk", mail.spam[:5])


@pytest.mark.parametrize("status", [b'* STATUS "x" ()\r\nTAG OK Done', b"TAG BAD Unknown item"])
def test_uidnext_is_not_needed(account, relay, mail, location, status):
    relay.answering = lambda line: b"" if b"[UIDNEXT" in line else line
    relay.instead = lambda line: status if b" STATUS " in line else None
    for ham, spam in zip(mail.ham[:2], mail.spam, strict=False):
        account.deliver([ham, spam])
        assert events(account.watch()) == ["kept", "moved"]
        account.mark("INBOX", [ham], SEEN)
        assert account.train()["learned"] == {"ham": 1, "spam": 0}
    account.move(mail.spam[1:2], "Junk", "INBOX")
    assert events(account.watch()) == ["learned"]
    assert taught(location, mail.spam[1]) == "given ham"


def test_a_folder_without_uidvalidity_is_refused(account, relay, capsys):
    relay.answering = lambda line: b"" if b"[UIDVALIDITY" in line else line
    assert app.run(["imap", "train", account.url]) == os.EX_TEMPFAIL
    assert "refuses to open INBOX (it gives no UIDVALIDITY)" in capsys.readouterr().err
