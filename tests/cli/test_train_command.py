import base64
import gzip
from pathlib import Path

import pytest
from support import (
    BASE64,
    as_mbox,
    assert_one_line_error,
    folder,
    maildir,
    mails,
    multipart,
    report,
    spamfilter,
    write,
)

HAM, SPAM = mails("ham", 10), mails("spam", 10)


def held():
    return report("status")["messages"]


@pytest.fixture
def tree():
    maildir("Maildir/.Archive.2026", HAM[3:5])
    maildir("Maildir/.Junk", SPAM[:3])
    maildir("Maildir/.Trash", SPAM[3:5])
    maildir("Maildir/.Drafts", HAM[5:6])
    maildir("Maildir", SPAM[5:6], flags="ST")
    return maildir("Maildir", HAM[:3])


def test_options_repeat_and_take_stdin():
    paths = ("--ham", folder("a", HAM[:2]), "--ham", write("b", as_mbox(HAM[2:5])), "--spam", "-")
    assert report("train", *paths, stdin=as_mbox(SPAM[:2]))["learned"] == {"ham": 5, "spam": 2}
    again = report("train", *paths, stdin=b"bare text is enough")
    assert (again["learned"], again["known"]) == ({"ham": 0, "spam": 1}, 5)


def test_a_maildir_is_labelled_by_its_folders(tree):
    assert spamfilter("train", tree).stdout.decode().splitlines()[:8] == [
        "spam          3  Maildir/.Junk",
        "ham           2  Maildir/.Archive.2026",
        "skipped       1  Maildir/.Drafts",
        "skipped       2  Maildir/.Trash",
        "ham           3  Maildir",
        "skipped       1  Maildir",
        "Learned 5 ham and 3 spam; 0 already known; 4 skipped.",
        "  4 skipped: in Trash, Drafts or a skipped folder, or marked deleted",
    ]


def test_a_dry_run_tells_the_same_and_stores_nothing(tree, location):
    planned = report("train", tree, "--dry-run")
    assert not location.exists()
    done = report("train", tree)
    assert [planned[key] for key in ("folders", "learned")] == [done["folders"], done["learned"]]


def test_a_junk_folder_named_alone_is_still_spam(tree):
    assert report("train", tree / ".Junk/cur")["learned"] == {"ham": 0, "spam": 3}


def test_nightly_training_never_undoes_a_correction(tree):
    report("train", tree)
    report("train", "--spam", "-", stdin=HAM[0])
    assert report("train", tree)["skipped"]["outranked"] == 1
    assert held() == {"ham": 4, "spam": 4}


def test_a_confirmed_label_outranks_a_later_move(tree):
    report("train", tree)
    report("train", "--ham", "-", stdin=HAM[0])
    for number in (0, 1):
        Path(f"Maildir/cur/000{number}.host:2,S").rename(f"Maildir/.Junk/new/{number}.host")
    moved = report("train", tree)
    assert (moved["relabelled"], moved["skipped"]["outranked"]) == (1, 1)


def test_mail_that_we_put_in_junk_is_learned_only_when_told():
    ours = b"X-Spamfilter: spam; probability=0.990; log-odds=4.60\n" + SPAM[0]
    moved_by_the_user = b"X-Spamfilter: unsure; probability=0.500; log-odds=0.00\n" + SPAM[1]
    junk = maildir("Maildir/.Junk", [ours, moved_by_the_user])
    summary = report("train", "Maildir")
    assert (summary["learned"]["spam"], summary["skipped"]["own_verdict"]) == (1, 1)
    assert report("train", "--spam", junk)["messages"]["spam"] == 2


def test_junk_under_ham_is_reported_and_not_learned(tree):
    assert report("train", "--ham", tree)["skipped"]["junk_under_ham"] == 3
    assert held() == {"ham": 5, "spam": 0}


@pytest.mark.parametrize(
    "arguments",
    [("--ham", "mail/Inbox", "--spam", "mail/Junk"), ("mail",)],
    ids=["given", "inferred"],
)
def test_a_message_under_both_labels_is_reported_and_not_learned_as_ham(arguments):
    folder("mail/Inbox", [HAM[0], SPAM[0]])
    folder("mail/Junk", [SPAM[0]])
    for learned in ({"ham": 1, "spam": 1}, {"ham": 0, "spam": 0}):
        summary = report("train", *arguments)
        assert (summary["learned"], summary["skipped"]["conflict"]) == (learned, 1)
        assert summary["messages"] == {"ham": 1, "spam": 1}


def test_takeout_labels_and_deleted_marks_in_an_mbox():
    marks = [
        b"X-Gmail-Labels: Inbox,Opened",
        b"X-Gmail-Labels: Unread,Spam",
        b"X-Gmail-Labels: =?UTF-8?B?0KHQv9Cw0Lw=?=",
        b"X-Gmail-Labels: Trash",
        b"X-Mozilla-Status: 0009",
        b"X-Status: AD",
        b"X-IMAP: 1767258000 0000000007",
    ]
    box = write(
        "All mail.mbox", as_mbox(m + b"\n" + raw for m, raw in zip(marks, HAM, strict=False))
    )
    summary = report("train", box)
    assert (summary["learned"], summary["skipped"]["discarded"]) == ({"ham": 1, "spam": 2}, 4)


