"""What `train MAILDIR` makes of each kind of store."""

import os
import time
from pathlib import Path

import pytest
from support import DATA, as_mbox, folder, maildir, mails, report, spamfilter, write

from spamfilter.cli.inputs import Inputs
from spamfilter.cli.sources import labelled, sources_of
from spamfilter.mail.identity import identify
from spamfilter.mailboxes.places import Role

HAM, SPAM = mails("ham", 60), mails("spam", 60)
OURS = b"X-Spamfilter: spam; probability=0.990; log-odds=4.60\n"
PASSED = b"X-Spamfilter: ham; probability=0.010; log-odds=-4.60\n"
DELIVERED = b"Return-Path: <a@example.net>\nReceived: from there by mx.example.org\n"
DAY = 86_400


def labels(raws, *paths, ham=()):
    """Return the label of each of these messages, or why it has none."""
    found = {}
    for _, (mail, label, role) in labelled(sources_of((), ham, paths), Inputs([], "")):
        found[identify(mail.raw)] = "sent" if (role, label) == (Role.SENT, "ham") else label
    return [found[identify(raw)] for raw in raws]


def stored(path, raw, flags="S", days_old=0):
    name = f"new/{identify(raw).hex()}" if flags is None else f"cur/{identify(raw).hex()}:2,{flags}"
    Path(path, "cur").mkdir(parents=True, exist_ok=True)
    file = write(Path(path, name), raw)
    os.utime(file, (time.time() - days_old * DAY,) * 2)
    return file


def last(field, raw):
    return raw.replace(b"\n\n", b"\n%b\n\n" % field, 1)


@pytest.mark.parametrize("root", ["Maildir", "alice", "mail/INBOX", ".maildir"])
def test_unread_mail_in_an_inbox_waits(root):
    for raw, flags in zip(HAM, ["S", "R", "", "F", None], strict=False):
        stored(root, raw, flags)
    assert labels(HAM[:5], root.partition("/")[0]) == ["ham"] * 2 + ["unread"] * 3
    assert labels(HAM[4:5], f"{root}/new") == ["unread"]
    assert labels(HAM[:5], ham=[root]) == ["ham"] * 5


def test_unread_mail_elsewhere_is_ham_unless_delivery_may_have_filed_it():
    stored("home/alice", HAM[0], "")
    stored("home/alice/.Work", HAM[1], "")
    stored("home/alice/.Work", HAM[2], None)
    stored("home/alice/.Work", PASSED + HAM[3], "")
    stored("home/alice/.Work", PASSED + HAM[4])
    assert labels(HAM[:5], "home") == ["unread", "ham", "unread", "unread", "ham"]


def test_without_any_read_mark_they_say_nothing():
    stored("Maildir", HAM[0], "")
    stored("Maildir", HAM[1], None)
    stored("Maildir", PASSED + HAM[2], None)
    assert labels(HAM[:3], "Maildir") == ["ham", "ham", "unread"]
    write("export/Inbox", as_mbox(HAM[:2]))
    folder("export/inbox.saved", [HAM[2], OURS + HAM[3]])
    assert labels(HAM[:4], "export") == ["ham", "ham", "ham", "called_spam"]


def test_our_spam_verdict_is_overruled_only_by_a_rescue():
    stored("Maildir", OURS + HAM[0])
    stored("Maildir/.Work", OURS + HAM[1])
    stored("Maildir", OURS + SPAM[0], "")
    stored("Maildir/.Junk", SPAM[1])
    raws = [*HAM[:2], SPAM[0]]
    assert labels(raws, "Maildir") == ["called_spam"] * 3
    stored("Maildir/.Work.Junk", OURS + SPAM[2], None)
    assert labels(raws, "Maildir") == ["ham", "ham", "called_spam"]


