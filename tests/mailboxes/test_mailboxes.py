import os
import tarfile
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ENVELOPE, as_mbox, folder, maildir, mails, write
from xopen import xopen

from spamfilter.errors import NotMailError
from spamfilter.mail.identity import identify
from spamfilter.mailboxes import compression, mbox, reader
from spamfilter.mailboxes.places import Role

RAWS = mails("ham", 12)


def read(path):
    return [mail.raw.removeprefix(ENVELOPE).strip() for mail in reader.read(str(path))]


def compressed(path, content, kind):
    with xopen(path, "wb", format=kind, threads=0) as file:
        file.write(content)
    return path


def in_chunks(content, size):
    return (content[start : start + size] for start in range(0, len(content), size))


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
    chunks = in_chunks(as_mbox(RAWS[:3]), size)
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


def test_a_byte_order_mark_hides_an_envelope_only_where_files_were_joined():
    marked = b"\xef\xbb\xbf" + ENVELOPE
    assert len(read(write("joined", marked + RAWS[0] + marked + RAWS[1]))) == 2
    assert len(read(write("delivered", as_mbox([RAWS[0] + marked + RAWS[1]])))) == 1


def test_loops_and_pipes_in_a_folder_do_not_hang():
    folder("plain", RAWS[:1])
    os.symlink(".", "plain/loop")
    os.mkfifo("plain/pipe")
    assert read("plain") == [RAWS[0].strip()]


def test_links_lead_neither_round_in_circles_nor_up_to_the_neighbours():
    folder("mail/Junk", RAWS[1:])
    folder("mail/inbox", RAWS[:1])
    os.mkfifo("pipe")
    for name, target in (("up", ".."), ("itself", "itself"), ("pipe", "../../pipe")):
        os.symlink(target, f"mail/inbox/{name}")
    assert read("mail/inbox") == [RAWS[0].strip()]


@pytest.mark.parametrize(
    "name",
    [
        "-",
        "a\nb",
        "\udcff.eml",
        ".hidden.eml",
        "dovecot-question.eml",
        "cur/1.M2.host.dat",
        "C:2,T",
    ],
)
def test_a_message_may_have_any_name(name):
    write(f"mail/{name}", RAWS[0])
    assert [(mail.raw, mail.role) for mail in reader.read("mail")] == [(RAWS[0], Role.OTHER)]


def test_mail_that_moves_during_a_run_is_followed_or_passed_over():
    maildir("Maildir", RAWS[:4], flags="")
    folder("Maildir/new", RAWS[4:6], suffix=".fresh")
    ignored = []
    stream = reader.read("Maildir", on_ignored=ignored.append)
    first = next(stream)
    os.rename("Maildir/cur/0001.host:2,", "Maildir/cur/0001.host:2,ST")
    os.remove("Maildir/cur/0002.host:2,")
    os.rename("Maildir/new/0000.fresh", "Maildir/cur/0000.fresh:2,S")
    found = [first, *stream]
    assert [mail.raw for mail in found] == [*RAWS[:2], *RAWS[3:6]]
    assert (found[1].marks.is_discarded, ignored) == (True, ["vanished"])


def emlx(raw, flags=1):
    properties = b'<?xml version="1.0"?>\n<plist><dict><key>flags</key>\n<integer>%d</integer>'
    return b"%-10d\n%b%b</dict></plist>\n" % (len(raw), raw, properties % flags)


def test_an_apple_mail_tree_gives_its_messages_and_their_flags():
    write("Junk.mbox/Info.plist", b"<?xml?>")
    write("Junk.mbox/A1/Data/Attachments/1/2/photo.png", b"\x89PNG")
    write("Junk.mbox/A1/Data/Messages/._1.emlx", b"\0\5")
    folder("Junk.mbox/A1/Data/Messages", [emlx(RAWS[0]), emlx(RAWS[1], flags=3)], ".emlx")
    found = [(mail.raw, mail.role, mail.marks.is_discarded) for mail in reader.read(".")]
    assert found == [(RAWS[0], Role.JUNK, False), (RAWS[1], Role.JUNK, True)]


def with_length(raw, error=0):
    head, body = raw.split(b"\n\n", 1)
    return ENVELOPE + b"%b\nContent-Length: %d\n\n%b\n" % (head, len(body) + error, body)


