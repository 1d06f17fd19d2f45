import os
from datetime import datetime, timedelta

import pytest
from accounts import Account, events, eventually, running, taught
from servers.dovecot import Dovecot
from servers.relay import Relay
from support import assert_one_line_error, mails, sent_by, spamfilter, teach

from spamfilter import Filter
from spamfilter.errors import UnreadableError
from spamfilter.imap.errors import RefusedError
from spamfilter.mail.gtube import GTUBE

ABILITIES = {
    "full": "",
    "no MOVE or IDLE": "imap_capability = IMAP4rev1 UIDPLUS",
    "bare": "imap_capability = IMAP4rev1",
}
MOVE_AS_SPAM = ("--spam-cutoff", "0")
"""Calls everything spam, so that only the journal can keep a message in the inbox."""


def test_spam_moves_and_no_verdict_is_ever_learned(account, mail, location):
    ham, spam = mail.ham[:2], mail.spam[:2]
    account.deliver(ham + spam)
    assert events(account.watch()) == ["kept", "kept", "moved", "moved"]
    assert account.holds("INBOX", ham)
    assert account.holds("Junk", spam)
    assert not any(flags for f in ("INBOX", "Junk") for _, flags in account.contents(f).values())
    assert account.watch() == []
    summary = account.train()
    assert (summary["skipped"]["own_verdict"], summary["unread"]) == (2, 2)
    account.train("--spam", "Junk", "--ham", "INBOX")
    account.train(url=account.url_at(account.server.imap_port, host="localhost"))
    assert [taught(location, raw) for raw in ham + spam] == [None] * 4


def test_mail_left_in_the_inbox_is_learned_once_read(account, mail, location):
    account.deliver(mail.ham[:2])
    account.watch()
    account.train()
    account.mark("INBOX", mail.ham[:1], rb"\Seen")
    assert account.watch() == []
    account.train()
    assert [taught(location, raw) for raw in mail.ham[:2]] == ["inferred ham", None]


def test_a_list_decides_and_its_verdict_is_never_learned(account, mail, location):
    allowed, moved = (sent_by("ann@example.net", raw) for raw in mail.spam[:2])
    blocked = sent_by("eve@example.net", mail.ham[0])
    with Filter(location) as model:
        model.allow(["ann@example.net"])
        model.block(["@example.net"])
    account.deliver([allowed, moved, blocked])
    assert [(line["event"], line["decided_by"]) for line in account.watch()] == [
        ("kept", "allow-list"),
        ("kept", "allow-list"),
        ("moved", "block-list"),
    ]
    account.mark("INBOX", [allowed, moved], rb"\Seen")
    account.mark("Junk", [blocked], rb"\Seen")
    assert account.train()["skipped"]["allowed"] == 2
    account.move([moved], "INBOX", "Junk")
    account.watch()
    assert [taught(location, raw) for raw in (allowed, blocked, moved)] == [
        None,
        None,
        "given spam",
    ]


def test_rules_do_not_wait_for_training(account, location):
    with Filter(location) as model:
        model.block(["@example.net"])
    other, *ruled = mails("ham", 3)
    ruled = [sent_by("eve@example.net", ruled[0]), ruled[1] + GTUBE.encode() + b"\n"]
    account.deliver([other, *ruled])
    assert events(account.watch()) == ["moved", "moved"]
    assert account.holds("Junk", ruled)
    assert account.watch() == []


def test_train_leaves_new_mail_for_watch_to_judge(account, mail, location):
    account.watch()
    account.deliver(mail.spam[:1])
    assert account.train()["unread"] == 1
    assert events(account.watch()) == ["moved"]
    assert taught(location, mail.spam[0]) is None


def test_moves_teach_in_both_directions_and_can_be_undone(account, mail, location):
    missed, lost, filed, binned = mail.ham[0], *mail.spam[:3]
    account.put("Archive", [])
    account.deliver([missed, lost, filed, binned])
    account.watch()
    account.move([missed], "INBOX", "Junk")
    for raw, folder in ((lost, "INBOX"), (filed, "Archive"), (binned, "Trash")):
        account.move([raw], "Junk", folder)
    assert events(account.watch(*MOVE_AS_SPAM)) == ["learned"] * 3
    account.train()
    found = [taught(location, raw) for raw in (missed, lost, filed, binned)]
    assert found == ["given spam", "given ham", "given ham", None]
    account.deliver([lost])
    account.renumber("INBOX")
    account.watch(*MOVE_AS_SPAM)
    assert account.holds("INBOX", [lost, lost])
    account.move([filed], "Archive", "Junk")
    account.watch()
    assert taught(location, filed) == "given spam"


