"""What users stored with each released format still opens, whole. See scripts/freeze_format.py."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import assert_counts_equal_ledger, mails, spamfilter, teach

from spamfilter import Filter
from spamfilter.bayes.tuning import SLOPE
from spamfilter.imap.decisions import Location, Record, State, key_of
from spamfilter.imap.journal import WATCH, Cursor, Journal

STORED = Path(__file__).parent
SLOPES = {"format-1": 2.75, "format-2": 2.9}
"""Of the calibration in the release that wrote each archive."""


@pytest.fixture(params=list(SLOPES), autouse=True)
def unpacked(request, location):
    archive = STORED / f"{request.param}.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", location.parent], check=True)
    return request.param


@pytest.fixture(params=["folder", "folder without its table", "export", "postgresql"])
def stored(request, location):
    if request.param == "folder without its table":
        [table] = location.glob("table-*")
        table.unlink()
    elif request.param == "export":
        location = location.with_name("imported")
        assert spamfilter("import", "export.jsonl", "--model", location).returncode == 0
    elif request.param == "postgresql":
        location = request.getfixturevalue("postgres").new_database()
        restore = ["psql", "-vON_ERROR_STOP=1", "-f", "postgres.sql", location]
        subprocess.run(restore, check=True, capture_output=True)
    return location


def mail(group):
    return [path.read_bytes() for path in sorted(Path("mail", group).iterdir())]


def test_it_is_whole_and_gives_its_verdicts(stored, unpacked):
    assert_counts_equal_ledger(stored)
    # The starter had no say in the recorded verdicts.
    with Filter(stored, starter=False) as model:
        assert model.status().messages == {"ham": 24, "spam": 24}
        assert sum(model.status().pruned.values()) == 1
        for user, said in json.loads(Path("verdicts.json").read_text()).items():
            for path, (verdict, log_odds) in said.items():
                result = model.for_user(user).classify(Path(path).read_bytes())
                is_taught = path.split("/")[1] in ("ham", "spam", user and "reported")
                if is_taught:
                    assert result.verdict == verdict
                elif log_odds < 0:
                    assert result.log_odds == pytest.approx(log_odds * SLOPE / SLOPES[unpacked])
                else:  # the guard may hold it back
                    assert result.verdict in (verdict, "unsure")


@pytest.mark.parametrize("unpacked", ["format-2"], indirect=True)
def test_sent_mail_and_lists_are_kept(stored):
    with Filter(stored) as model:
        assert model.status().sent == 1
        assert model.classify(b"From: bob@allowed.example\n\nhi").decided_by == "allow-list"
        blocked = model.for_user("reader").classify(b"From: ann@blocked.example\n\nhi")
        assert blocked.decided_by == "block-list"


@pytest.mark.parametrize("unpacked", ["format-1"], indirect=True)
def test_a_run_of_reports_makes_no_relation_a_sign_of_spam(location):
    with Filter(location, starter=False) as model:
        teach(model, spam=mails("spam", 30, first=900))
        for raw in mail("ham")[:3]:
            clues = model.explain(raw, 10_000).clues
            assert clues
            assert not [clue for clue in clues if clue.name.startswith("relation:")]


def test_it_knows_its_mail_and_learns_more(stored):
    with Filter(stored) as model:
        assert {model.learn(raw, "ham") for raw in mail("ham")[:3]} == {"known"}
        assert model.learn(mail("spam")[0], "ham") == "relabelled"
        assert model.learn(mail("unseen")[0], "ham") == "learned"
    assert_counts_equal_ledger(stored)


def test_it_forgets(stored):
    with Filter(stored, starter=False) as model:
        assert model.for_user("Reader").forget_many(mail("reported")) == 2
        assert model.forget_many(mail("spam")[:4] + mail("unseen")) == 4
        assert_counts_equal_ledger(stored)
        assert model.forget_many(mail("spam") + mail("ham")) == 44
        assert model.classify(mail("spam")[0]).log_odds == 0
        assert model.status().users == 0


def test_the_imap_journal_remembers(location):
    with closing(Journal(location, "reader@example.org", dry_run=False)) as journal:
        assert journal.cursor(WATCH, "INBOX") == Cursor(7, 42, ((40, 1e9),), backlog_end=3)
        record, _ = journal.recall(key_of(mail("ham")[0]))
        assert record == Record(State.MOVED, Location("Junk", 8, 5))