def test_attached_messages_are_learned_and_never_their_wrappers():
    forward = b"Content-Type: message/rfc822\n\n"
    saved = b"Content-Type: application/octet-stream; name=Offer.EML\n" + BASE64
    nested = multipart(b"mixed", forward + SPAM[2], boundary=b"inner")
    parts = (b"\nSpam!", forward + SPAM[0], saved + base64.encodebytes(SPAM[1]), forward + nested)
    reports = folder("reports", [multipart(b"mixed", *parts), HAM[0]])
    summary = report("train", "--attached", "--spam", reports)
    assert (summary["learned"]["spam"], summary["skipped"]["nothing_attached"]) == (3, 1)
    assert report("train", "--spam", folder("same", [*SPAM[:2], nested]))["known"] == 3
    assert report("forget", "--attached", reports)["messages"] == {"ham": 0, "spam": 0}


def test_index_files_are_counted_and_not_learned(tree):
    for name in ("dovecot.index.cache", "dovecot.index.log", ".Junk/dovecot-uidlist"):
        write(tree / name, b"Subject: cached\n")
    summary = report("train", tree)
    assert (summary["learned"], summary["skipped"]["housekeeping"]) == ({"ham": 5, "spam": 3}, 3)


def test_compressed_mail_may_come_through_a_pipe():
    assert report("train", "--ham", "-", stdin=gzip.compress(as_mbox(HAM)))["learned"]["ham"] == 10


@pytest.mark.parametrize(
    "body",
    [
        b"Content-Type: application/pdf; name=invoice.pdf\n\n%PDF",
        b'Content-Type: text/html\n\n<a href="//shop.example"><img src="//pictures.example/1"></a>',
    ],
    ids=["PDF", "picture"],
)
def test_mail_without_words_is_learned_and_its_like_is_caught(body):
    first, second = (b"Message-ID: <%d@example.org>\n%b" % (number, body) for number in (1, 2))
    report("train", "--ham", folder("ham", HAM), "--spam", folder("spam", SPAM))
    before = report("classify", "--no-starter", stdin=second)["log_odds"]
    assert report("train", "--spam", "-", stdin=first)["learned"]["spam"] == 1
    assert report("classify", "--no-starter", stdin=second)["log_odds"] > max(before, 0)


def test_forget_takes_any_form_of_the_message():
    report("train", "--ham", folder("ham", HAM))
    summary = report("forget", write("box", as_mbox(HAM[:3] + SPAM[:1])))
    assert (summary["forgotten"], summary["unknown"], summary["messages"]["ham"]) == (3, 1, 7)


@pytest.mark.parametrize(
    ("path", "code", "cause"),
    [
        ("missing", 66, "cannot read missing"),
        ("empty", 66, "empty holds no mail"),
        ("photo.png", 65, "photo.png is not mail"),
        ("cut.gz", 65, "cannot decompress cut.gz"),
        ("-", 65, "standard input is empty"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(location, path, code, cause):
    Path("empty").mkdir()
    write("photo.png", b"\x89PNG\r\n\x1a\n")
    write("cut.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x0b")
    for command in (("train", "--spam", folder("good", SPAM), "--ham"), ("forget",), ("classify",)):
        assert_one_line_error(spamfilter(*command, path), code, cause)
    assert not location.exists()


def test_one_unreadable_file_does_not_stop_a_folder():
    (folder("ham", HAM) / "0005-gone.eml").symlink_to("nowhere")
    assert_one_line_error(spamfilter("train", "--ham", "ham"), 66, "0005-gone.eml")
    assert held() == {"ham": 10, "spam": 0}


@pytest.mark.parametrize(
    "arguments",
    [("Junk/2025/0000.eml",), ("Junk/2025",), ("--spam", "Junk/2025", "caught"), ("-",)],
)
def test_spam_is_not_taken_for_ham_for_want_of_a_label(location, arguments):
    folder("Junk/2025", SPAM[:2])
    folder("caught", SPAM[2:])
    assert_one_line_error(spamfilter("train", *arguments), 64, "--spam")
    assert not location.exists()


@pytest.mark.parametrize(
    "words", [("--spam", "--json"), ("--spam", "--user", "reader"), ("--spam=junk.eml",)]
)
def test_a_slip_after_the_spam_option_teaches_nothing(words, location):
    write("junk.eml", mails("spam", 1)[0])
    assert spamfilter("train", *words, maildir("Maildir", mails("ham", 3))).returncode in (64, 66)
    assert not location.exists()


@pytest.mark.parametrize(
    "words",
    [
        "train --spam a --json b",
        "train --spam=a --dry-run --no-starter b",
        "train --spam a --user reader b",
        "train --ham b --spam a --jobs=1 b",
        "train --spam a -- b",
        "evaluate --spam a --folds 2 b",
    ],
)
def test_no_option_between_them_makes_a_second_spam_path_ham(words, location):
    folder("a", SPAM[:5])
    folder("b", SPAM[5:])
    assert_one_line_error(spamfilter(*words.split()), 64, "--spam takes one path, but b follows")
    assert not location.exists()


def test_a_maildir_may_stand_before_the_spam_option(tree):
    summary = report("train", "--user", "--spam", tree, "--spam", folder("a", SPAM[8:]))
    assert summary["learned"] == {"ham": 5, "spam": 5}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "Outlook .msg"),
        (b"2 M1e C67748590\n\x01\x02N 0000000000000020\nSubject: x\n\nx\n", "dbox"),
    ],
    ids=["msg", "dbox"],
)
def test_another_format_is_named_by_path_and_on_stdin(content, cause, location):
    write("saved", content)
    for words in (("train", "--spam", "-"), ("train", "saved"), ("classify",)):
        assert_one_line_error(spamfilter(*words, stdin=content), 65, cause)
    assert not location.exists()


def test_binary_data_of_no_known_format_is_not_learned(location):
    done = spamfilter("train", "--spam", "-", stdin=bytes(range(256)))
    assert_one_line_error(done, 65, "neither mail nor text")
    assert not location.exists()
