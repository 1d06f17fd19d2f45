"""No client, and no shortage, takes more than its share or stops the others."""

import os
import re
import resource
import signal
import socket
import sqlite3
import zlib
from contextlib import ExitStack, closing, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.daemon import Daemon, connect, peak_bytes, read_all, spooled_bytes, with_files
from servers.host import wait_for
from servers.wire import request
from support import DATA, mails

from spamfilter import Filter, Label
from spamfilter.server.backlog import Backlog
from spamfilter.server.dispatcher import Dispatcher
from spamfilter.server.event_log import EventLog
from spamfilter.server.events import Teach
from spamfilter.server.lesson_queue import LessonQueue, QueuedLesson
from spamfilter.server.log import MAX_WAITING_LINES
from spamfilter.server.policy import Policy

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
AS_SPAM = ("Message-class: spam", "Set: local")
LARGE_BYTES = 16_000_000


@pytest.fixture
def send(host):
    """Connects, sends, and returns the socket."""

    def send(data):
        client = stack.enter_context(connect(host.spamd))
        client.sendall(data)
        return client

    with ExitStack() as stack:
        yield send


@pytest.fixture(scope="module")
def compressed():
    return zlib.compress(b"Subject: large\n\n".ljust(LARGE_BYTES, b"x"))


@contextmanager
def another_trainer(host):
    with Filter(host.model) as model:
        model.learn(SPAM, "spam")
    with closing(sqlite3.connect(host.model / "ledger.sqlite3")) as trainer:
        trainer.execute("BEGIN IMMEDIATE")
        yield trainer


def the_worker(daemon):
    assert daemon.verdict(SPAM) == "spam"
    return daemon.children()[1]


def test_compressed_mail_is_inflated_one_message_at_a_time(host, send, compressed):
    with Daemon(host, "--workers", 1) as daemon:
        before = peak_bytes(worker := the_worker(daemon))
        os.kill(worker, signal.SIGSTOP)  # so that all arrive in one turn
        clients = [send(request("CHECK", compressed, "Compress: zlib")) for _ in range(16)]
        os.kill(worker, signal.SIGCONT)
        assert all(b"Spam: " in read_all(client) for client in clients)
        assert peak_bytes(worker) - before < 6 * LARGE_BYTES


def test_waiting_lessons_count_as_inflated_and_a_small_one_finds_room(host, send, compressed):
    options = ["--workers", 1, "--max-message-bytes", LARGE_BYTES]
    with another_trainer(host) as trainer, Daemon(host, *options) as daemon:
        for _ in range(8):
            send(request("TELL", compressed, *AS_SPAM, "Compress: zlib", "User: greedy"))
        wait_for(lambda: daemon.log().count("too many lessons") == 6, daemon.log)
        modest = send(request("TELL", SPAM, *AS_SPAM, "User: modest"))
        wait_for(lambda: daemon.log().count("too many lessons") == 7, daemon.log)
        pids = [daemon.process.pid, *daemon.children()]
        wait_for(lambda: spooled_bytes(pids) == LARGE_BYTES + len(SPAM))
        trainer.rollback()
        assert b"DidSet" in read_all(modest)


def test_one_users_flood_neither_refuses_nor_delays_anothers_lesson(host, send):
    with (
        another_trainer(host) as trainer,
        Daemon(host, "--workers", 1, **with_files(128)) as daemon,
    ):
        flood = [send(request("TELL", raw, *AS_SPAM, "User: greedy")) for raw in mails("spam", 99)]
        assert read_all(flood[-1]).startswith(b"SPAMD/1.0 75 too many lessons")
        refused = daemon.log().count("refused")
        modest = send(request("TELL", SPAM, *AS_SPAM, "User: modest"))
        wait_for(lambda: daemon.log().count("refused") > refused)
        trainer.rollback()
        assert b"DidSet" in read_all(modest)
        assert "modest" in re.findall(r"user='(\w+)' class=spam outcome=learned", daemon.log())[:3]


def test_only_the_lesson_in_hand_dies_with_the_learner(host, send):
    with another_trainer(host) as trainer, Daemon(host, "--workers", 1) as daemon:
        first, second = (send(request("TELL", raw, *AS_SPAM)) for raw in mails("spam", 2))
        wait_for(lambda: spooled_bytes([daemon.process.pid]) == len(b"".join(mails("spam", 2))))
        os.kill(daemon.children()[0], signal.SIGKILL)
        assert read_all(first).startswith(b"SPAMD/1.0 75 the learner has died")
        trainer.rollback()
        assert b"DidSet" in read_all(second)


