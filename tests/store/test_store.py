import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import assert_counts_equal_ledger, mails, results, sql, teach

from spamfilter import Filter, Lesson, ModelError, NotMailError
from spamfilter.bayes import tuning
from spamfilter.features.tokenizer import tokenize
from spamfilter.mail.identity import identify
from spamfilter.model import weighing
from spamfilter.store import table

HAM, SPAM = mails("ham", 60), mails("spam", 60)
PROBES = mails("ham", 5, first=100) + mails("spam", 5, first=100)


@pytest.fixture
def trained(store):
    with Filter(store) as model:
        teach(model, ham=HAM, spam=SPAM)
        yield model


@pytest.fixture
def files(trained):
    return trained.status().location


def test_learning_twice_counts_once_and_the_other_label_moves(trained):
    before = results(trained, PROBES)
    assert trained.learn(b"Received: by mx.example\n" + HAM[0], "ham") == "known"
    assert results(trained, PROBES) == before
    assert trained.learn(HAM[0], "spam") == "relabelled"
    assert trained.status().messages == {"ham": 59, "spam": 61}
    assert (trained.forget(HAM[0]), trained.forget(HAM[0])) == (True, False)
    assert trained.status().messages == {"ham": 59, "spam": 60}


STEPS = st.lists(st.tuples(st.integers(0, 7), st.sampled_from(["ham", "spam", None])), max_size=10)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(STEPS)
def test_counts_equal_the_ledger_after_any_changes(trained, store, steps):
    pool = HAM[:2] + SPAM[:2] + PROBES[3:7]
    trained.forget_many(pool)
    teach(trained, ham=HAM, spam=SPAM)
    labels = dict.fromkeys(HAM, "ham") | dict.fromkeys(SPAM, "spam")
    for index, label in steps:
        labels[pool[index]] = label
        if label:
            trained.learn(pool[index], label)
        else:
            trained.forget(pool[index])
    assert_counts_equal_ledger(store)
    expected = {label: list(labels.values()).count(label) for label in ("ham", "spam")}
    assert trained.status().messages == expected


def test_forgetting_leaves_no_trace_in_the_scores(trained):
    before = results(trained, PROBES)
    trained.learn(PROBES[0][:200], "spam")
    trained.forget(PROBES[0][:200])
    assert results(trained, PROBES) == before


def test_a_large_model_forgets_one_message_without_a_refit(location, monkeypatch):
    monkeypatch.setattr(tuning, "SMALL_MODEL_MESSAGES", 100)
    ham, spam = mails("ham", 300), mails("spam", 300)
    with Filter(location) as model:
        teach(model, ham=ham, spam=spam)
        rows = model._folder.find_all(b"", list(map(identify, spam)))
        weighty = [raw for raw in spam if rows[identify(raw)].is_in_table]
        [old_table] = location.glob("table-*")
        with monkeypatch.context() as patch:
            patch.delattr(weighing, "refit")
            assert model.forget(weighty[0])
        stored = b"".join(path.read_bytes() for path in location.iterdir())
        assert tokenize([weighty[0]])[0][200:210].tobytes() not in stored
        assert not old_table.exists()
        assert_counts_equal_ledger(location)

        model.forget_many(weighty[:60])  # so much weight does bring one
        with Filter(location.with_name("never")) as never_taught:
            teach(never_taught, ham=ham, spam=set(spam) - set(weighty[:60]))
            assert results(model, PROBES) == results(never_taught, PROBES)


def test_others_learn_during_a_refit(trained, store, monkeypatch):
    refit = weighing.refit

    def refit_while_another_learns(ledger):
        monkeypatch.setattr(weighing, "refit", refit)
        with Filter(store) as other:
            other.learn(PROBES[0], "spam")
            assert other.classify(PROBES[0]).verdict == "spam"
        return refit(ledger)

    monkeypatch.setattr(weighing, "refit", refit_while_another_learns)
    teach(trained, spam=mails("spam", 40, first=200))
    assert trained.status().messages == {"ham": 60, "spam": 101}
    assert not trained.status().refit_due
    assert_counts_equal_ledger(store)