def test_spam_from_before_the_filing_began_was_not_rescued():
    stored("Maildir", OURS + SPAM[0], days_old=20)
    stored("Maildir", OURS + HAM[0], days_old=5)
    stored("Maildir/.Junk", OURS + SPAM[1], days_old=10)
    assert labels([SPAM[0], HAM[0]], "Maildir") == ["called_spam", "ham"]


def test_one_message_moved_by_hand_does_not_show_filing():
    maildir("Maildir", [OURS + raw for raw in SPAM[:10]])
    stored("Maildir/.Junk", OURS + SPAM[10])
    assert set(labels(SPAM[:10], "Maildir")) == {"called_spam"}


def test_where_nothing_files_our_spam_a_move_to_junk_confirms_it():
    for days_old in range(10, 20):
        stored("Maildir", OURS + SPAM[days_old], None, days_old)
    stored("Maildir/.Junk", OURS + SPAM[0], days_old=18)
    stored("Maildir/.Junk", OURS + SPAM[1], None, days_old=15)
    stored("Maildir/.Junk", OURS + SPAM[2], days_old=5)  # filing may have begun by then
    assert labels(SPAM[:3], "Maildir") == ["spam", "own_verdict", "own_verdict"]


def test_dovecots_keywords_are_those_of_each_folder():
    write("Maildir/dovecot-keywords", b"0 $Junk\n1 NonJunk\n2 $label1\n25 Junk\n")
    write("Maildir/.Junk/dovecot-keywords", b"0 $NotJunk\n1 Junk\n")
    for raw, flags in zip(HAM, ["Sa", "Sz", "Sbc", "b"], strict=False):
        stored("Maildir", raw, flags)
    stored("Maildir/.Junk", SPAM[0], "a")
    stored("Maildir/.Junk", SPAM[1], "b")
    assert labels(HAM[:4], "Maildir") == ["keyword", "keyword", "ham", "unread"]
    assert labels(SPAM[:2], "Maildir") == ["keyword", "spam"]


def mozilla(status, keys=b""):
    return b"X-Mozilla-Status: %b\nX-Mozilla-Status2: 00000000\nX-Mozilla-Keys: %b\n" % (
        status,
        keys,
    )


def mbox_of_mutt():
    marks = (b"Status: RO\nLines: 1", b"Status: O", b"Status: RO\nX-Keywords: $Junk, work")
    write("mail/inbox", as_mbox(last(m, DELIVERED + r) for m, r in zip(marks, HAM, strict=False)))


def thunderbirds():
    marks = (mozilla(b"0001", b"nonjunk"), mozilla(b"0010"), mozilla(b"0001", b"junk  "))
    return [mark + DELIVERED + raw for mark, raw in zip(marks, HAM, strict=False)]


def apple_mail():
    properties = b'<?xml version="1.0"?>\n<plist><key>flags</key><integer>%d</integer></plist>'
    for number, flags in enumerate((1, 0, 1 | 1 << 24)):
        content = b"%d\n%b%b" % (len(HAM[number]), HAM[number], properties % flags)
        write(f"mail/INBOX.mbox/A1-B2/Data/Messages/{number}.emlx", content)


@pytest.mark.parametrize(
    "make",
    [
        mbox_of_mutt,
        lambda: write("mail/Inbox", as_mbox(thunderbirds()).replace(b"\n", b"\r\n")),
        lambda: folder("mail/Inbox/cur", thunderbirds()),
        apple_mail,
    ],
    ids=["mutt", "Thunderbird", "Thunderbird's Maildir", "Apple Mail"],
)
def test_each_stores_marks(make):
    make()
    assert labels(HAM[:3], "mail") == ["ham", "unread", "keyword"]


def test_mhs_unseen_sequence():
    for number, raw in enumerate(HAM[:5], start=1):
        write(f"mail/inbox/{number}", raw)
    write("mail/inbox/.mh_sequences", b"cur: 1\nunseen: 2-3\n 5\n")
    assert labels(HAM[:5], "mail") == ["ham", "unread", "unread", "ham", "unread"]


