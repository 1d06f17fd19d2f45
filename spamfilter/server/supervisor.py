"""The first process: it owns the sockets and the waiting lessons, and keeps the others running.

It has no threads and no open model, so it can fork at any time. To change the settings it starts
new workers on the same sockets, and lets the old ones finish with their clients.
"""

import gc
import os
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from multiprocessing.process import BaseProcess

from spamfilter.api import Filter
from spamfilter.server.desk import Desk
from spamfilter.server.dispatcher import Dispatcher
from spamfilter.server.files import raise_file_limit, spare_files
from spamfilter.server.learner import Learner
from spamfilter.server.lessons import Mailslot
from spamfilter.server.listeners import Endpoint, Listeners
from spamfilter.server.logbook import Logbook, describe
from spamfilter.server.metrics import ROWS
from spamfilter.server.models import Models, SharedFlag
from spamfilter.server.policy import Policy
from spamfilter.server.teachers import Teachers
from spamfilter.server.worker import DRAIN_SECONDS, TICK_SECONDS, Order, Worker

KILL_AFTER_SECONDS = DRAIN_SECONDS + 20
"""For the workers, and again for the learner. The model survives a kill."""
MAX_RETIRED_WORKERS = 32
"""A mail server may keep its connection for hours. Past this many, the oldest are stopped."""

_RETIRE = signal.SIGUSR1
_ORDERS = (signal.SIGTERM, signal.SIGINT, _RETIRE)


@dataclass(frozen=True)
class Daemon:
    """All that the settings decide."""

    endpoints: Sequence[Endpoint]
    policy: Policy
    teachers: Teachers
    workers: int
    open_filter: Callable[[], Filter]
    has_model: bool