def test_a_slow_rescue_counts_when_it_is_complete(account, mail, location):
    spam = mail.spam[:1]
    account.deliver(spam)
    account.watch()
    account.copy(spam, "Junk", "INBOX")
    assert account.watch() == []
    account.mark("Junk", spam, rb"\Deleted")
    account.watch()
    assert taught(location, spam[0]) == "given ham"
    assert account.holds("INBOX", spam)


def test_spam_that_is_sent_again_is_no_rescue(account, mail, location):
    spam = mail.spam[:1]
    account.deliver(spam)
    account.watch()
    account.move(spam, "Junk", "Trash")
    account.deliver(spam * 2)
    assert events(account.watch()) == ["moved", "moved"]
    assert taught(location, spam[0]) is None


def test_a_rescue_between_two_looks_is_not_undone(account, mail):
    account.watch()
    account.put("Junk", mail.spam[:1])
    account.move(mail.spam[:1], "Junk", "INBOX")
    assert events(account.watch()) == ["sheltered"]
    account.deliver(mail.spam[1:2])
    account.watch()
    assert account.holds("INBOX", mail.spam[:1])


def test_only_new_arrivals_in_junk_are_learned(account, mail, location):
    account.put("Junk", mail.spam[:1])
    account.watch()
    account.put("Junk", mail.spam[1:2])
    account.watch()
    assert [taught(location, raw) for raw in mail.spam[:2]] == [None, "inferred spam"]


def test_read_flagged_and_old_mail_stays(account, mail):
    account.put("INBOX", mail.spam[:1], [rb"\Seen"])
    account.put("INBOX", mail.spam[1:2], [rb"\Flagged"])
    for _ in range(2):  # before the first look, and after it
        account.put("INBOX", mail.spam[2:3], date=datetime.now() - timedelta(days=20))
        assert account.watch() == []
    assert account.holds("Junk", [])


def test_nothing_moves_until_the_users_own_training_is_enough(account, trained, location, capsys):
    account.deliver(trained.spam[:1])
    with Filter(location) as model:
        teach(model, ham=mails("ham", 19, first=1000), spam=mails("spam", 40, first=1000))
        assert account.watch(*MOVE_AS_SPAM) == []
        assert "no mail is moved until" in capsys.readouterr().err
        teach(model, ham=mails("ham", 40, first=1000))
    assert events(account.watch()) == ["moved"]


def test_a_dry_run_changes_nothing(account, mail, location):
    account.deliver(mail.ham[:1])
    account.watch()
    account.move(mail.ham[:1], "INBOX", "Junk")
    account.deliver(mail.spam[:1])
    assert events(account.watch("--dry-run")) == ["learned", "moved"]
    assert account.holds("INBOX", mail.spam[:1])
    assert taught(location, mail.ham[0]) is None
    assert events(account.watch()) == ["learned", "moved"]


def test_renumbering_confuses_no_move(account, mail, location):
    account.deliver([mail.ham[0], *mail.spam[:2]])
    account.watch()
    account.move(mail.spam[:1], "Junk", "INBOX")
    account.deliver(mail.spam[2:3])
    for folder in ("INBOX", "Junk"):
        account.renumber(folder)
    assert events(account.watch(*MOVE_AS_SPAM)) == ["learned", "moved"]
    assert account.holds("Junk", mail.spam[1:3])
    assert [taught(location, raw) for raw in mail.spam[:3]] == ["given ham", None, None]


def test_renaming_junk_rescues_nothing(account, mail, location):
    account.deliver(mail.spam[:1])
    account.watch()
    with account.client() as client:
        client.rename_folder("Junk", "Last year")
    assert account.watch() == []
    account.train()
    assert taught(location, mail.spam[0]) is None


def test_junk_can_be_any_folder(account, mail, location):
    account.put("Čistka", [])
    account.deliver(mail.spam[:1])
    with pytest.raises(UnreadableError, match="no folder"):
        account.watch("--imap-junk", "Cistka")
    account.watch("--imap-junk", "Čistka")
    assert account.holds("Čistka", mail.spam[:1])
    account.train()  # without the option, the folder looks like an archive
    assert taught(location, mail.spam[0]) is None


