"""Dovecot 2.3 and 2.4, set up by the very recipes that `setup` prints."""

import os
import re
import shlex
from contextlib import contextmanager
from itertools import count

import pytest
from imapclient import imap_utf7
from servers.daemon import Daemon
from servers.dovecot import Dovecot, Dovecot24
from servers.host import Host, commands_to, program, verdict_fields
from servers.probes import FORGED, HAM, SPAM, assert_signature_survives, crlf, send, verdict
from support import mails, sent_by, teach, write

from spamfilter import Filter
from spamfilter.mailboxes import names, places
from spamfilter.mailboxes.places import Role

SERVERS = {"dovecot": Dovecot, "dovecot-2.4": Dovecot24}
FLAGGED = r"""
namespace inbox {
  mailbox Gone {
    special_use = \Trash
  }
  mailbox Unwanted {
    special_use = \Junk
  }
}
"""
TAUGHT_SPAM = mails("spam", 1)[0]
_users = (f"user{number}" for number in count())


@contextmanager
def following(recipe, extra=""):
    program("spamc")
    with Host() as host:
        server = SERVERS[recipe](extra)
        server.extra += f"\n!include_try {host.root}/etc/dovecot/conf.d/*.conf"
        host.follow("systemd")
        steps = host.follow(recipe, "--mail-user", server.owner.pw_name)
        with server:
            sievec = shlex.join([*server.command("sievec"), "-c", str(server.configuration)])
            host.shell(f'sievec() {{ command {sievec} "$@"; }}\n{steps["Run as root"]}')
            yield host, server, steps


@pytest.fixture(scope="module", params=SERVERS)
def site(request):
    """The site's model is untrained, and only the user `trained` has taught enough."""
    with following(request.param) as (host, server, _):
        with Filter(host.model) as model:
            teach(model.for_user("trained"), ham=mails("ham", 20), spam=mails("spam", 20))
        with Daemon(host, "--workers", 1) as daemon:
            yield server, daemon
        assert "Error" not in server.log()


def take(server, user):
    """Return the user's one message and its folder, and delete it."""
    found = []
    with server.imap(user) as imap:
        for folder in ("INBOX", "Junk"):
            if int(imap.select(folder)[1][0]):
                found.append((folder, imap.fetch("1", "(BODY.PEEK[])")[1][0][1]))
                imap.store("1", "+FLAGS", r"\Deleted")
                imap.expunge()
    [place] = found
    return place


def deliver(server, raw, user):
    send(server.lmtp(), raw, user)
    return take(server, user)


def test_spam_is_filed_and_no_forgery_is_trusted(site):
    server, _ = site
    folder, raw = deliver(server, FORGED + TAUGHT_SPAM, "trained")
    assert (folder, verdict(raw)) == ("Junk", b"spam")
    folder, raw = deliver(server, b"X-Spamfilter: spam; forged\n" + mails("ham", 1)[0], "trained")
    assert (folder, verdict(raw)) == ("INBOX", b"ham")
    assert_signature_survives(lambda raw: deliver(server, raw, "signed")[1])


def test_dovecot_lda_files_spam_too(site):
    server, daemon = site
    lda = [*server.command("/usr/lib/dovecot/dovecot-lda"), "-c", server.configuration]
    daemon.host.run([*lda, "-d", "trained"], input=FORGED + TAUGHT_SPAM)
    folder, raw = take(server, "trained")
    assert (folder, verdict(raw)) == ("Junk", b"spam")


def test_nothing_is_filed_on_the_starters_word(site):
    server, daemon = site
    assert daemon.verdict(SPAM, "User: newcomer") == "spam"
    folder, raw = deliver(server, SPAM, "newcomer")
    assert (folder, verdict(raw)) == ("INBOX", b"unsure")


@pytest.mark.parametrize(
    "raw",
    [
        b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=9.1\nX-Spam-Level: *********\n" + HAM,
        b"Subject: no body\n",
        b"Subject: a\nno colon here\nTo : b\n\nX-Spamfilter: spam; in the body\n",
        b"Subject: large\n\n" + b"more and more\n" * 50_000,
    ],
    ids=["another filter's verdict", "no body", "a broken header", "large"],
)
def test_only_our_field_is_added(site, raw):
    _, delivered = deliver(site[0], raw, "reader")
    assert verdict(delivered)
    assert delivered.endswith(crlf(raw))


def test_a_users_own_rule_rescues_a_sender(site):
    server, _ = site
    rule = 'require "fileinto"; if address :is "from" "friend@example.org" { fileinto "INBOX"; }'
    server.make_folder("home/trained")
    server.write("home/trained/sieve/own.sieve", rule)
    (server.folder / "home/trained/.dovecot.sieve").symlink_to("sieve/own.sieve")
    friendly = re.sub(rb"sender\d+@", b"friend@", TAUGHT_SPAM)
    folder, raw = deliver(server, friendly, "trained")
    assert (folder, verdict(raw)) == ("INBOX", b"spam")
    assert deliver(server, TAUGHT_SPAM, "trained")[0] == "Junk"


def quoted(folder):
    return f'"{imap_utf7.encode(folder).decode()}"'


def move(imap, source, target):
    imap.create(quoted(target))
    imap.select(quoted(source))
    assert imap.xatom("MOVE", "1", quoted(target))[0] == "OK"


