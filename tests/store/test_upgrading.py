"""A model of format 1 is read as it is, by anyone, and upgraded by its first writer."""

import os
import subprocess
from pathlib import Path

import psycopg
import pytest
from servers.postgres import PASSWORD
from support import COMMAND, PROJECT, assert_counts_equal_ledger, sql

from spamfilter import Filter, Lesson, ModelError
from spamfilter.model import weighing
from spamfilter.model.correspondents import WROTE_TO_SENDER

SENT = b"From: me@example.org\nTo: ann@friend.example\nMessage-ID: <1@example.org>\n\nHello\n"


@pytest.fixture(autouse=True)
def from_ann(location):
    """Unpack the model, and return a spam that claims to be from the recipient of `SENT`."""
    archive = PROJECT / "tests/stored/format-1.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", location.parent], check=True)
    spam = min(Path("mail/spam").iterdir()).read_bytes()
    lines = [line for line in spam.splitlines(keepends=True) if not line.startswith(b"From:")]
    return b"From: ann@friend.example\n" + b"".join(lines)


@pytest.fixture
def url(postgres):
    restore = ["psql", "-vON_ERROR_STOP=1", "-f", "postgres.sql", url := postgres.new_database()]
    subprocess.run(restore, check=True, capture_output=True)
    return url


def as_role(url, rights):
    """Return the URL for a role that has these rights on the tables, and does not own them."""
    role = f"guest_of_{url.rpartition('/')[2]}"
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        owner.execute(f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO {role}")
    return url.replace("//mail:", f"//{role}:")


def format_in(url):
    """Return the format that a host of 0.1.0 would find."""
    with psycopg.connect(url) as owner:
        return owner.execute("SELECT max(format) FROM spamfilter_commits").fetchone()[0]


def teach_sent(model):
    model.learn_many([(None, Lesson(SENT, "ham", sent=True))])


def is_spared(model, raw):
    model.sync()
    return WROTE_TO_SENDER in str(model.explain(raw))


def test_reading_changes_nothing_also_without_the_right_to_write(location, from_ann):
    before = (ledger := location / "ledger.sqlite3").read_bytes()
    without_rights = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    for mode in (0o500, 0o700):
        location.chmod(mode)
        for arguments in (["filter"], ["status", "--verify"], ["export"]):
            command = [*without_rights, *COMMAND, *arguments]
            done = subprocess.run(command, input=from_ann, capture_output=True, check=True)
            assert not done.stderr
    assert ledger.read_bytes() == before


def test_only_the_first_reader_measures_the_bars(location, monkeypatch):
    def bars():
        with Filter(location) as model:
            return model._site.classifier().bars

    measured = bars()
    for nonsense in (b"", b"\xff", b"another-stamp 9.0 9.0"):
        (location / "bars").write_bytes(nonsense)
        assert bars() == measured
    with monkeypatch.context() as patch:
        patch.delattr(weighing, "measure_bars")
        assert bars() == measured
    with Filter(location) as model:
        teach_sent(model)
    assert not (location / "bars").exists()


def test_a_reader_stays_open_across_the_upgrade_and_across_going_back(location, from_ann):
    before = (ledger := location / "ledger.sqlite3").read_bytes()
    with Filter(location) as reader, Filter(location) as writer:
        for _ in range(2):
            assert (reader.status().format_version, is_spared(reader, from_ann)) == (1, False)
            teach_sent(writer)
            assert (reader.status().format_version, is_spared(reader, from_ann)) == (2, True)
            reader.verify()
            ledger.write_bytes(before)


def test_a_write_that_fails_upgrades_nothing(location, from_ann):
    with Filter(location) as model:
        with pytest.raises(KeyboardInterrupt), model._site.update():
            raise KeyboardInterrupt
        assert sql(location, "PRAGMA user_version") == [(1,)]
        teach_sent(model)
        assert is_spared(model, from_ann)
    assert_counts_equal_ledger(location)


def test_a_host_that_may_only_read_follows_a_database_across_its_upgrade(url, from_ann):
    with Filter(as_role(url, "SELECT")) as reader, Filter(url) as owner:
        assert reader.status().messages == {"ham": 24, "spam": 24}
        assert format_in(url) == 1
        teach_sent(owner)
        assert format_in(url) == 2
        assert is_spared(reader, from_ann)
        reader.verify()


def test_a_role_that_cannot_add_the_column_learns_all_but_sent_mail(url, from_ann):
    with Filter(as_role(url, "SELECT, INSERT, UPDATE, DELETE")) as guest, Filter(url) as other:
        assert guest.learn(b"Subject: prize\n\nClaim it.", "spam") == "learned"
        assert guest.forget(min(Path("mail/ham").iterdir()).read_bytes())
        with pytest.raises(ModelError, match="only the owner") as refusal:
            teach_sent(guest)
        other.sync()
        assert guest.status().messages == other.status().messages == {"ham": 23, "spam": 25}
        with psycopg.connect(url, autocommit=True) as owner:
            owner.execute(str(refusal.value).partition("have it run: ")[2])
        teach_sent(guest)
        assert is_spared(other, from_ann)
        other.verify()


@pytest.mark.parametrize("is_shared", [False, True])
def test_lists_and_votes_need_no_new_rights_and_old_lessons_vote(location, request, is_shared):
    where = location
    if is_shared:
        where = as_role(request.getfixturevalue("url"), "SELECT, INSERT, UPDATE, DELETE")
    with Filter(where, promote_after=2) as model:
        assert (model.allowed(), [user.name for user in model.users()]) == ([], ["reader"])
        model.block(["@friend.example"])
        model.for_user("other").learn(min(Path("mail/reported").iterdir()).read_bytes(), "spam")
    with Filter(where, copies="other") as model:
        assert (model.status().format_version, model.blocked()) == (2, ["@friend.example"])
        assert model.status().messages == {"ham": 24, "spam": 25}
        model.verify()
