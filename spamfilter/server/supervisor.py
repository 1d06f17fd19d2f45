"""The first process: it owns the sockets, keeps the workers and the learner alive, and stops them.

It has no threads and no open model, so it can fork at any time.
"""

import gc
import os
import resource
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.process import BaseProcess

from spamfilter.api import Filter
from spamfilter.server.desk import Desk
from spamfilter.server.learner import Learner, Lessons
from spamfilter.server.listeners import Endpoint, Listener, listening
from spamfilter.server.logbook import Logbook
from spamfilter.server.models import Models
from spamfilter.server.policy import Policy
from spamfilter.server.teachers import Teachers
from spamfilter.server.worker import DRAIN_SECONDS, TICK_SECONDS, Worker

KILL_AFTER_SECONDS = DRAIN_SECONDS + 20
"""For the workers, and again for the learner. The model survives a kill."""

_LEARNER = 1
"""Processes are numbered by their row in the metrics: 0 is this one, and the workers come last."""


@dataclass(frozen=True)
class Daemon:
    """All that a daemon needs."""

    endpoints: Sequence[Endpoint]
    policy: Policy
    teachers: Teachers
    workers: int
    open_filter: Callable[[], Filter]
    log: Callable[[str], None]


class Supervisor:
    """Its children are forks, so each has its own copy of this, signal handler included."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._workers = range(_LEARNER + 1, _LEARNER + 1 + daemon.workers)
        self._logbook = Logbook(daemon.log, self._workers.stop)
        self._lessons = Lessons()
        self._listeners: list[Listener] = []
        self._children: dict[int, BaseProcess] = {}
        self._pid = os.getpid()
        self._is_signalled = False

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        gc.freeze()  # or collections in the children would copy the pages that they share
        with closing(self._lessons):
            try:
                self._serve()
            finally:
                self._stop(self._workers)
                if _LEARNER in self._children:
                    self._keep_alive(_LEARNER)  # for the lessons that the workers left
                    self._stop([_LEARNER])
        self._daemon.log("stopped")

    def _serve(self) -> None:
        daemon = self._daemon
        with ExitStack() as stack:
            for endpoint in daemon.endpoints:
                self._listeners += stack.enter_context(listening(endpoint))
            places = ", ".join(f"{each.protocol} on {each.address}" for each in daemon.endpoints)
            daemon.log(f"listening: {places}; workers: {daemon.workers}")
            _notify_systemd(b"READY=1")
            while not self._is_signalled:
                for number in (_LEARNER, *self._workers):
                    self._keep_alive(number)
                time.sleep(TICK_SECONDS)

    def _keep_alive(self, number: int) -> None:
        role = "learner" if number == _LEARNER else "worker"
        if child := self._children.get(number):
            if child.exitcode is None:
                return
            if not self._is_signalled:
                self._logbook.replaced(role, child.pid, child.exitcode)
        child = get_context("fork").Process(target=self._live, args=(number,), name=role)
        child.start()
        self._children[number] = child

    def _live(self, number: int) -> None:
        self._logbook.metrics.row = number
        daemon = self._daemon
        with closing(Models(daemon.open_filter)) as models:
            if number == _LEARNER:
                for listener in self._listeners:
                    listener.socket.close()
                Learner(self._lessons, models, self._logbook).run(self._must_stop)
            else:
                desk = Desk(models, self._lessons, daemon.teachers, self._logbook)
                Worker(self._listeners, daemon.policy, desk, self._logbook).run(self._must_stop)

    def _stop(self, numbers: Sequence[int]) -> None:
        deadline = time.monotonic() + KILL_AFTER_SECONDS
        children = [child for number, child in self._children.items() if number in numbers]
        # Repeated, as Python discards a signal that arrives just after the fork.
        while alive := [child for child in children if child.is_alive()]:
            for child in alive:
                child.terminate() if time.monotonic() < deadline else child.kill()
            alive[0].join(TICK_SECONDS)

    def _on_signal(self, *_: object) -> None:
        self._is_signalled = True

    def _must_stop(self) -> bool:
        return self._is_signalled or os.getppid() != self._pid


def _notify_systemd(state: bytes) -> None:
    """See sd_notify(3)."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.sendto(state, "\0" + path[1:] if path.startswith("@") else path)