@given(st.integers(1, 400), st.sampled_from([-9, 40, 10**9]))
def test_content_length_is_followed_only_where_it_fits(size, error):
    quoting = with_length(RAWS[0] + b"\n" + ENVELOPE + RAWS[1])
    stored = [quoting, with_length(RAWS[2], error), with_length(RAWS[3]), quoting]
    assert list(mbox.split(in_chunks(b"".join(stored), size), 10**6)) == stored


LETTER = RAWS[0] + b"\nFrom 9:00 to 10:00\nAgenda: none\n\nFrom Monday\nNote: a\n>From b\n"
TAKEOUT = (
    b"From 17@xxx Thu Jan 01 09:00:00 +0000 2026\r\nX-GM-THRID: 17\r\nX-Gmail-Labels: Inbox\r\n"
)
THUNDERBIRD = b"From - Thu Jan 01 09:00:00 2026\nX-Mozilla-Status: 0001\nX-Mozilla-Keys:    \n"


@pytest.mark.parametrize(
    "stored",
    [
        (ENVELOPE + LETTER) * 2,
        as_mbox([LETTER] * 2),
        as_mbox([LETTER] * 2).replace(b"\n", b"\r"),
        as_mbox([LETTER] * 2).decode().encode("utf-16"),
        with_length(LETTER) * 2,
        (TAKEOUT + LETTER.replace(b"\n", b"\r\n") + b"\r\n") * 2,
        (THUNDERBIRD + LETTER + b"\n") * 2,
        (b"From \n" + LETTER) * 2,
    ],
    ids=["unquoted", "quoted", "CR", "UTF-16", "length", "Takeout", "Thunderbird", "bare"],
)
def test_a_message_has_one_identity_in_every_dialect(stored):
    write("mail/box", stored)
    write("mail/1.emlx", emlx(LETTER))
    assert [identify(mail.raw) for mail in reader.read("mail")] == [identify(LETTER)] * 3


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("opening", [b"", ENVELOPE])
def test_a_bomb_is_refused_by_name(monkeypatch, opening, kind):
    monkeypatch.setattr(compression, "MAX_UNCHECKED_BYTES", 1_000_000)
    [error] = reader.read(compressed("big", opening + b"Subject: x\n\n" + bytes(5_000_000), kind))
    assert isinstance(error, NotMailError)
    assert "big looks like a decompression bomb" in str(error)


def test_an_oversized_message_is_cut_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MESSAGE_BYTES", 100_000)
    long, following = read(write("box", as_mbox([RAWS[0] + b"x" * 1_000_000, RAWS[1]])))
    assert long.startswith(RAWS[0])
    assert len(long) < 200_000
    assert following == RAWS[1].strip()


def tar_of_a_maildir():
    with tarfile.open("archive", "w:gz") as archive:
        archive.add(write("cur/1.host:2,S", RAWS[0]))
    return Path("archive").read_bytes()


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: b"Dovecot-LZ4\x0d\x2a\x9b\xc5\0\1\0\0", "Dovecot's LZ4"),
        (lambda: b"\x04\x22\x4d\x18\x64\x40\xa7", "lz4 -d"),
        (lambda: b"CRYPTED\x03\x07\x02\0\0", "mail_crypt"),
        (lambda: b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\n", "OpenPGP"),
        (lambda: b"\x85\x01\x0c\x03\x12\x34", "OpenPGP"),
        (lambda: b"age-encryption.org/v1\n-> X25519 a\n", "with age"),
        (lambda: b"!BDN\x01\x02\x03\x04SM", "readpst"),
        (tar_of_a_maildir, "a tar archive"),
    ],
)
def test_a_format_that_is_not_read_is_named(make, name):
    [error] = reader.read(str(write("file", make())))
    assert isinstance(error, NotMailError)
    assert name in str(error)


def test_an_encrypted_body_is_still_mail():
    assert len(read(write("file", b"Subject: x\n\n-----BEGIN PGP MESSAGE-----\n\nhQEMA\n"))) == 1


def test_folders_may_be_nested_more_deeply_than_calls():
    paths = list(accumulate("d" * 1_500, os.path.join))
    for path in paths:
        os.mkdir(path)
    message = write(f"{paths[-1]}/1.eml", RAWS[0])
    try:
        assert read("d") == [RAWS[0].strip()]
    finally:  # pytest's own cleaning recurses
        message.unlink()
        os.removedirs(paths[-1])