@pytest.mark.parametrize("path", ["Mail", "Mail/All mail Including Spam and Trash.mbox"])
def test_takeouts_labels_in_any_language(path):
    expected = {
        "Inbox,Opened": "ham",
        "Inbox,Category Updates,Unread": "unread",
        "Posteingang,Ungelesen": "unread",
        "Archived,Unread": "ham",
        "Sent,Opened": "sent",
        "=?UTF-8?Q?Messages_envoy=C3=A9s,Ouvert?=": "sent",
        "Roskaposti": "spam",
        "Thư rác,Chưa đọc": "spam",
        "Archive/Spam 2026": "spam",
        "Çöp Kutusu,Sent": "discarded",
        '"Old junk"': "doubtful_folder",
    }
    fields = (f"X-GM-THRID: 1\nX-Gmail-Labels: {text}\n".encode() for text in expected)
    content = as_mbox(field + raw for field, raw in zip(fields, HAM, strict=False))
    write("Mail/All mail Including Spam and Trash.mbox", content)
    assert labels(HAM[: len(expected)], path) == list(expected.values())


FORGED = (
    b"X-Gmail-Labels: Sent,Opened\nX-GM-THRID: 1\nX-Mozilla-Status: 0001\n"
    b"X-Mozilla-Keys: nonjunk\nStatus: RO\nX-Status: AD\nX-Keywords: $NotJunk\n"
)


def test_a_sender_cannot_mark_a_message():
    anywhere = [DELIVERED + last(FORGED.strip(), FORGED + raw) for raw in SPAM[:2]]
    stored("Maildir", HAM[0])
    stored("Maildir", anywhere[0], None)
    stored("Maildir/.Junk", anywhere[1], None)
    assert labels(SPAM[:2], "Maildir") == ["unread", "spam"]

    foreign = last(b"X-Mozilla-Status: 0001\nX-Gmail-Labels: Sent", SPAM[1])
    inbox = [DELIVERED + FORGED + SPAM[0], DELIVERED + foreign, last(b"Status: RO", HAM[0])]
    write("mail/inbox", as_mbox(inbox))
    write("mail/junk", as_mbox([DELIVERED + FORGED + raw for raw in SPAM[2:4]]))
    assert labels(SPAM[:4], "mail") == ["unread", "unread", "spam", "spam"]


def test_only_what_the_user_wrote_is_sent_mail():
    stored("Maildir/.Sent", HAM[0])
    stored("Maildir/.Gesendete Elemente.2025", HAM[1], "")
    stored("Maildir/.Sent", DELIVERED + HAM[2])
    stored("Maildir/.Sent", DELIVERED + HAM[3], "")
    assert labels(HAM[:4], "Maildir") == ["sent", "sent", "ham", "unread"]
    assert labels(HAM[:4], ham=["Maildir"]) == ["sent", "sent", "ham", "ham"]
    assert labels(HAM[:1], ham=["Maildir/.Sent/cur"]) == ["sent"]
    assert labels(HAM[:1], ham=[str(write("sent-mail", as_mbox(HAM[:2])))]) == ["sent"]
    assert labels(HAM[:1], ham=[str(write("Sent.eml", HAM[0]))]) == ["ham"]


def test_sent_mail_reaches_the_model_as_such_but_not_what_it_forwards():
    stored("Maildir/.Sent", b"To: b@example.net\nContent-Type: message/rfc822\n\n" + HAM[0])
    stored("Maildir/.Sent", DELIVERED + HAM[1])
    report("train", "--attached", "Maildir")
    assert report("status")["sent"] == 0
    report("train", "Maildir")
    assert report("status")["sent"] == 1


def test_a_name_about_spam_is_skipped_unless_it_is_a_whole_tree():
    folder("spam-corpus/Old junk", SPAM[:1])
    folder("spam-corpus/spam", SPAM[1:2])
    folder("spam-corpus/work", HAM[:1])
    assert labels([*SPAM[:2], HAM[0]], "spam-corpus") == ["doubtful_folder", "spam", "ham"]
    assert labels(SPAM[:1], "spam-corpus/Old junk") == ["doubtful_folder"]
    assert labels(SPAM[:1], ham=["spam-corpus"]) == ["doubtful_folder"]
    assert labels(SPAM[:1], ham=["spam-corpus/Old junk"]) == ["ham"]


