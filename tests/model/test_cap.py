import io
import sqlite3
from contextlib import closing

import pytest
from support import assert_counts_equal_ledger, called_spam, mails, report, spamfilter, sql, teach

from spamfilter import Cutoffs, Filter, SettingsError, durability
from spamfilter.bayes import tuning
from spamfilter.mail.identity import identify
from spamfilter.store import sweeping, table, wal

HAM, SPAM = mails("ham", 900), mails("spam", 900)
NEW_HAM, NEW_SPAM = mails("ham", 200, first=5000), mails("spam", 200, first=5000)


def on_disk(model):
    return sum(path.stat().st_size for path in model.status().location.iterdir())


def stored_size(model, raw):
    [row] = model._folder.find_all(b"", [identify(raw)]).values()
    return row.size


def test_a_model_stays_under_its_cap_and_keeps_its_accuracy_and_corrections(store):
    correction = mails("spam", 1, first=9000)[0]
    with Filter(store, max_megabytes=25) as model:
        teach(model, ham=HAM[:100], spam=SPAM[:100])
        model.learn(correction, "ham")
    with Filter(store) as model:
        teach(model, ham=HAM, spam=SPAM)
        assert on_disk(model) < 25_000_000
        assert min(model.status().pruned.values()) > 100
        assert called_spam(model, NEW_HAM) == 0
        assert called_spam(model, NEW_SPAM) > 170
        assert model.classify(correction).verdict == "ham"

        assert {model.learn(raw, "ham") for raw in HAM[:10]} == {"known"}
        assert {model.learn(raw, "ham") for raw in SPAM[:10]} == {"relabelled"}
        assert model.forget_many(HAM[:50]) == 50
    assert_counts_equal_ledger(store)
    assert report("status")["messages"] == {"ham": 861, "spam": 890}
    assert b"to stay under the cap; last on" in spamfilter("status").stdout


@pytest.fixture
def peaks(location, monkeypatch):
    """Note the folder's size whenever it is greatest: with a new table, and in a checkpoint."""
    sizes, empty, sync_folder = [], wal.empty, durability.sync_folder

    def size():
        return sum(path.stat().st_size for path in location.iterdir())

    def checkpoint(connection, seconds):
        before, log = size(), wal.size_bytes(location / "ledger.sqlite3")
        empty(connection, seconds)
        sizes.extend((before, size() + log))

    monkeypatch.setattr(wal, "empty", checkpoint)
    monkeypatch.setattr(
        durability, "sync_folder", lambda path: (sizes.append(size()), sync_folder(path))
    )
    return sizes


def test_the_cap_holds_while_a_model_is_trained_relabelled_and_pruned(location, peaks):
    with Filter(location, max_megabytes=25) as model:
        teach(model, ham=HAM, spam=SPAM)
        teach(model, spam=HAM[:300])
        assert model.forget(SPAM[0])
        assert min(model.status().pruned.values()) > 100
    assert 22_000_000 < max(peaks) < 25_000_000


def test_the_next_writer_sweeps_what_a_killed_one_pruned(location, monkeypatch):
    def stored_features():
        return sql(location, "SELECT count(*) FROM features")[0][0]

    with Filter(location, max_megabytes=25) as model:
        with monkeypatch.context() as killed:
            killed.setattr(sweeping, "is_due", lambda *_, **__: False)
            teach(model, ham=HAM, spam=SPAM)
        kept = 1800 - sum(model.status().pruned.values())
        assert stored_features() > kept
        model.verify()
        model.export_to(export := io.BytesIO())
        assert export.getvalue().count(b'"features":""') == 1800 - kept
        model.learn(next(raw for raw in HAM if stored_size(model, raw)), "ham")
        assert stored_features() == kept


def test_sweeping_ends_in_a_file_that_cannot_shrink(location):
    with Filter(location) as model:
        teach(model, ham=HAM[:200])
    with closing(sqlite3.connect(location / "ledger.sqlite3")) as connection:
        connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    with Filter(location) as model:
        assert model.forget_many(HAM[:200]) == 200
    assert sql(location, "PRAGMA freelist_count") > [(64,)]


