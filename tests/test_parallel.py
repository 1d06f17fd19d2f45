import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilter import pool
from spamfilter.parallel import map_messages

MANY = [(number, b"%d" % number) for number in range(2_000)]


def reverse(raws):
    return [raw[::-1] for raw in raws]


def slow_pids(raws):
    time.sleep(0.005)
    return [os.getpid()] * len(raws)


def assert_gone(pids):
    for pid in pids - {os.getpid()}:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 3_000), max_size=60), st.integers(1, 4), st.integers(1, 3))
def test_answers_keep_their_order_whether_or_not_they_fit_a_slot(sizes, jobs, growth):
    messages = [(number, b"%*d" % (size, number)) for number, size in enumerate(sizes)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "SLOT_BYTES", 4_096)
        patch.setattr("spamfilter.parallel.BATCH_MESSAGES", 2)
        found = list(map_messages(lambda raws: [raw * growth for raw in raws], messages, jobs))
    assert found == [(number, raw * growth) for number, raw in messages]


def test_all_processes_work_and_none_outlives_the_stream():
    pids = {pid for _, pid in map_messages(slow_pids, MANY, 3)}
    assert len(pids) == 3
    assert_gone(pids)


def test_abandoning_the_stream_ends_the_workers():
    stream = map_messages(slow_pids, MANY, 2)
    worker = next(pid for _, pid in stream if pid != os.getpid())
    stream.close()
    assert_gone({worker})


def test_a_workers_error_is_raised_in_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_messages(lambda raws: [1 / (int(raw) - 100) for raw in raws], MANY, 2))


def test_a_killed_worker_is_an_error_and_not_a_hang():
    parent = os.getpid()

    def work(raws):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return slow_pids(raws)

    with pytest.raises(RuntimeError, match="died"):
        list(map_messages(work, MANY, 2))


def test_the_work_is_done_where_no_process_can_be_started(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert list(map_messages(reverse, MANY, 2)) == [(tag, raw[::-1]) for tag, raw in MANY]


def test_workers_end_with_a_killed_parent():
    program = (
        "import os; from spamfilter.parallel import map_messages\n"
        "for number, _ in map_messages(list, enumerate([b'x'] * 2000), 3):\n"
        "    if number == 500: os.kill(os.getpid(), 9)"
    )
    # The workers hold the pipe, so this returns only when they have gone.
    done = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, check=False)
    assert done.returncode == -signal.SIGKILL


def test_many_jobs_fit_in_a_small_address_space_and_few_files():
    program = (
        "import resource as r; from spamfilter.parallel import map_messages\n"
        "r.setrlimit(r.RLIMIT_AS, (70 << 20,) * 2); r.setrlimit(r.RLIMIT_NOFILE, (32, 32))\n"
        "for _ in map_messages(list, enumerate([b'x'] * 2000), 300): open('/dev/null').close()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
