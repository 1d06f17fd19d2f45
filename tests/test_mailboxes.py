import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ENVELOPE, as_mbox, folder, maildir, mails, write
from xopen import xopen

from spamfilter.errors import NotMailError
from spamfilter.mailboxes import mbox, reader, roles
from spamfilter.mailboxes.roles import Role

RAWS = mails("ham", 12)


def read(path):
    return [mail.raw.removeprefix(ENVELOPE).strip() for mail in reader.read(str(path))]


def compressed(path, content, kind):
    with xopen(path, "wb", format=kind, threads=0) as file:
        file.write(content)
    return path


def mh_folder():
    for number, raw in enumerate(RAWS, start=1):
        write(f"inbox/{number}", raw)
    write("inbox/.mh_sequences", b"unseen: 1-12\n")
    write("inbox/,13", b"Subject: removed\n\n")
    return "inbox"


def dovecot_maildir():
    for name in ("dovecot.index.cache", "dovecot-uidlist", "subscriptions", "tmp/1.host"):
        write(f"Maildir/{name}", b"\x01\x02")
    return maildir("Maildir", RAWS)


@pytest.mark.parametrize(
    "make",
    [
        lambda: folder("plain", RAWS),
        lambda: write("box", as_mbox(RAWS)),
        mh_folder,
        dovecot_maildir,
    ],
    ids=["plain", "mbox", "MH", "Maildir"],
)
def test_every_kind_of_path_gives_its_messages_in_order(make):
    assert read(make()) == [raw.strip() for raw in RAWS]


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_compression_is_known_by_content(kind):
    assert read(compressed("box", as_mbox(RAWS), kind)) == [raw.strip() for raw in RAWS]
    Path("Maildir/cur").mkdir(parents=True)
    compressed("Maildir/cur/1.host:2,S", RAWS[0], kind)
    assert read("Maildir") == [RAWS[0].strip()]


def test_a_body_line_that_starts_with_from_splits_nothing():
    first = (
        b"Subject: a\n\nFrom here on\nNote: unquoted\n\nFrom 9:00 to 10:00\nwe meet\n>From quoted\n"
    )
    content = (
        ENVELOPE + first + b"\nFrom \nSubject: b\n\nFrom - Thu Jan 01 09:00:00 2026\r\nTo: c\r\n"
    )
    raws = read(write("box", content))
    assert len(raws) == 3
    assert raws[0] == first.replace(b">From", b"From").strip()


@given(st.integers(1, 400))
def test_splitting_does_not_depend_on_chunks(size):
    content = as_mbox(RAWS[:3])
    chunks = (content[start : start + size] for start in range(0, len(content), size))
    assert list(mbox.split(chunks, 10**6)) == [ENVELOPE + raw + b"\n" for raw in RAWS[:3]]


def test_a_maildir_file_is_one_message_whatever_it_quotes():
    assert len(read(maildir("Maildir", [as_mbox(RAWS)]))) == 1


@pytest.mark.parametrize("name", ["2023", "subscriptions", ".hidden", "new/box"])
def test_an_mbox_may_have_any_name(name):
    write(f"mail/{name}", as_mbox(RAWS))
    assert len(read("mail")) == len(RAWS)


def test_a_pasted_patch_is_part_of_its_message_but_a_series_is_an_mbox():
    patch = b"From 1234abcd Mon Sep 17 00:00:00 2001\nSubject: [PATCH] fix\n\n---\n\n"
    assert len(read(write("message", ENVELOPE + RAWS[0] + b"\n" + patch))) == 1
    assert len(read(write("series", patch * 3))) == 3


def test_loops_and_pipes_in_a_folder_do_not_hang():
    folder("plain", RAWS[:1])
    os.symlink(".", "plain/loop")
    os.mkfifo("plain/pipe")
    assert read("plain") == [RAWS[0].strip()]


@pytest.mark.parametrize("opening", [b"", ENVELOPE])
def test_an_oversized_message_is_refused_by_name(monkeypatch, opening):
    monkeypatch.setattr(reader, "MAX_MESSAGE_BYTES", 1_000_000)
    [error] = reader.read(compressed("bomb", opening + b"Subject: x\n\n" + bytes(5_000_000), "gz"))
    assert isinstance(error, NotMailError)
    assert "bomb is larger than 1 MB" in str(error)


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (Role.JUNK, [".Junk", ".INBOX.spam", "Junk E-mail", ".[Gmail].Spam", "Junk.mbox"]),
        (Role.JUNK, [".Courrier ind&AOk-sirable", ".&BCEEPwQwBDw-", "垃圾邮件"]),
        (Role.DISCARDED, [".Trash", "Deleted Items", ".Drafts", ".Trash.Junk", "Papierkorb"]),
        (Role.KEPT, ["INBOX", ".Sent", ".Lists.spamassassin-users", "not-spam", "Junkyard"]),
    ],
)
def test_folder_names(role, names):
    assert {roles.of_folder(name) for name in names} == {role}
