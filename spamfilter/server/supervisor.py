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
from spamfilter.server.dispatcher import Dispatcher
from spamfilter.server.event_log import EventLog, describe
from spamfilter.server.file_limit import raise_file_limit, spare_files
from spamfilter.server.handler import RequestHandler
from spamfilter.server.learner import Learner
from spamfilter.server.lesson_queue import LessonQueue
from spamfilter.server.listeners import Endpoint, Listeners
from spamfilter.server.metrics import ROWS
from spamfilter.server.model_handle import ModelHandle, SharedFlag
from spamfilter.server.permissions import Permissions
from spamfilter.server.policy import Policy
from spamfilter.server.worker import DRAIN_SECONDS, TICK_SECONDS, Instruction, Worker

KILL_AFTER_SECONDS = DRAIN_SECONDS + 20
"""How long a stop waits for the workers, and then for the learner. The model survives a kill."""
MAX_RETIRED_WORKERS = 32
"""The most workers that may still serve old connections after reloads. The oldest are stopped."""

_RETIRE = signal.SIGUSR1
_INSTRUCTION_SIGNALS = (signal.SIGTERM, signal.SIGINT, _RETIRE)


@dataclass(frozen=True)
class Configuration:
    """All that the settings decide about the daemon."""

    endpoints: Sequence[Endpoint]
    policy: Policy
    permissions: Permissions
    workers: int
    open_filter: Callable[[], Filter]
    has_model: bool


