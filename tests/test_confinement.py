import ctypes
import os
import signal
import time
from itertools import count

import pytest

from spamfilter import confinement
from spamfilter.confinement import MAX_ANSWER_BYTES, MAX_MEMORY_BYTES, run_confined


def test_the_answer_comes_from_another_process():
    assert run_confined(os.getppid) == os.getpid()


@pytest.mark.parametrize(
    "work",
    [
        lambda: 1 / 0,
        lambda: ctypes.string_at(0),
        lambda: sum(count()),
        lambda: len(bytearray(2 * MAX_MEMORY_BYTES)),
        lambda: bytes(MAX_ANSWER_BYTES),
    ],
    ids=["error", "crash", "time", "memory", "answer"],
)
def test_a_failure_gives_no_answer(work):
    assert run_confined(work) is None


def test_a_child_that_only_waits_is_ended(monkeypatch):
    monkeypatch.setattr(confinement, "MAX_WAITING_SECONDS", 1)
    assert run_confined(lambda: time.sleep(100) or "woke") is None


def test_the_child_writes_nothing_into_the_mail_or_the_log(capfd):
    assert run_confined(lambda: os.write(1, b"a") + os.write(2, b"b")) == 2
    assert capfd.readouterr() == ("", "")


def test_a_program_may_ignore_its_children():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert run_confined(lambda: "done") == "done"
    finally:
        signal.signal(signal.SIGCHLD, before)
