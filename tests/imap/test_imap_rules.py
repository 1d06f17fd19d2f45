"""What places and marks mean holds for an account as it does for folders on disk."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from accounts import SEEN, WHOLE, events, labels, taught, written_to, wrote_to
from servers.dovecot import Dovecot
from support import mails

from spamfilter.cli import app
from spamfilter.mailboxes.places import Role

HAM, SPAM = mails("ham", 40), mails("spam", 40)
CALLED_SPAM = b"X-Spamfilter: spam; probability=1.000; log-odds=9.00\n"
CALLED_HAM = b"X-Spamfilter: ham; probability=0.000; log-odds=-9.00\n"


@pytest.fixture(scope="module")
def server():
    with Dovecot("namespace inbox {\n mailbox Aus {\n special_use = \\Sent\n }\n}") as server:
        yield server


def skipped(summary):
    return {why: count for why, count in summary["skipped"].items() if count}


def test_unread_mail_in_the_inbox_is_learned_once_read(account, relay, location):
    account.keep("INBOX", HAM[:1])
    account.put("INBOX", HAM[1:4])
    assert skipped(account.train()) == {"unread": 3}
    relay.lines.clear()
    assert account.train()["learned"]["ham"] == 0
    assert not relay.sent(b"PEEK"), "only their flags are fetched again"
    account.mark("INBOX", HAM[1:2], SEEN)
    account.mark("INBOX", HAM[2:3], rb"\Answered")
    account.train()
    assert [taught(location, raw) for raw in HAM[:4]] == ["inferred ham"] * 3 + [None]
    assert account.train("--ham", "INBOX")["learned"]["ham"] == 1


@pytest.mark.usefixtures("pauses")
def test_a_refusal_does_not_shorten_the_wait_for_unread_mail(account, relay, location):
    account.keep("Trash", HAM[:1])
    account.put("INBOX", HAM[1:2])
    relay.instead = lambda line: b"TAG NO No" if WHOLE in line else None
    assert app.run(["imap", "train", account.url]) == os.EX_DATAERR
    relay.instead = lambda _line: None
    account.train()
    [cursor] = cursors(location, "INBOX")
    assert cursor["deferred"] == [[1, float("inf")]]


def test_read_marks_say_nothing_until_there_has_been_one(account):
    account.put("INBOX", HAM[:2])
    assert account.train()["learned"]["ham"] == 2
    account.keep("Trash", HAM[2:3])
    account.train()
    with account.client("Trash") as client:
        client.delete_messages([1])
        client.expunge()
    account.put("INBOX", SPAM[:1])
    assert skipped(account.train()) == {"unread": 1}


def test_unread_mail_in_another_folder_is_ham_if_a_person_filed_it(account, location):
    account.keep("INBOX", HAM[:1])
    account.put("Lists", [HAM[1], CALLED_HAM + HAM[2]])
    assert skipped(account.train()) == {"unread": 2}
    with account.client("Lists"):  # a mail client lists it, and so clears \Recent
        pass
    account.train()
    assert [taught(location, raw) for raw in HAM[1:3]] == ["inferred ham", None]


def test_watch_judges_the_unread_mail_that_train_left(account, mail, location):
    account.keep("INBOX", mail.ham[:1])
    account.deliver(mail.spam[:1])
    account.train()
    assert events(account.watch()) == ["moved"]
    assert taught(location, mail.spam[0]) is None


@pytest.mark.parametrize("is_filed", [False, True])
def test_our_spam_verdict_is_ham_only_if_it_was_rescued(account, location, is_filed):
    account.put("Junk", [CALLED_SPAM * is_filed + SPAM[0]])
    account.keep("INBOX", [CALLED_SPAM + HAM[0]])
    account.put("INBOX", [CALLED_SPAM + HAM[1]])
    assert skipped(account.train())["called_spam"] == 2 - is_filed
    assert taught(location, HAM[1]) is None
    account.mark("INBOX", HAM[1:2], SEEN)
    account.train()
    assert [taught(location, raw) for raw in HAM[:2]] == ["inferred ham" if is_filed else None] * 2


def test_spam_from_before_the_filing_or_beside_it_is_no_rescue(account):
    account.put("Junk", [CALLED_SPAM + SPAM[0]])
    account.put("INBOX", [CALLED_SPAM + SPAM[1]], [SEEN], datetime.now() - timedelta(days=9))
    assert account.train()["skipped"]["called_spam"] == 1
    account.keep("INBOX", [CALLED_SPAM + raw for raw in SPAM[2:8]])
    assert account.train()["skipped"]["called_spam"] == 6


def test_what_watch_moves_is_no_sign_that_spam_is_filed(account, mail):
    account.deliver([CALLED_SPAM + mail.spam[0]])
    account.keep("INBOX", [CALLED_SPAM + mail.spam[1]])
    assert events(account.watch()) == ["moved"]
    assert skipped(account.train()) == {"own_verdict": 1, "called_spam": 1}


def test_a_keyword_stops_a_lesson_until_it_is_gone(account, location):
    account.keep("INBOX", HAM[:1], "$Junk")
    account.keep("INBOX", HAM[1:2], "Junk")
    account.keep("INBOX", HAM[2:3], "NonJunk")
    account.put("INBOX", HAM[3:4], ["$NotJunk"])
    account.keep("Junk", SPAM[:1], "$NotJunk")
    summary = account.train()
    assert skipped(summary) == {"keyword": 3, "unread": 1}
    assert summary["messages"] == {"ham": 1, "spam": 0}
    account.unmark("INBOX", HAM[:1], "$Junk")
    account.unmark("Junk", SPAM[:1], "$NotJunk")
    assert account.train()["messages"] == {"ham": 2, "spam": 1}
    account.move(HAM[2:3], "INBOX", "Junk")
    account.train()
    assert taught(location, HAM[2]) == "given spam", "a move outranks a keyword"


def test_names_mean_what_they_mean_on_disk(account):
    expected = {
        **dict.fromkeys(["Junk-1", "Spam 2026", "Spambox", "Archive.Spam"], "spam"),
        **dict.fromkeys(["Nevyžádaná pošta", "Levélszemét", "Thư rác", "Ανεπιθύμητα"], "spam"),
        **dict.fromkeys(["Old junk", "Roskakori", "Junk.Not spam"], "skipped"),
        **dict.fromkeys(["Not spam", "Junkyard", "INBOX.Shops"], "ham"),
    }
    for name, raw in zip(expected, HAM, strict=False):
        account.keep(name, [raw])
    summary = account.train()
    assert {name: labels(summary)[name][0] for name in expected} == expected
    assert skipped(summary) == {"doubtful_folder": 2, "discarded": 1}


def test_a_move_from_junk_to_more_junk_is_no_rescue(account, mail, location):
    targets = ["Old junk", "Archive.Spam", "Odds", "Odds", "Odds"]
    account.deliver(mail.spam[:5])
    account.watch()
    for raw, target in zip(mail.spam, targets, strict=False):
        account.put(target, [])
        account.move([raw], "Junk", target)
    assert account.watch() == []
    assert skipped(account.train()) == {"doubtful_folder": 1, "own_verdict": 1, "held_back": 3}
    assert [taught(location, raw) for raw in mail.spam[:5]] == [None] * 5


def test_an_unknown_folder_full_of_spam_is_held_back_even_on_a_first_run(account, trained, capsys):
    account.keep("INBOX", mails("ham", 150, first=1000))
    account.keep("Junk", mails("spam", 150, first=1000))
    account.keep("Odds", trained.spam[:6])
    account.keep("Work", [*trained.ham[:6], trained.spam[6]])
    assert skipped(account.train("--dry-run")) == {"held_back": 6}
    for _ in range(2):
        summary = account.train()
        assert (labels(summary)["Odds"], skipped(summary)) == (("skipped", 6), {"held_back": 6})
        assert summary["messages"] == {"ham": 157, "spam": 150}
    assert "holding back Odds" in capsys.readouterr().err
    assert account.train("--spam", "Odds")["learned"]["spam"] == 6


@pytest.mark.usefixtures("pauses")
def test_a_refused_sample_lets_no_folder_through(account, relay, mail, location):
    account.keep("Odds", mail.spam[:6])
    relay.instead = lambda line: b"TAG NO No" if b"PEEK[]<" in line else None
    assert app.run(["imap", "train", account.url]) == os.EX_TEMPFAIL
    assert taught(location, mail.spam[0]) is None


@pytest.mark.parametrize(
    ("name", "options"), [("Aus", ()), ("Gesendete Objekte", ()), ("Sent", ("--ham", "Sent"))]
)
def test_sent_mail_names_correspondents(account, location, name, options):
    account.keep("INBOX", [written_to("inbox")])
    account.put(name, [written_to("ada"), b"Received: by mx\n" + written_to("eve")], [SEEN])
    account.train(*options)
    assert [wrote_to(location, who) for who in ("ada", "eve", "inbox")] == [True, False, False]


def cursors(location, folder, update=None):
    with closing(sqlite3.connect(location / "imap.sqlite3")) as journal, journal:
        if update:
            query = "UPDATE cursors SET json = ? WHERE folder = ?"
            journal.execute(query, (json.dumps(update), folder))
        rows = journal.execute("SELECT json FROM cursors WHERE folder = ?", (folder,))
        return [json.loads(text) for [text] in rows]


def test_sent_alone_is_read_again_after_the_first_release(account, location, monkeypatch):
    account.keep("INBOX", HAM[:2])
    account.keep("Sent", [written_to("ada")])
    with monkeypatch.context() as old:
        old.setattr("spamfilter.mailboxes.rules.role_of_message", lambda *_: Role.OTHER)
        account.train()
    for folder in ("INBOX", "Sent"):
        [cursor] = cursors(location, folder)
        position = {name: cursor[name] for name in ("validity", "next_uid")}
        rest = {"deferred": [], "taught": "inferred ham", "backlog_end": 0, "sheltered_end": 0}
        cursors(location, folder, position | rest)
    assert not wrote_to(location, "ada")
    for again in (1, 0):
        read = labels(account.train())
        assert (read["INBOX"], read["Sent"]) == (("ham", 0), ("ham", again))
    assert wrote_to(location, "ada")