class Supervisor:
    """Its children are forks, so each has its own copy of this, signal handlers included."""

    def __init__(self, start: Callable[[], Daemon], logbook: Logbook) -> None:
        self._is_reload_due = False
        signal.signal(signal.SIGHUP, self._on_hangup)  # first, as starting may take long
        self._daemon = start()
        self._logbook = logbook
        self._mailslot = Mailslot()
        self._dispatcher = Dispatcher(self._mailslot, logbook)
        self._listeners = Listeners()
        self._has_had_model = SharedFlag()
        self._learner: BaseProcess | None = None
        self._workers: list[BaseProcess] = []
        self._retired: list[BaseProcess] = []
        self._rows: dict[BaseProcess, int] = {}
        """Of each child in the metrics. Row 0 is this process's."""
        self._pid = os.getpid()
        self._order = Order.SERVE
        raise_file_limit()
        self._spare_files = spare_files()

    def run(self, reload: Callable[[], Daemon]) -> None:
        """Serve until SIGTERM or SIGINT. On SIGHUP, go on with what `reload` returns."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_order)
        with closing(self._mailslot), closing(self._dispatcher):
            try:
                with closing(self._listeners):
                    self._logbook.log(f"listening: {self._adopt(self._daemon)}")
                    _notify_systemd(b"READY=1")
                    while self._order is Order.SERVE:
                        if self._is_reload_due:
                            self._reload(reload)
                        self._keep_learner_alive()
                        self._keep_workers_alive()
                        self._tick()
            finally:
                self._stop()
        self._logbook.log("stopped")

    def _adopt(self, daemon: Daemon) -> str:
        """Put settings in force for the processes to come, and describe them."""
        self._listeners.change_to(daemon.endpoints)
        self._daemon = daemon
        # Each child takes two descriptors here, and so may its retired forerunner.
        self._dispatcher.set_limits(daemon.policy, self._spare_files - 4 * (daemon.workers + 1))
        if daemon.has_model:
            self._has_had_model.set()
        gc.freeze()  # or collections in the children would copy the pages that they share
        places = ", ".join(f"{each.protocol} on {each.address}" for each in daemon.endpoints)
        return f"{places}; workers: {daemon.workers}"

    def _reload(self, reload: Callable[[], Daemon]) -> None:
        self._is_reload_due = False
        _notify_systemd(b"RELOADING=1\nMONOTONIC_USEC=%d" % (time.monotonic_ns() // 1_000))
        try:
            description = self._adopt(reload())
        except Exception as error:  # noqa: BLE001 - the old settings still work
            self._logbook.log(f"not reloaded, so the old settings stay: {describe(error)}")
        else:
            for worker in self._workers:
                if worker.pid and worker.is_alive():
                    os.kill(worker.pid, _RETIRE)
            self._retired, self._workers = self._retired + self._workers, []
            for worker in self._retired[: -max(MAX_RETIRED_WORKERS, self._daemon.workers)]:
                worker.terminate()
            self._dispatcher.dismiss_learner()
            self._logbook.log(f"reloaded: {description}")
        _notify_systemd(b"READY=1")

    def _tick(self) -> None:
        self._dispatcher.work(TICK_SECONDS)
        self._logbook.flush()

    def _keep_learner_alive(self) -> None:
        if not (self._learner and self._still_runs(self._learner)):
            with self._dispatcher.connect_learner() as channel:
                self._learner = self._fork("learner", partial(self._learn, channel))

    def _keep_workers_alive(self) -> None:
        self._retired = list(filter(self._still_runs, self._retired))
        self._workers = list(filter(self._still_runs, self._workers))
        for _ in range(self._daemon.workers - len(self._workers)):
            if worker := self._fork("worker", self._work):
                self._workers.append(worker)

    def _still_runs(self, child: BaseProcess) -> bool:
        """Note a child's end, which must then not be asked about again."""
        if (code := child.exitcode) is None:
            return True
        del self._rows[child]
        if code:
            self._logbook.died(child.name, child.pid, code)
        return False

    def _fork(self, role: str, job: Callable[[Models], None]) -> BaseProcess | None:
        row = min(set(range(1, ROWS)).difference(self._rows.values()), default=ROWS - 1)
        child = get_context("fork").Process(target=self._live, args=(row, job), name=role)
        # Python discards a signal that arrives just after the fork, so those have to wait.
        signal.pthread_sigmask(signal.SIG_BLOCK, _ORDERS)
        try:
            child.start()
        except OSError as error:
            self._logbook.log(f"cannot start a {role} ({error.strerror}); trying again")
            return None
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _ORDERS)
        self._rows[child] = row
        return child

    def _live(self, row: int, job: Callable[[Models], None]) -> None:
        signal.signal(_RETIRE, self._on_order)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ORDERS)
        self._logbook.metrics.row = row
        self._dispatcher.close()
        with closing(Models(self._daemon.open_filter, self._has_had_model)) as models:
            job(models)

    def _learn(self, channel: socket.socket, models: Models) -> None:
        for listener in self._listeners:
            listener.socket.close()
        Learner(channel, models, self._logbook).run()

    def _work(self, models: Models) -> None:
        desk = Desk(models, self._mailslot, self._daemon.teachers, self._logbook)
        Worker(list(self._listeners), self._daemon.policy, desk, self._logbook).run(self._orders)

    def _stop(self) -> None:
        """End the workers, and then the learner, once it has done the lessons that they left."""
        workers = self._workers + self._retired
        for worker in workers:
            worker.terminate()
        self._await_end(workers, time.monotonic() + KILL_AFTER_SECONDS)
        deadline = time.monotonic() + KILL_AFTER_SECONDS
        while not self._dispatcher.is_idle and time.monotonic() < deadline:
            self._keep_learner_alive()
            self._tick()
        self._dispatcher.dismiss_learner()
        self._await_end([self._learner] if self._learner else [], deadline)
        self._dispatcher.refuse_all()

    def _await_end(self, children: list[BaseProcess], deadline: float) -> None:
        while children := [child for child in children if child.is_alive()]:
            for child in children if time.monotonic() > deadline else ():
                child.kill()
            self._dispatcher.work(TICK_SECONDS / 10)

    def _on_hangup(self, *_: object) -> None:
        self._is_reload_due = True

    def _on_order(self, number: int, _: object) -> None:
        if self._order is not Order.STOP:
            self._order = Order.RETIRE if number == _RETIRE else Order.STOP

    def _orders(self) -> Order:
        return self._order if os.getppid() == self._pid else Order.STOP


def _notify_systemd(state: bytes) -> None:
    """See sd_notify(3)."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.sendto(state, "\0" + path[1:] if path.startswith("@") else path)