def test_a_reader_adds_no_table_while_a_trainer_replaces_it(location, monkeypatch):
    delete, verdicts = table.delete, []

    def classify_after(paths):
        delete(paths)
        with Filter(location) as reader:
            verdicts.append(reader.classify(SPAM[0]).verdict)
        assert sum(bool(path.stat().st_size) for path in location.glob("table-*")) == 0

    with Filter(location, max_megabytes=25) as model:
        teach(model, ham=HAM[:60], spam=SPAM[:60])
        monkeypatch.setattr(table, "delete", classify_after)
        teach(model, ham=HAM[60:120])
    assert set(verdicts) == {"spam"}


def test_one_class_cannot_crowd_the_other_out(location):
    with Filter(location, max_megabytes=25) as model:
        teach(model, ham=HAM[:100])
        teach(model, spam=mails("spam", 1500))
        assert model.status().pruned["ham"] == 0
        assert called_spam(model, NEW_HAM) == 0


def test_a_lower_cap_shrinks_the_model_and_identities_are_bounded_too(location, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_IDENTITY_SHARE", 0.005)
    with Filter(location) as model:
        teach(model, ham=HAM, spam=SPAM)
        assert on_disk(model) > 25_000_000
    with Filter(location, max_megabytes=25) as model:
        model.learn(HAM[0], "ham")
        assert on_disk(model) < 25_000_000
        assert 0 < sum(model.status().pruned.values()) < 150
    assert_counts_equal_ledger(location)


def test_a_cap_without_room_is_refused(location):
    with pytest.raises(SettingsError, match="choose one from 25"):
        Filter(location, max_megabytes=10)


def test_a_pruned_message_can_be_corrected_again(location, monkeypatch):
    with Filter(location, max_megabytes=25) as model:
        teach(model, ham=HAM, spam=SPAM)
        raw = next(raw for raw in HAM if not stored_size(model, raw))
        assert model.learn(raw, "ham") == "known"
        monkeypatch.setattr(model, "_cutoffs", Cutoffs(ham=0, spam=1))
        assert model.learn(raw, "ham") == "learned"
        assert stored_size(model, raw)
        assert model.status().messages == {"ham": 900, "spam": 900}
        model.verify()


def test_users_take_no_room_from_the_site(location):
    with Filter(location, max_megabytes=25) as model:
        teach(model, ham=HAM[:100], spam=SPAM[:100])
        for name in "abc":
            teach(model.for_user(name), spam=SPAM[100:500])
        model.learn(HAM[100], "ham")
        assert model.status().pruned == {"ham": 0, "spam": 0}


def test_a_cap_that_is_given_beside_a_user_is_the_sites(store):
    lesson = ("--user", "pat", "--max-size", 64, "--spam", "-")
    assert report("train", *lesson, "--dry-run", stdin=SPAM[0])
    assert report("status")["max_size_bytes"] == 256_000_000
    assert report("train", *lesson, stdin=SPAM[0])
    assert report("status")["max_size_bytes"] == 64_000_000
    assert_counts_equal_ledger(store)


def test_a_random_sample_outlives_a_flood_of_hard_mail(location):
    hard = mails("ham", 2400, first=10_000)  # under both labels, so all of it weighs
    with Filter(location, max_megabytes=25) as model:
        teach(model, ham=HAM[:300], spam=SPAM[:300])
        teach(model, ham=hard[::2], spam=hard[1::2])
        for raws in (HAM[:300] + hard[::2], SPAM[:300] + hard[1::2]):
            assert all(stored_size(model, raw) for raw in sorted(raws, key=identify)[:40])


def test_a_long_run_records_easy_mail_at_the_cap_without_its_features(store, monkeypatch):
    monkeypatch.setattr("spamfilter.model.learning.COMMIT_MESSAGES", 50)
    bodies = [raw.partition(b"\n\n")[2] for raw in HAM]
    later = [b"".join(bodies[start : start + 8]) for start in range(120)]
    with Filter(store, max_megabytes=25) as model:
        teach(model, ham=HAM, spam=SPAM)
    with Filter(store, max_megabytes=30) as model:  # so that no pruning is due
        before = model.status().pruned["ham"]
        teach(model, ham=later)
        dropped = [raw for raw in later if not stored_size(model, raw)]
        assert model.status().pruned["ham"] - before == len(dropped) > 10
        assert called_spam(model, dropped) == 0
        assert model.forget_many(later) == len(later)
    assert_counts_equal_ledger(store)
