import os
import sqlite3
import stat
import time
from contextlib import closing

import pytest
from accounts import WHOLE, labels, running, taught
from servers.dovecot import Dovecot
from servers.relay import Relay
from support import assert_one_line_error, mails, report, spamfilter

from spamfilter import Filter
from spamfilter.cli import app
from spamfilter.errors import ModelFormatError, UsageError
from spamfilter.imap import client as commands
from spamfilter.imap import scan, training

HAM, SPAM = mails("ham", 30), mails("spam", 30)
FOLDERS = r"""
namespace inbox {
  separator = /
  mailbox Odpad {
    special_use = \Junk
  }
}
namespace team {
  type = public
  separator = /
  prefix = Team/
  location = maildir:~/team
}
"""


@pytest.fixture(scope="module")
def server():
    with Dovecot(FOLDERS) as server:
        yield server


def test_folders_are_labelled_by_flag_and_name_and_nothing_changes(account, location):
    expected = {
        "INBOX": "ham",
        "Archiv/Grüße & Küsse": "ham",
        "2024": "ham",
        'a "quoted" name': "ham",
        "Junk": "spam",
        "Odpad": "spam",
        "迷惑メール": "spam",
        "Junk/old": "spam",
        "Trash": "skipped",
        "Entwürfe": "skipped",
        "Old junk": "skipped",
    }
    for folder, raw in zip([*expected, "Team/news"], HAM, strict=False):
        account.put(folder, [raw])
    account.put("INBOX", SPAM[:1], [rb"\Deleted"])
    before = list(map(account.contents, expected))
    with Relay(account.server.imap_port) as relay:
        summary = account.train(url=account.url_at(relay.port))
    assert labels(summary) == {folder: (label, 1) for folder, label in expected.items()}
    assert summary["messages"] == {"ham": 4, "spam": 4}
    assert taught(location, HAM[0]) == "inferred ham"
    assert list(map(account.contents, expected)) == before
    assert not relay.sent(b" SELECT ")
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in location.glob("imap*"))


def test_a_rerun_fetches_only_what_is_new(account):
    account.put("INBOX", HAM[:5])
    account.put("Junk", SPAM[:5])
    first = spamfilter("imap", "train", account.url)
    assert "Learned 5 ham and 5 spam" in first.stdout.decode()
    with Relay(account.server.imap_port) as relay:
        account.train(url=account.url_at(relay.port))
    assert not relay.sent(b"FETCH")
    account.put("INBOX", HAM[5:7])
    summary = account.train()
    assert (summary["learned"], summary["known"]) == ({"ham": 2, "spam": 0}, 0)


def test_rescan_brings_back_what_was_forgotten(account, location):
    account.put("INBOX", HAM[:3])
    account.train()
    with Filter(location) as model:
        assert model.forget(HAM[0])
    assert account.train()["messages"]["ham"] == 2
    assert account.train("--rescan")["messages"]["ham"] == 3


def test_a_renumbered_folder_is_read_again_and_counts_once(account, location):
    account.put("INBOX", HAM[:4])
    account.put("Junk", SPAM[:4])
    account.train()
    account.put("INBOX", HAM[4:5])
    for folder in ("INBOX", "Junk"):
        account.renumber(folder)
    summary = account.train()
    assert (summary["messages"], summary["known"]) == ({"ham": 5, "spam": 4}, 8)
    assert taught(location, SPAM[0]) == "inferred spam"


def test_moves_between_runs_are_given_labels(account, location):
    account.put("INBOX", HAM[:2])
    account.put("Junk", SPAM[:3])
    account.train()
    account.move(HAM[:1], "INBOX", "Junk")
    account.move(SPAM[:1], "Junk", "INBOX")
    account.move(SPAM[1:2], "Junk", "Trash")
    assert account.train()["relabelled"] == 2
    found = [taught(location, raw) for raw in (HAM[0], *SPAM[:2])]
    assert found == ["given spam", "given ham", "inferred spam"]


def test_a_folder_never_undoes_a_label_that_the_user_gave(account, location):
    with Filter(location) as model:
        model.learn(HAM[0], "ham")
    account.put("Junk", HAM[:1])
    assert account.train()["skipped"]["outranked"] == 1


def test_mail_in_both_places_is_not_ham_and_our_tag_is_not_spam(account, location):
    account.put("Junk", [SPAM[0], SPAM[1], b"X-Spamfilter: spam; probability=1\n" + SPAM[2]])
    account.put("INBOX", SPAM[:1])
    account.deliver(SPAM[1:2])
    summary = account.train()
    assert (summary["skipped"]["conflict"], summary["skipped"]["own_verdict"]) == (2, 1)
    assert summary["messages"] == {"ham": 0, "spam": 2}
    assert taught(location, SPAM[2]) is None