@pytest.mark.usefixtures("mail")
def test_a_subject_cannot_steer_the_terminal(account):
    account.put("INBOX", [b"Subject: =?utf-8?q?a=1B[2J=0Ab?=\n\nHello\n"])
    [line] = spamfilter("imap", "watch", account.url, "--once").stdout.decode().splitlines()
    assert line.endswith(r"INBOX:1  a\x1b[2J b")


@pytest.mark.parametrize(
    ("ability", "moment", "command"),
    [
        ("full", "before", b"UID MOVE"),
        ("full", "after", b"UID MOVE"),
        ("no MOVE or IDLE", "after", b"UID COPY"),
        ("no MOVE or IDLE", "after", b"UID STORE"),
        ("bare", "before", b"UID STORE"),
    ],
)
def test_a_kill_during_a_move_loses_and_doubles_nothing(mail, location, ability, moment, command):
    with Dovecot(ABILITIES[ability]) as server, Relay(server.imap_port) as relay:
        account = Account(server)
        account.put("INBOX", mail.ham[1:2], [rb"\Deleted"])
        account.deliver([mail.ham[0], *mail.spam[:2]])
        setattr(relay, moment, lambda line: command in line and not process.kill())
        with running("watch", account.url_at(relay.port), "--once") as process:
            assert process.wait() < 0
        account.train()
        account.watch()
        assert account.holds("Junk", mail.spam[:2])
        assert account.holds("INBOX", mail.ham[:1])
        assert account.uids("INBOX", mail.ham[1:2]), "what the user marked is not expunged"
        assert len(account.contents("INBOX")) == (4 if ability == "bare" else 2)
    assert [taught(location, raw) for raw in (mail.ham[0], *mail.spam[:2])] == [None] * 3


@pytest.mark.usefixtures("pauses")
def test_a_line_that_breaks_at_any_command_changes_no_outcome(mail, location):
    with Dovecot(ABILITIES["no MOVE or IDLE"]) as server, Relay(server.imap_port) as relay:
        account = Account(server)
        account.watch()
        for moment in range(4, 100):
            ham, spam = ([b"To: %d\n" % moment + raws[0]] for raws in (mail.ham, mail.spam))
            account.deliver(ham + spam)
            relay.lines.clear()
            relay.after = lambda _line, moment=moment: len(relay.lines) == moment
            assert "learned" not in events(account.watch(url=account.url_at(relay.port)))
            assert len(account.contents("Junk")) == len(account.contents("INBOX")) == moment - 3
            assert taught(location, spam[0]) is None
            if len(relay.lines) < moment:
                break
    assert 20 < moment < 99


def test_a_full_junk_folder_leaves_the_mail_for_later(mail):
    quota = "mail_plugins = quota\nplugin {\n quota = maildir\n quota_rule = *:messages=1\n}"
    with Dovecot(f"{ABILITIES['no MOVE or IDLE']}\n{quota}") as server:
        account = Account(server)
        account.put("INBOX", mail.spam[:1])
        with pytest.raises(RefusedError, match=r"move mail to Junk .*Quota"):
            account.watch()
        assert account.holds("INBOX", mail.spam[:1])
        server.stop()
        server.extra = ""
        server.start()
        assert events(account.watch()) == ["moved"]


@pytest.mark.parametrize(("ability", "interval"), [("full", 1500), ("no MOVE or IDLE", 0.2)])
def test_a_running_watcher_is_alone_and_outlasts_a_restart(mail, location, ability, interval):
    with Dovecot(ABILITIES[ability]) as server:
        account = Account(server)
        account.deliver(mail.spam[:1])
        with running("watch", account.url, "--imap-interval", interval) as process:
            assert b"moved to Junk" in process.stdout.readline()
            second = spamfilter("imap", "watch", account.url, "--once")
            assert_one_line_error(second, os.EX_TEMPFAIL, "another process is watching")
            assert account.train()["learned"] == {"ham": 0, "spam": 0}
            account.deliver(mail.spam[1:2])
            eventually(lambda: account.holds("Junk", mail.spam[:2]))
            server.stop()
            assert b"trying again" in process.stderr.readline()
            server.start()
            account.move(mail.spam[:1], "Junk", "INBOX")
            eventually(lambda: taught(location, mail.spam[0]) == "given ham")