class Supervisor:
    """Starts, replaces and stops the workers and the learner.

    They are forks, so each has its own copy of this object and of its signal handlers.
    """

    def __init__(self, start: Callable[[], Configuration], event_log: EventLog) -> None:
        self._is_reload_due = False
        signal.signal(signal.SIGHUP, self._on_hangup)  # first, as starting may take long
        self._configuration = start()
        self._event_log = event_log
        self._lesson_queue = LessonQueue()
        self._dispatcher = Dispatcher(self._lesson_queue, event_log)
        self._listeners = Listeners()
        self._has_had_model = SharedFlag()
        self._learner: BaseProcess | None = None
        self._workers: list[BaseProcess] = []
        self._retired: list[BaseProcess] = []
        self._rows: dict[BaseProcess, int] = {}
        """Each child's row in the metrics. Row 0 is the supervisor's."""
        self._pid = os.getpid()
        self._instruction = Instruction.SERVE
        raise_file_limit()
        self._spare_files = spare_files()

    def run(self, reload: Callable[[], Configuration]) -> None:
        """Serve until SIGTERM or SIGINT. On SIGHUP, go on with what `reload` returns."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_instruction)
        with closing(self._lesson_queue), closing(self._dispatcher):
            try:
                with closing(self._listeners):
                    self._event_log.log(f"listening: {self._apply(self._configuration)}")
                    _notify_systemd(b"READY=1")
                    while self._instruction is Instruction.SERVE:
                        if self._is_reload_due:
                            self._reload(reload)
                        self._keep_learner_alive()
                        self._keep_workers_alive()
                        self._tick()
            finally:
                self._stop()
        self._event_log.log("stopped")

    def _apply(self, configuration: Configuration) -> str:
        """Use a configuration for the children forked from now on, and describe it for the log."""
        self._listeners.change_to(configuration.endpoints)
        self._configuration = configuration
        # Each child takes two descriptors here, and so may its retired forerunner.
        self._dispatcher.set_limits(
            configuration.policy, self._spare_files - 4 * (configuration.workers + 1)
        )
        if configuration.has_model:
            self._has_had_model.set()
        gc.freeze()  # or collections in the children would copy the pages that they share
        places = ", ".join(f"{each.protocol} on {each.address}" for each in configuration.endpoints)
        return f"{places}; workers: {configuration.workers}"

    def _reload(self, reload: Callable[[], Configuration]) -> None:
        self._is_reload_due = False
        _notify_systemd(b"RELOADING=1\nMONOTONIC_USEC=%d" % (time.monotonic_ns() // 1_000))
        try:
            description = self._apply(reload())
        except Exception as error:  # noqa: BLE001 - the old settings still work
            self._event_log.log(f"not reloaded, so the old settings stay: {describe(error)}")
        else:
            for worker in self._workers:
                if worker.pid and worker.is_alive():
                    os.kill(worker.pid, _RETIRE)
            self._retired, self._workers = self._retired + self._workers, []
            for worker in self._retired[: -max(MAX_RETIRED_WORKERS, self._configuration.workers)]:
                worker.terminate()
            self._dispatcher.stop_learner()
            self._event_log.log(f"reloaded: {description}")
        _notify_systemd(b"READY=1")

    def _tick(self) -> None:
        self._dispatcher.work(TICK_SECONDS)
        self._event_log.flush()

    def _keep_learner_alive(self) -> None:
        if not (self._learner and self._still_runs(self._learner)):
            with self._dispatcher.connect_learner() as channel:
                self._learner = self._fork("learner", partial(self._learn, channel))

    def _keep_workers_alive(self) -> None:
        self._retired = list(filter(self._still_runs, self._retired))
        self._workers = list(filter(self._still_runs, self._workers))
        for _ in range(self._configuration.workers - len(self._workers)):
            if worker := self._fork("worker", self._work):
                self._workers.append(worker)

    def _still_runs(self, child: BaseProcess) -> bool:
        """Tell whether a child runs. If not, forget it and log a failure: do not ask again."""
        if (code := child.exitcode) is None:
            return True
        del self._rows[child]
        if code:
            self._event_log.died(child.name, child.pid, code)
        return False

    def _fork(self, role: str, job: Callable[[ModelHandle], None]) -> BaseProcess | None:
        row = min(set(range(1, ROWS)).difference(self._rows.values()), default=ROWS - 1)
        child = get_context("fork").Process(target=self._run_child, args=(row, job), name=role)
        # Python discards a signal that arrives just after the fork, so those have to wait.
        signal.pthread_sigmask(signal.SIG_BLOCK, _INSTRUCTION_SIGNALS)
        try:
            child.start()
        except OSError as error:
            self._event_log.log(f"cannot start a {role} ({error.strerror}); trying again")
            return None
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _INSTRUCTION_SIGNALS)
        self._rows[child] = row
        return child

    def _run_child(self, row: int, job: Callable[[ModelHandle], None]) -> None:
        signal.signal(_RETIRE, self._on_instruction)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _INSTRUCTION_SIGNALS)
        self._event_log.metrics.row = row
        self._dispatcher.close()
        with closing(ModelHandle(self._configuration.open_filter, self._has_had_model)) as handle:
            job(handle)

    def _learn(self, channel: socket.socket, handle: ModelHandle) -> None:
        for listener in self._listeners:
            listener.socket.close()
        Learner(channel, handle, self._event_log).run()

    def _work(self, handle: ModelHandle) -> None:
        handler = RequestHandler(
            handle, self._lesson_queue, self._configuration.permissions, self._event_log
        )
        Worker(list(self._listeners), self._configuration.policy, handler, self._event_log).run(
            self._current_instruction
        )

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
        self._dispatcher.stop_learner()
        self._await_end([self._learner] if self._learner else [], deadline)
        self._dispatcher.refuse_all()

    def _await_end(self, children: list[BaseProcess], deadline: float) -> None:
        while children := [child for child in children if child.is_alive()]:
            for child in children if time.monotonic() > deadline else ():
                child.kill()
            self._dispatcher.work(TICK_SECONDS / 10)

    def _on_hangup(self, *_: object) -> None:
        self._is_reload_due = True

    def _on_instruction(self, number: int, _: object) -> None:
        if self._instruction is not Instruction.STOP:
            self._instruction = Instruction.RETIRE if number == _RETIRE else Instruction.STOP

    def _current_instruction(self) -> Instruction:
        return self._instruction if os.getppid() == self._pid else Instruction.STOP


def _notify_systemd(state: bytes) -> None:
    """See sd_notify(3)."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.sendto(state, "\0" + path[1:] if path.startswith("@") else path)