def test_another_reader_follows_every_change(trained, store, files):
    with Filter(store) as reader:
        for ham, spam in zip(mails("ham", 25, 200), mails("spam", 25, 200), strict=True):
            teach(trained, ham=[ham], spam=[spam])
            assert results(reader, PROBES) == results(trained, PROBES)
    assert len(list(files.glob("table-*"))) == 1


@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        lambda path: path.write_bytes(b"cut short"),
        lambda path: path.write_bytes(bytes(50_000) + path.read_bytes()[50_000:]),
    ],
)
def test_a_lost_or_damaged_table_is_rebuilt(trained, files, harm):
    trained.learn(mails("ham", 1, first=300)[0], "ham")
    before = results(trained, PROBES)
    [path] = files.glob("table-*")
    content = path.read_bytes()
    harm(path)
    assert results(trained, PROBES) == before
    assert path.read_bytes() == content


def test_classifying_does_not_wait_for_a_trainer_or_see_its_unfinished_work(trained, store):
    before = results(trained, PROBES)
    with trained._model.update() as update, Filter(store) as reader:
        for raw in SPAM:
            update.forget(identify(raw))
        assert results(reader, PROBES) == before


def test_a_batch_being_classified_does_not_see_an_update(trained, monkeypatch):
    monkeypatch.setattr("spamfilter.parallel.BATCH_MESSAGES", 1)
    before = results(trained, PROBES)
    running = trained.classify_many(enumerate(PROBES))
    next(running)
    trained.forget_many(HAM[:30])
    assert [result for _, result in running] == before[1:]


def test_a_failed_write_changes_nothing(trained, store, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    before = results(trained, PROBES)
    monkeypatch.setattr(table, "_write", disk_full)
    with pytest.raises(ModelError, match="No space left"):
        teach(trained, spam=HAM[:30])
    assert results(trained, PROBES) == before
    assert_counts_equal_ledger(store)


def test_a_run_that_learns_nothing_finishes_an_interrupted_one(trained, tmp_path, monkeypatch):
    def interrupted():
        yield from ((None, Lesson(raw, "ham")) for raw in HAM)
        yield from ((None, Lesson(raw, "spam")) for raw in SPAM)
        raise KeyboardInterrupt

    monkeypatch.setattr("spamfilter.model.learning.COMMIT_MESSAGES", 60)
    monkeypatch.setattr("spamfilter.parallel.BATCH_MESSAGES", 10)
    with Filter(tmp_path / "interrupted") as model:
        with pytest.raises(KeyboardInterrupt):
            model.learn_many(interrupted())
        assert model.status().refit_due
        assert model.learn(HAM[0], "ham") == "known"
        assert not model.status().refit_due
        assert results(model, PROBES) == results(trained, PROBES)


def test_threads_may_share_a_filter(trained, store):
    def learn_and_classify(raw):
        trained.learn(raw, "spam")
        return trained.classify(raw).verdict

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(learn_and_classify, mails("spam", 20, first=200))) == {"spam"}
    assert_counts_equal_ledger(store)


def test_the_model_is_private_and_forget_erases(trained, files):
    def stored():
        return b"".join(path.read_bytes() for path in files.iterdir())

    trace = tokenize([HAM[0]])[0][200:210].tobytes()
    assert trace in stored()
    assert {stat.S_IMODE(path.stat().st_mode) for path in files.iterdir()} == {0o600}
    assert stat.S_IMODE(files.stat().st_mode) == 0o700
    trained.forget(HAM[0])
    assert trace not in stored()
    assert identify(HAM[0]) not in stored()


def test_training_again_refreshes_features_from_an_older_tokenizer(trained, store, files):
    sql(files, "UPDATE messages SET tokenizer_version = 0")
    assert trained.learn(HAM[0], "ham") == "known"
    assert sql(files, "SELECT sum(tokenizer_version > 0), count(*) FROM messages") == [(1, 120)]
    assert_counts_equal_ledger(store)


def test_text_is_taken_as_utf_8(trained):
    assert trained.classify("Grüße") == trained.classify(bytearray("Grüße".encode()))


def test_bad_lessons_are_refused_and_create_nothing(location):
    with Filter(location) as model:
        with pytest.raises(ValueError, match="'junk' is not a label"):
            model.learn(HAM[0], "junk")
        with pytest.raises(NotMailError, match="empty"):
            model.learn(b"\n", "ham")
        assert not model.forget(HAM[0])
    assert not location.exists()
