"""Every wait for PostgreSQL ends, work that makes progress does not, and hosts agree afterwards."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import pytest
from servers.daemon import Daemon
from servers.host import LOOPBACK, Host, wait_for
from support import assert_one_line_error, mails, results, teach

from spamfilter import Filter, ModelError
from spamfilter.errors import ModelBusyError
from spamfilter.store import connection, transfer
from spamfilter.store.postgres import Database

HAM, SPAM = mails("ham", 110), mails("spam", 110)
PROBES = mails("ham", 3, first=200) + mails("spam", 3, first=200)
SILENCE_SECONDS = 1


@pytest.fixture
def url(postgres, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_MODEL", url := postgres.new_database() + "?connect_timeout=2")
    return url


@pytest.fixture
def hosts(url):
    with Filter(url) as one, Filter(url, copies="two") as two:
        teach(one, ham=HAM[:20], spam=SPAM[:20])
        two.sync()
        yield one, two


@pytest.fixture
def impatient(request, monkeypatch):
    request.getfixturevalue("hosts")  # with the usual patience
    monkeypatch.setattr(connection, "SILENCE_SECONDS", SILENCE_SECONDS)
    monkeypatch.setattr(connection, "PING_SECONDS", SILENCE_SECONDS)


def assert_agree(hosts, *, spam):
    for host in hosts:
        host.sync()
        host.verify()
        assert host.status().messages["spam"] == spam
    assert len({tuple(results(host, PROBES)) for host in hosts}) == 1


@contextmanager
def freezing_after(postgres, owner, step):
    """Freeze the server once a step has been done, until the block ends."""
    original, frozen = getattr(owner, step), []

    def then_frozen(*arguments, **options):
        result = original(*arguments, **options)
        frozen[:] = frozen or [stack.enter_context(postgres.frozen())]
        return result

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, step, then_frozen)
        yield


@pytest.mark.usefixtures("impatient")
def test_a_commit_without_an_answer_reaches_all_hosts_or_none(hosts, postgres):
    one, two = hosts
    before = results(one, PROBES)
    with freezing_after(postgres, Database, "publish"):
        with pytest.raises(ModelError, match="no answer"):
            one.learn(PROBES[0], "spam")
        assert results(one, PROBES) == before
    two.learn(PROBES[1], "ham")  # waits for the commit, which the server had been sent
    assert_agree(hosts, spam=21)
    assert one.learn(PROBES[0], "spam") == "known"


@pytest.mark.usefixtures("impatient")
def test_a_fetch_that_stalls_leaves_the_copy_as_it_was(hosts, postgres):
    one, two = hosts
    before = results(two, PROBES)
    teach(one, ham=HAM, spam=SPAM)
    with freezing_after(postgres, transfer, "put"):
        with pytest.raises(ModelError, match="no answer"):
            two.sync()
        assert results(two, PROBES) == before
    assert_agree(hosts, spam=110)


def test_a_publication_that_stalls_is_one_line_and_changes_nothing(hosts, postgres):
    program = (
        "from spamfilter.cli.main import main; from spamfilter.store import connection, transfer\n"
        "def record(*arguments, original=transfer.record, **options):\n"
        f"    connection.SILENCE_SECONDS = {SILENCE_SECONDS}; print(flush=True); input()\n"
        "    transfer.record = original; return original(*arguments, **options)\n"
        "transfer.record = record; main()"
    )
    with open("message", "wb") as file:
        file.write(PROBES[0])
    command = [sys.executable, "-c", program, "train", "--spam", "message"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1) as train:
        train.stdout.readline()
        with postgres.frozen():
            output = train.communicate(b"\n")
    done = subprocess.CompletedProcess(command, train.returncode, *output)
    assert_one_line_error(done, 69, "no answer")
    assert_agree(hosts, spam=20)


def test_a_lock_that_stays_taken_is_a_reason_to_try_again(hosts, url, monkeypatch):
    monkeypatch.setattr("spamfilter.store.postgres.LOCK_SECONDS", 0.2)
    monkeypatch.setattr("spamfilter.store.shared.COPY_WAIT_SECONDS", 0.2)
    with hosts[0]._site.update():
        with Filter(url, copies="two") as far, pytest.raises(ModelBusyError, match="another host"):
            far.learn(PROBES[0], "spam")
        with Filter(url) as near, pytest.raises(ModelBusyError, match="another process"):
            near.learn(PROBES[0], "spam")
    assert_agree(hosts, spam=20)


def test_training_does_without_a_refit_that_takes_too_long(hosts, url, monkeypatch):
    monkeypatch.setattr("spamfilter.store.postgres.LOCK_SECONDS", 0.2)
    with hosts[0]._folder.refitting(wait=False), Filter(url, copies="two") as other:
        teach(other, spam=SPAM[:40])
    assert_agree(hosts, spam=40)


@contextmanager
def slow_link(port):
    """Yield a port that relays one connection at 100 kB a second."""

    def carry(source, target):
        with suppress(OSError):
            while data := source.recv(2_000):
                target.sendall(data)
                time.sleep(len(data) / 100_000)
            target.shutdown(socket.SHUT_WR)

    def relay():
        with listener.accept()[0] as near, socket.create_connection((LOOPBACK, port)) as far:
            (answers := threading.Thread(target=carry, args=(far, near))).start()
            carry(near, far)
            answers.join()

    with socket.create_server((LOOPBACK, 0)) as listener:
        (thread := threading.Thread(target=relay, daemon=True)).start()
        yield listener.getsockname()[1]
        thread.join()


@pytest.mark.usefixtures("impatient")
def test_an_answer_may_outlast_the_limit_while_it_keeps_coming(url, postgres):
    with (
        slow_link(postgres.port) as port,
        connection.Connection.connect(url, port=port, autocommit=True) as slow,
    ):
        [(text,)] = slow.execute("SELECT repeat('x', %s)", (200_000 * SILENCE_SECONDS,))
        assert len(text) == 200_000 * SILENCE_SECONDS
        with pytest.raises(psycopg.OperationalError, match="no answer"):
            slow.execute("SELECT pg_sleep(%s)", (1.5 * SILENCE_SECONDS,))


def test_a_daemon_answers_while_the_database_is_frozen(hosts, url, postgres):
    tell = ("TELL", PROBES[0], "Message-class: spam", "Set: local")
    with Host() as host:
        host.model = url
        with Daemon(host, "--workers", 1) as daemon:
            with postgres.frozen():
                assert daemon.ask(*tell).split()[1] == b"75"
                assert daemon.verdict(SPAM[0]) == "spam"
            assert daemon.ask(*tell).split()[1] == b"0"
            wait_for(lambda: "cannot use the database" in daemon.log(), daemon.log)
    assert_agree(hosts, spam=21)