def test_a_client_gets_its_reply_in_time_and_its_lesson_still_counts():
    with ExitStack() as stack:
        lesson_queue = stack.enter_context(closing(LessonQueue()))
        dispatcher = stack.enter_context(closing(Dispatcher(lesson_queue, EventLog(print))))
        dispatcher.set_limits(Policy(), spare_files=100)
        learner = stack.enter_context(dispatcher.connect_learner())
        clients = []
        for label in Label:
            client, ours = map(stack.enter_context, socket.socketpair())
            lesson_queue.post(Teach(SPAM, "alice", label), ours)
            clients.append(client)
            dispatcher.work(0.05)
        dispatcher.release_late_clients(now=inf)
        assert all(client.recv(999).startswith(b"SPAMD/1.0 75 not learned") for client in clients)
        for label in Label:
            with closing(QueuedLesson.receive(learner)) as parcel:
                assert parcel.label is label
            learner.send(b"done")
            dispatcher.work(0.05)
        assert dispatcher.is_idle


class Waiting(NamedTuple):
    layer: str
    size: int
    number: int


@given(st.lists(st.none() | st.tuples(st.sampled_from("abc"), st.integers(0, 9)), max_size=60))
def test_the_backlog_keeps_its_limits_each_users_order_and_every_lesson(steps):
    backlog, taken, shed = Backlog(), [], []
    for number, step in enumerate(steps):
        if step:
            backlog.add(Waiting(*step, number))
            shed += backlog.shed(most_lessons=6, most_bytes=30)
        elif backlog:
            taken.append(backlog.take())
        assert len(backlog) == len(list(backlog)) <= 6
        assert sum(lesson.size for lesson in backlog) <= 30
    assert len({*taken, *shed, *backlog}) == len(list(filter(None, steps)))
    for layer in "abc":
        numbers = [lesson.number for lesson in (*taken, *backlog) if lesson.layer == layer]
        assert numbers == sorted(numbers)


def test_idle_clients_cannot_take_all_descriptors(host, send):
    with Daemon(host, "--workers", 1, **with_files(128)) as daemon:
        with Filter(host.model) as model:  # which the worker has yet to open
            model.learn(SPAM, "ham")
        for _ in range(160):
            send(b"")
        assert daemon.verdict(SPAM) == "ham"
        assert b"DidSet" in daemon.ask("TELL", SPAM, *AS_SPAM)
        assert "raise the limit on open files" in daemon.log()
        assert "cannot accept" not in daemon.log()


def test_a_worker_without_descriptors_says_so_and_sleeps(host, send):
    def sleeps():
        status = Path(f"/proc/{worker}/status").read_text()
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1])

    with Daemon(host, "--workers", 1) as daemon:
        worker = the_worker(daemon)
        limits = resource.prlimit(worker, resource.RLIMIT_NOFILE)
        resource.prlimit(worker, resource.RLIMIT_NOFILE, (3, limits[1]))
        client = send(request("CHECK", SPAM))
        daemon.wait_for_log("cannot accept a client (Too many open files)")
        before = sleeps()
        wait_for(lambda: sleeps() > before + 2)
        resource.prlimit(worker, resource.RLIMIT_NOFILE, limits)
        assert b"Spam: True" in read_all(client)
        assert daemon.log().count("cannot accept") == 1


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_a_log_that_nobody_reads_stops_no_verdict_and_owns_up_to_its_gap(host, kind):
    def read_log():
        with suppress(BlockingIOError):
            log.extend(os.read(reader, 1 << 20))
        return re.search(rb"spamfilter: (\d+) lines of the log were lost", log)

    reader, writer = os.pipe() if kind == "pipe" else [s.detach() for s in socket.socketpair()]
    os.set_blocking(reader, False)
    log, count = bytearray(), MAX_WAITING_LINES + 1_000
    with open(reader), open(writer), Daemon(host, "--workers", 1, stderr=writer) as daemon:
        assert all(b"Spam: " in daemon.ask("CHECK", b"Subject: hi") for _ in range(count))
        assert os.get_blocking(writer), "others may write there too"
        lost = int(wait_for(read_log)[1])
        assert len(re.findall(rb"(?m)^spamfilter: spamd check .* ms=[\d.]+$", log)) == count - lost
