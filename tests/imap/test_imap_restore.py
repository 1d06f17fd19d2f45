"""After `export` and `import`, the filter still knows its own moves from the user's."""

import shutil

from accounts import SEEN, events, labels, taught

from spamfilter import Filter
from spamfilter.cli import app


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
