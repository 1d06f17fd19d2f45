"""However a backup takes the ledger's place, all processes go on with exactly that backup."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from servers.daemon import Daemon
from servers.host import Host, wait_for
from support import assert_counts_equal_ledger, mails, results, teach

from spamfilter import Filter, Method, ModelError

HAM, SPAM = mails("ham", 80), mails("spam", 80)
PROBES = mails("ham", 3, first=100) + mails("spam", 3, first=100)
LEDGER = "ledger.sqlite3"


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """Backups of one model as it grew, and an unrelated model."""
    root = tmp_path_factory.mktemp("stages")
    for name, count in (("smaller", 12), ("live", 40), ("larger", 80)):
        with Filter(root / "growing") as model:
            teach(model, ham=HAM[:count], spam=SPAM[:count])
        shutil.copytree(root / "growing", root / name)
    with Filter(root / "unrelated") as model:
        teach(model, ham=SPAM[:40], spam=HAM[:41])
    return root


@pytest.fixture
def live(stages, location):
    return shutil.copytree(stages / "live", location)


def scores_of(folder, **options):
    with Filter(folder, **options) as model:
        return results(model, PROBES)


@contextmanager
def other_process(location, *, blocks_the_log):
    """Hold the model open as an idle worker does, or as an export does, and then be killed."""
    program = (
        "import sys; from spamfilter import Filter\n"
        "model = Filter(sys.argv[1]); model.learn('one', 'ham')\n"
        f"if {blocks_the_log}:\n"
        "    reading = Filter(sys.argv[1])._folder.reading(); reading.__enter__().state()\n"
        "for text in ('two', 'three'): model.learn(text, 'spam')\n"
        "print(flush=True); input()\n"
    )
    with subprocess.Popen([sys.executable, "-c", program, location], stdin=-1, stdout=-1) as other:
        try:
            assert other.stdout.readline()
            assert bool((location / f"{LEDGER}-wal").stat().st_size) == blocks_the_log
            yield other
        finally:
            other.kill()


def copy_over(backup, location):
    shutil.copy2(backup / LEDGER, location / LEDGER)


def rename_over(backup, location):
    os.replace(shutil.copy2(backup / LEDGER, "incoming"), location / LEDGER)


def swap_folders(backup, location):
    location.rename("away")
    shutil.copytree(backup, location)


def import_over(backup, location):
    with Filter(backup) as source, Filter(location) as target:
        source.export_to(file := io.BytesIO())
        target.import_from(io.BytesIO(file.getvalue()), replace=True)


def assert_goes_on_as(backup, model):
    with Filter(backup) as expected:
        assert results(model, PROBES) == results(expected, PROBES)
        assert model.learn(PROBES[0], "spam") == "learned"
        assert model.status().messages["spam"] == expected.status().messages["spam"] + 1
    assert_counts_equal_ledger(model.status().location)


@pytest.mark.parametrize(
    ("replace", "name", "blocks_the_log"),
    [
        *(
            (copy_over, name, blocks_the_log)
            for name in ("smaller", "live", "larger", "unrelated")
            for blocks_the_log in (False, True)
        ),
        (rename_over, "smaller", False),
        (rename_over, "larger", True),
        (swap_folders, "smaller", True),
        (import_over, "larger", False),
    ],
)
def test_an_open_model_follows_its_replacement(stages, live, replace, name, blocks_the_log):
    with Filter(live) as model, other_process(live, blocks_the_log=blocks_the_log):
        results(model, PROBES)
        before = model.status()
        replace(stages / name, live)
        assert (after := model.status()).replaces(before)
        assert_goes_on_as(stages / name, model)
        assert not model.status().replaces(after)
    assert_counts_equal_ledger(live)


@pytest.mark.parametrize("blocks_the_log", [False, True])
@pytest.mark.parametrize("name", ["live", "larger"])
def test_the_log_of_a_killed_process_does_not_undo_a_restore(stages, live, name, blocks_the_log):
    with other_process(live, blocks_the_log=blocks_the_log):
        pass
    copy_over(stages / name, live)
    with Filter(live) as model:
        assert_goes_on_as(stages / name, model)


@pytest.mark.parametrize("ends", [["wal"], ["shm"], ["wal", "shm"]])
def test_side_files_may_be_deleted_for_a_restore(stages, live, ends):
    with Filter(live) as model, other_process(live, blocks_the_log=False):
        results(model, PROBES)
        for end in ends:
            (live / f"{LEDGER}-{end}").unlink()
        copy_over(stages / "larger", live)
        assert model.learn(PROBES[0], "spam") == "learned"
        with other_process(live, blocks_the_log=True):
            assert model.status().messages == {"ham": 81, "spam": 83}
            model.verify()


def test_closing_does_not_undo_a_restore(stages, live):
    with Filter(live):
        with other_process(live, blocks_the_log=True):
            pass
        copy_over(stages / "smaller", live)
    assert scores_of(live) == scores_of(stages / "smaller")


def test_a_log_is_kept_wherever_its_own_ledger_goes(live):
    with other_process(live, blocks_the_log=True):
        pass
    with Filter(shutil.copytree(live, "elsewhere")) as model:
        assert model.status().messages == {"ham": 41, "spam": 42}


def test_a_log_that_a_reader_was_in_the_way_of_is_emptied_by_sync(live):
    with Filter(live) as model:
        with other_process(live, blocks_the_log=True):
            pass
        model.sync()
        assert (live / f"{LEDGER}-wal").stat().st_size == 0


def test_a_deleted_ledger_does_not_return_from_its_log(live):
    with Filter(live) as model, other_process(live, blocks_the_log=True):
        (live / LEDGER).unlink()
        assert model.status().size_bytes == 0
        model.learn(PROBES[0], "ham")
        assert model.status().messages == {"ham": 1, "spam": 0}
        model.verify()


def test_half_a_copy_is_an_error_and_is_left_alone(stages, live):
    backup = (stages / "larger" / LEDGER).read_bytes()
    with Filter(live) as model, other_process(live, blocks_the_log=False):
        for size in (0, 8192, len(backup) - 4096):
            (live / LEDGER).write_bytes(backup[:size])
            with pytest.raises(ModelError, match="damaged"):
                model.classify(PROBES[0])
            assert (live / LEDGER).stat().st_size == size
        (live / LEDGER).write_bytes(backup)
        assert_goes_on_as(stages / "larger", model)


@pytest.mark.parametrize("replace", [copy_over, rename_over, swap_folders])
def test_a_lesson_is_refused_if_its_ledger_is_replaced_meanwhile(stages, live, replace):
    with Filter(live) as model:
        with pytest.raises(ModelError, match="replaced or deleted"), model._site.update():
            replace(stages / "smaller", live)
        assert_goes_on_as(stages / "smaller", model)


def test_a_daemon_follows_and_logs_each_restore_and_no_training(stages):
    def report(raw):
        return daemon.ask("REPORT", raw)

    with Host() as host:
        shutil.copytree(stages / "larger", host.model)
        with Daemon(host, "--workers", 2) as daemon:
            expected = list(map(report, PROBES))
            for count, replace in enumerate((copy_over, import_over), start=1):
                daemon.ask("TELL", PROBES[0], "Message-class: spam", "Set: local")
                assert list(map(report, PROBES)) != expected
                replace(stages / "larger", host.model)
                assert list(map(report, PROBES)) == expected
                line = "was replaced: 80 ham and 80 spam"
                wait_for(lambda n=count, line=line: daemon.log().count(line) == n, daemon.log)
            assert daemon.log().count("was replaced") == 2


def test_a_textbook_model_follows_too(stages, live):
    method = Method("multinomial")
    with Filter(live, method=method) as model:
        results(model, PROBES)
        copy_over(stages / "unrelated", live)
        assert results(model, PROBES) == scores_of(stages / "unrelated", method=method)
        shutil.rmtree(live)
        assert results(model, PROBES) == scores_of("none", method=method)
