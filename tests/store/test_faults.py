"""Kills, full disks, missing rights and crowds lose nothing that was acknowledged."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import (
    as_mbox,
    assert_counts_equal_ledger,
    assert_one_line_error,
    mails,
    report,
    results,
    spamfilter,
    sql,
    teach,
    write,
)

from spamfilter import Filter, Lesson
from spamfilter.model import weighing
from spamfilter.store import table, wal
from spamfilter.store.ledger import Ledger

HAM, SPAM = mails("ham", 90), mails("spam", 90)
PROBES = mails("ham", 5, first=100) + mails("spam", 5, first=100)


@pytest.fixture
def begun(store):
    """The scores of a model that has learned the first third."""
    with Filter(store) as model:
        teach(model, ham=HAM[:30], spam=SPAM[:30])
        return results(model, PROBES)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with Filter(tmp_path_factory.mktemp("finished")) as model:
        teach(model, ham=HAM, spam=SPAM)
        return results(model, PROBES)


@contextmanager
def child():
    """Tell whether we are in a forked process, which ends with the block."""
    pid, code = os.fork(), 1
    if pid:
        yield lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return
    try:
        yield None
        code = 0
    finally:
        os._exit(code)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("owner", "step", "calls"),
    [
        (Ledger, "insert", 70),
        (Ledger, "save_state", 2),
        (wal, "empty", 2),
        (weighing, "refit", 1),
        (Ledger, "replace_weighings", 1),
        (table, "_write", 1),
        (Ledger, "mark_table_written", 1),
    ],
)
def test_a_rerun_finishes_after_a_kill(store, begun, finished, monkeypatch, owner, step, calls):
    original, left = getattr(owner, step), iter(range(calls - 1))

    def then_killed(*arguments, **options):
        result = original(*arguments, **options)
        if next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    monkeypatch.setattr("spamfilter.model.learning.COMMIT_MESSAGES", 50)
    with child() as wait:
        if not wait:
            monkeypatch.setattr(owner, step, then_killed)
            teach(Filter(store), ham=HAM, spam=SPAM)
    assert wait() == -signal.SIGKILL
    assert_counts_equal_ledger(store)
    with Filter(store) as model:
        assert results(model, PROBES) == begun
        teach(model, ham=HAM, spam=SPAM)
        assert results(model, PROBES) == finished
        assert len(list(model.status().location.glob("table-*"))) == 1


@pytest.mark.parametrize("room", [150_000, 5_000_000], ids=["ledger", "table"])
def test_a_full_disk_is_reported_and_a_rerun_finishes(store, begun, finished, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    paths = ["--ham", write("ham", as_mbox(HAM)), "--spam", write("spam", as_mbox(SPAM))]
    assert_one_line_error(spamfilter("train", *paths, preexec_fn=limit), 74, "cannot write")
    with Filter(store) as model:
        assert results(model, PROBES) == begun
        assert report("train", *paths)["messages"] == {"ham": 90, "spam": 90}
        assert results(model, PROBES) == finished


def test_a_read_only_model_classifies_follows_its_trainer_and_refuses_to_learn(location):
    with Filter(location) as model:
        teach(model, ham=HAM[:30], spam=SPAM[:30])
    program = (
        "import sys; from spamfilter import Filter, ModelError\n"
        "model = Filter(sys.argv[1])\n"
        "for line in sys.stdin:\n"
        "    try: model.learn(line, 'ham')\n"
        "    except ModelError as error: print(error.exit_code, end=' ')\n"
        "    print(model.classify(line.strip()).log_odds, flush=True)\n"
    )
    # Root may write anything, unless it gives that right up.
    without_rights = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    command = [*without_rights, sys.executable, "-c", program, location]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as reader:
        for count in (40, 90):
            location.chmod(0o700)
            (location / "ledger.sqlite3").chmod(0o600)
            with Filter(location) as model:
                teach(model, ham=HAM[:count], spam=SPAM[:count])
                expected = model.classify(text := PROBES[0].decode().split("\n\n")[1].strip())
            location.chmod(0o500)
            (location / "ledger.sqlite3").chmod(0o400)
            print(text, file=reader.stdin)
            assert reader.stdout.readline() == f"74 {expected.log_odds}\n"
    location.chmod(0o700)


def test_an_open_filter_follows_a_model_that_is_replaced(location, finished):
    with Filter(location) as reader:
        teach(reader, ham=HAM[:30], spam=SPAM[:30])
        shutil.rmtree(location)
        with Filter(location) as model:
            teach(model, ham=HAM, spam=SPAM)
        assert results(reader, PROBES) == finished


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_eight_trainers_beside_eight_classifiers(store):
    def train(number):
        with Filter(store, copies=f"host{number % 3}") as model:
            label = ("ham", "spam")[number % 2]
            first, *rest = mails(label, 25, first=25 * number)
            model.learn_many((None, Lesson(raw, label)) for raw in rest)
            model.learn(first, label)

    def classify(number):
        with Filter(store, copies=f"host{number % 3}") as model:
            for _ in range(5):
                model.sync()
                model.verify()
                assert len(results(model, PROBES)) == len(PROBES)

    waits = []
    for number in range(8):
        for work in (train, classify):
            with child() as wait:
                waits.append(wait) if wait else work(number)
    assert [wait() for wait in waits] == [0] * 16
    assert_counts_equal_ledger(store)
    with Filter(store) as model, Filter(store, copies="host1") as other:
        other.sync()
        assert model.status().messages == {"ham": 100, "spam": 100}
        assert not model.status().refit_due
        assert results(other, PROBES) == results(model, PROBES)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("DELETE FROM features WHERE id = 3", "lost its features"),
        ("UPDATE messages SET label = 'spam' WHERE id = 3", "summary differs"),
        ("UPDATE features SET hashes = zeroblob(length(hashes))", "counts differ"),
    ],
)
def test_verify_finds_a_ledger_that_was_tampered_with(location, harm, cause):
    with Filter(location) as model:
        teach(model, ham=HAM[:30], spam=SPAM[:30])
    assert report("status", "--verify")["verified"]
    sql(location, harm)
    assert_one_line_error(spamfilter("status", "--verify"), 65, cause)


def test_an_idle_model_is_readable_on_a_disk_without_room(location):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    with Filter(location) as model:
        teach(model, ham=HAM[:30], spam=SPAM[:30])
    expected = spamfilter("filter", stdin=PROBES[0]).stdout
    assert spamfilter("filter", stdin=PROBES[0], preexec_fn=no_room).stdout == expected
    done = spamfilter("train", "--ham", "-", stdin=PROBES[0], preexec_fn=no_room)
    assert_one_line_error(done, 74, "free space")


def test_a_slow_reader_does_not_stop_forgetting(location, monkeypatch):
    monkeypatch.setattr("spamfilter.store.folder.ERASING_SECONDS", 0.1)
    with Filter(location) as model, Filter(location) as reader:
        teach(model, ham=HAM[:30], spam=SPAM[:30])
        with reader._folder.reading() as ledger:
            ledger.state()
            assert model.forget(HAM[0])