def test_folders_can_be_chosen_and_a_wrong_choice_corrected(account, location):
    for folder, raw in zip(["INBOX", "Müll", "Listen/a", "Gut"], HAM, strict=False):
        account.put(folder, [raw])
    summary = account.train("--spam", "müll", "--ham", "Gut")
    assert labels(summary) == {"Müll": ("spam", 1), "Gut": ("ham", 1)}
    assert taught(location, HAM[1]) == "given spam"
    account.train("--skip", "Listen")
    assert [taught(location, raw) for raw in HAM[:3]] == ["inferred ham", "given spam", None]
    account.train("--ham", "Müll")
    assert taught(location, HAM[1]) == "given ham"
    with pytest.raises(UsageError, match="Junk is a spam folder"):
        account.train("--ham", "Junk")


def test_an_unknown_folder_is_one_line(account):
    done = spamfilter("imap", "train", account.url, "--spam", "Jnuk")
    assert_one_line_error(done, os.EX_NOINPUT, "no folder 'Jnuk'; use one of INBOX, Junk")


def test_a_dry_run_writes_nothing(account, location):
    account.put("INBOX", HAM[:3])
    assert account.train("--dry-run")["learned"] == {"ham": 3, "spam": 0}
    assert not location.exists()
    account.train()
    account.put("INBOX", HAM[3:5])
    assert account.train("--dry-run")["learned"] == account.train()["learned"]


@pytest.mark.usefixtures("pauses")
def test_a_broken_line_costs_only_the_batch_in_flight(account, monkeypatch):
    monkeypatch.setattr(commands, "UIDS_PER_COMMAND", 5)
    monkeypatch.setattr(commands, "MESSAGES_PER_SEARCH", 7)
    account.put("INBOX", HAM)
    with Relay(account.server.imap_port) as relay:
        relay.before = lambda line: b"PEEK" in line and len(relay.sent(b"PEEK")) == 4
        summary = account.train(url=account.url_at(relay.port))
    assert summary["learned"] == summary["messages"] == {"ham": 30, "spam": 0}
    assert len(relay.sent(b"PEEK")) == 7


def test_a_killed_run_resumes_at_its_checkpoint(account):
    for folder, raws in {"Junk": SPAM, "INBOX": HAM[:10], "Archive": HAM[10:]}.items():
        account.put(folder, raws)

    def stall_and_kill(line):
        if WHOLE in line and len(relay.sent(WHOLE)) == 2:
            time.sleep(training.CHECKPOINT_SECONDS)
        if WHOLE in line and len(relay.sent(WHOLE)) == 3:
            process.kill()

    with Relay(account.server.imap_port) as relay:
        relay.before = stall_and_kill
        with running("train", account.url_at(relay.port)) as process:
            assert process.wait() < 0
    assert report("status")["messages"] == {"ham": 10, "spam": 30}
    summary = account.train()
    assert labels(summary)["Junk"] == ("spam", 0)
    assert summary["messages"] == {"ham": 30, "spam": 30}


def test_a_message_that_the_server_cannot_read_is_reported_and_tried_again(account):
    account.put("INBOX", HAM[:3])
    maildir = account.maildir()
    locked = sorted(maildir.glob("[nc][eu][wr]/*"))[1]
    locked.chmod(0)
    done = spamfilter("imap", "train", account.url)
    assert_one_line_error(done, os.EX_DATAERR, "the server will not send it")
    assert "Learned 2 ham" in done.stdout.decode()
    next(maildir.glob(f"*/{locked.name}*")).chmod(0o600)
    assert account.train()["messages"]["ham"] == 3


def test_an_oversized_message_is_not_fetched(account, monkeypatch):
    monkeypatch.setattr(scan, "MAX_MESSAGE_BYTES", 5_000)
    monkeypatch.setattr(scan, "BATCH_BYTES", 1)
    account.put("INBOX", [HAM[0], HAM[1] + b"long\n" * 1_000, HAM[2]])
    assert app.run(["imap", "train", account.url]) == os.EX_DATAERR
    assert account.train()["messages"]["ham"] == 2


def test_a_newer_or_damaged_journal_is_refused(account, location):
    account.train()
    with closing(sqlite3.connect(location / "imap.sqlite3")) as journal:
        journal.execute("PRAGMA user_version = 2")
    with pytest.raises(ModelFormatError, match="upgrade spamfilter"):
        account.train()
    (location / "imap.sqlite3").write_bytes(b"not a database" * 100)
    with pytest.raises(ModelFormatError, match="damaged"):
        account.train()