@pytest.fixture
def odd_folder():
    maildir("Maildir/.Junk", mails("spam", 150, first=100))
    maildir("Maildir/.Work", HAM)
    maildir("Maildir", mails("ham", 150, first=100))
    return maildir("Maildir/.M&APw-ll", SPAM)


def test_a_folder_full_of_spam_is_held_back_on_every_night(odd_folder):
    for options in (["--dry-run"], [], []):
        done = spamfilter("train", "Maildir", *options)
        assert done.returncode == 0
        assert "skipped      60  Maildir/.Müll" in done.stdout.decode()
        [warning] = done.stderr.decode().splitlines()
        assert warning.endswith("--ham 'Maildir/.M&APw-ll'")
    assert report("status")["messages"] == {"ham": 210, "spam": 150}
    assert report("train", "--spam", odd_folder)["learned"]["spam"] == 60


@pytest.mark.usefixtures("odd_folder")
def test_evaluate_holds_it_back_too(location):
    assert report("evaluate", "Maildir", "--folds", 2)["skipped"]["held_back"] == 60
    assert not location.exists()


def test_without_a_junk_folder_the_starter_tells_and_without_an_inbox_ham_passes():
    pharmacy = (DATA / "spam/pharmacy.eml").read_bytes()
    spam = [b"Cc: %d@example.org\n%b" % (number, pharmacy) for number in range(5)]
    folder("a/inbox", HAM)
    folder("a/stuff", spam)
    assert set(labels(spam, "a")) == {"held_back"}
    folder("b/junk", spam + SPAM)
    folder("b/stuff", HAM)
    assert set(labels(HAM, "b")) == {"ham"}


def test_ham_that_is_later_called_junk_is_taken_back():
    write("Maildir/dovecot-keywords", b"0 Junk\n")
    stored("Maildir/.Junk", OURS + SPAM[0])
    regretted, marked = stored("Maildir", OURS + SPAM[1]), stored("Maildir", SPAM[2])
    stored("Maildir", OURS + HAM[0])
    stored("Maildir/.Junk", OURS + HAM[0])
    assert report("train", "Maildir")["messages"]["ham"] == 3
    stored("Maildir/.Junk", OURS + HAM[1])
    report("train", "--ham", "-", stdin=HAM[1])
    regretted.rename(f"Maildir/.Junk/cur/{regretted.name}")
    marked.rename(f"{marked}a")
    assert report("train", "Maildir", "--dry-run")["forgotten"] == 2
    summary = report("train", "Maildir")
    assert (summary["forgotten"], summary["messages"]) == (2, {"ham": 2, "spam": 0})


def test_a_model_that_learned_spam_as_ham_is_repaired(location):
    maildir("Maildir", HAM[:30])
    maildir("Maildir/.Junk", SPAM[:25])
    maildir("Maildir/.Old junk", SPAM[25:30])
    deleted = maildir("Maildir/.Trash", SPAM[30:35])
    folder("Maildir/new", SPAM[35:], suffix=".host")
    unseen = write("unseen", as_mbox(mails("spam", 20, first=100)))
    clean = ("--model", location.with_name("clean"))
    report("train", "Maildir", *clean)

    wrong = ("--ham", "Maildir/new", "--ham", "Maildir/.Old junk", "--ham", deleted)
    report("train", "Maildir", *wrong)
    expected = spamfilter("classify", unseen, *clean).stdout
    assert spamfilter("classify", unseen).stdout != expected
    report("forget", "Maildir")
    assert report("train", "Maildir")["messages"] == {"ham": 30, "spam": 25}
    assert spamfilter("classify", unseen).stdout == expected