def test_moves_teach_the_users_layer(site):
    server, daemon = site
    with server.imap("alice") as imap:
        send(server.lmtp(), HAM, "alice")
        move(imap, "INBOX", "Junk")
        assert daemon.verdict(HAM, "User: alice") == "spam"
        assert daemon.verdict(HAM, "User: bob") == "ham"
        move(imap, "Junk", "Archive")
        assert daemon.verdict(HAM, "User: alice") == "ham"


def test_blocked_mail_is_filed_untrained_and_only_its_rescue_teaches(site):
    server, daemon = site
    with Filter(daemon.host.model) as model, server.imap("carol") as imap:
        (carol := model.for_user("carol")).block(["@evil.example"])
        send(server.lmtp(), sent_by("eve@evil.example"), "carol")
        move(imap, "Junk", "INBOX")
        assert carol.status().messages == {"ham": 1, "spam": 0}
        move(imap, "INBOX", "Junk")
        assert carol.status().messages == {"ham": 0, "spam": 0}


@pytest.fixture(scope="module", params=SERVERS)
def lessons(request):
    """Tells what an IMAP command would teach. Here `learn` only takes a note, which is quick."""
    with following(request.param, FLAGGED) as (host, server, _):
        notes = write(host.root / "notes", b"")
        notes.chmod(0o666)
        script = f'#!/bin/sh\nwhile read line; do :; done\necho "$1" >> {notes}\n'
        (host.root / "etc/dovecot/spamfilter/learn").write_text(script)

        def taught():
            labels = notes.read_text().strip()
            os.truncate(notes, 0)
            return labels

        yield server, taught
        assert "Error" not in server.log()


@contextmanager
def round_trips(lessons):
    """Yield a function that tells what a move from `home` to a folder, and back, teaches."""
    server, taught = lessons

    def round_trip(home, folder):
        imap.create(quoted(home))
        imap.append(quoted(home), None, None, HAM)
        taught()
        move(imap, home, folder)
        there = taught()
        move(imap, folder, home)
        return there, taught()

    with server.imap(next(_users)) as imap:
        yield round_trip


JUNK = "Spam|JUNK|Archive.Spam|Junk.2026|Junk-1|Spam 2026|Spambox|Junk E-mail|Levélszemét|спам|СПАМ"
NOT_KEPT = (
    "Old junk|Spam reports|MySpam|Junk.Not spam|Old junk.Ham|旧垃圾邮件|Trash|TRASH"
    "|Trash.2026|Old trash|Deleted Items|deleted_items|Drafts|Корзина|корзина|Koš"
)
KEPT = "INBOX|Archive|Archive.2026|Lists.python|Binder|Not spam|NotJunk|Работа"


def test_what_a_move_teaches_is_what_the_folders_mean_everywhere_else(lessons):
    junk, not_kept, kept = (each.split("|") for each in (JUNK, NOT_KEPT, KEPT))
    assert {places.of_folder(name) for name in junk} == {Role.JUNK}
    assert {places.of_folder(name) for name in not_kept} == {Role.DOUBTFUL, Role.DISCARDED}
    assert all(places.of_folder(name).is_kept for name in kept)
    with round_trips(lessons) as round_trip:
        for folder in (*junk, "Unwanted"):
            assert round_trip("Work", folder) == ("spam", "ham"), folder
            assert round_trip("Junk", folder) == ("", ""), folder
        for folder in (*not_kept, "Gone", "Gone.2026"):
            assert round_trip("Work", folder)[0] == "", folder
            assert round_trip("Junk", folder)[0] == "", folder
        assert round_trip("Work", "Trash.Junk")[0] == ""
        assert round_trip("Junk", "Trash") == ("", "spam")
        for folder in kept:
            assert round_trip("Work", folder) == ("", ""), folder
            assert round_trip("Junk", folder) == ("ham", "spam"), folder


def test_the_tables_of_names_reach_sieve_whole(lessons):
    with round_trips(lessons) as round_trip:
        for folder in names.JUNK[::-12]:
            assert round_trip("INBOX", folder) == ("spam", "ham"), folder
        for folder in (names.TRASH + names.DRAFTS)[::-12]:
            assert round_trip("Junk", folder) == ("", "spam"), folder


def test_an_upload_teaches_spam_unless_it_carries_our_verdict(lessons):
    server, taught = lessons
    with server.imap(next(_users)) as imap:
        for folder, head, expected in (
            ("Junk", b"", "spam"),
            ("Junk", b"X-Spamfilter: spam; probability=1.000\n", ""),
            ("INBOX", b"", ""),
        ):
            imap.select("Junk")
            taught()
            imap.append(folder, None, None, head + SPAM)
            assert taught() == expected


@pytest.mark.parametrize("recipe", SERVERS)
def test_without_the_daemon_mail_has_no_verdict_and_removal_leaves_no_trace(recipe):
    forged = b"X-Spamfilter: spam; forged\n" + FORGED + SPAM
    with following(recipe) as (host, server, steps):
        folder, raw = deliver(server, forged, "bob")
        assert (folder, verdict_fields(raw)) == ("INBOX", [])
        assert raw.endswith(crlf(SPAM))
        host.shell(commands_to("remove", steps["Run as root"]))
        assert not [path for path in (host.root / "etc/dovecot").rglob("*") if path.is_file()]
        server.stop()
        server.start()
        assert deliver(server, forged, "bob")[1].endswith(crlf(forged))
