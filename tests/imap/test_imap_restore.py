"""After `export` and `import`, the filter still knows its own moves from the user's."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from accounts import SEEN, events, labels, taught
from support import PROJECT

from spamfilter import Filter
from spamfilter.cli import app
from spamfilter.errors import ModelFormatError


def run(*arguments):
    assert app.run(list(map(str, arguments))) == 0


def test_the_journal_comes_back_with_the_model(account, mail, location, store, monkeypatch):
    run("export", "start.jsonl", "--model", location)
    run("import", "start.jsonl", "--replace")
    account.deliver([*mail.spam[:2], mail.ham[0]])
    account.watch()
    account.train()
    run("export", "backup.jsonl")
    shutil.rmtree(location)
    monkeypatch.setenv("HOME", str(location.with_name("another host")))
    run("import", "backup.jsonl", "--replace")
    assert labels(account.train())["Junk"] == ("spam", 0)
    assert account.train("--rescan")["skipped"]["own_verdict"] == 2
    account.move(mail.spam[:1], "Junk", "INBOX")
    account.mark("INBOX", mail.ham[:1], SEEN)
    assert events(account.watch()) == ["learned"]
    assert account.train()["learned"] == {"ham": 1, "spam": 0}
    with Filter(store) as model:
        folder = model.status().location
    found = [taught(folder, raw) for raw in (*mail.spam[:2], mail.ham[0])]
    assert found == ["given ham", None, "inferred ham"]


@pytest.mark.parametrize("export", ["from before the move", "of format 1"])
def test_junk_that_the_journal_has_lost_is_not_learned(account, mail, location, export):
    moved, rescued, reported, later = (b"Cc: new@example.org\n" + raw for raw in mail.spam[:4])
    if export == "of format 1":
        archive = PROJECT / "tests/stored/format-1.tar.xz"
        subprocess.run(["tar", "-xf", archive, "export.jsonl"], check=True)
    else:
        account.watch()
        run("export", "export.jsonl")
    account.put("INBOX", [moved, rescued])
    assert events(account.watch()) == ["moved", "moved"]
    shutil.rmtree(location)
    run("import", "export.jsonl")
    assert account.watch() == []
    for options in ((), ("--spam", "Junk"), ("--rescan",)):
        assert account.train(*options)["skipped"]["before_restore"] == 2
    account.keep("INBOX", [reported])
    account.train()
    account.move([reported], "INBOX", "Junk")
    account.move([rescued], "Junk", "INBOX")
    account.put("Junk", [later], date=datetime.now() + timedelta(seconds=2))
    account.train()
    found = [taught(location, raw) for raw in (moved, rescued, reported, later)]
    assert found == [None, "given ham", "given spam", "inferred spam"]
    account.train("--spam", "Junk", "--rescan")
    assert taught(location, moved) == "given spam"


def test_an_import_keeps_what_this_host_knows_and_learns_again_what_it_lost(
    account, mail, location
):
    run("export", "export.jsonl")
    account.deliver(mail.spam[:1])
    account.keep("INBOX", mail.ham[:2])
    account.watch()
    account.train()
    run("import", "export.jsonl", "--replace")
    summary = account.train()
    assert (summary["learned"], summary["skipped"]["own_verdict"]) == ({"ham": 2, "spam": 0}, 1)
    assert taught(location, mail.spam[0]) is None


@pytest.mark.usefixtures("mail")
def test_an_import_mends_a_damaged_journal_but_not_a_newer_one(account, location):
    account.train()
    run("export", "export.jsonl")
    (location / "imap.sqlite3").write_bytes(b"not a database" * 100)
    run("import", "export.jsonl", "--replace")
    assert account.train()["folders"]
    with closing(sqlite3.connect(location / "imap.sqlite3")) as journal:
        journal.execute("PRAGMA user_version = 99")
    with pytest.raises(ModelFormatError, match="upgrade spamfilter"):
        run("import", "export.jsonl", "--replace")
