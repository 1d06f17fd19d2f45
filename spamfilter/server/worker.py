"""One process's loop over its sockets. It waits for no single client.

Each turn reads all that has arrived and then classifies the complete messages together. asyncio
would spend a task and several turns on each connection, which is most of spamd's traffic.
"""

import errno
import math
import os
import selectors
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from operator import attrgetter
from selectors import EVENT_READ, EVENT_WRITE

from spamfilter.parallel import BATCH_BYTES
from spamfilter.server import spamd
from spamfilter.server.connection import READ_BYTES, Connection
from spamfilter.server.event_log import EventLog, describe
from spamfilter.server.events import Conversation, ProtocolError, Reply, Scan, Scrape, Teach
from spamfilter.server.file_limit import spare_files
from spamfilter.server.handler import RequestHandler
from spamfilter.server.listeners import Listener
from spamfilter.server.milter import Milter
from spamfilter.server.policy import Policy
from spamfilter.server.scrape import MetricsHttp

TICK_SECONDS = 0.1
DRAIN_SECONDS, IDLE_DRAIN_SECONDS = 10, 0.5
"""After the instruction to stop: how long a request has to finish, and a new one to begin."""
ACCEPTS_PER_TURN = 16
"""The most clients to accept at once, which leaves the rest of a burst to the other workers."""
LARGEST_MESSAGES_HELD = 4
"""A worker's clients together may take the memory of this many messages of the largest size."""

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_CONVERSATIONS: dict[str, type[Conversation]] = {
    "milter": Milter,
    "spamd": spamd.Spamd,
    "metrics": MetricsHttp,
}


class Instruction(Enum):
    """What the supervisor wants of a worker."""

    SERVE = auto()
    RETIRE = auto()
    """Leave new clients to others, and end when the last one has gone."""
    STOP = auto()


class Worker:
    """Serves the listeners that it shares with the other workers."""

    def __init__(
        self,
        listeners: Sequence[Listener],
        policy: Policy,
        handler: RequestHandler,
        event_log: EventLog,
    ) -> None:
        self._listeners = listeners
        self._policy = policy
        self._handler = handler
        self._event_log = event_log
        self._selector = selectors.DefaultSelector()
        self._connections: set[Connection] = set()
        self._ready: dict[Connection, tuple[Scan, float]] = {}
        self._ready_bytes = 0
        self._most_clients = min(policy.max_connections, max(spare_files(), 1))
        self._is_listening = self._is_out_of_resources = False

    def run(self, current_instruction: Callable[[], Instruction]) -> None:
        """Serve until told to retire or stop, and then finish the requests that have begun."""
        if self._most_clients < self._policy.max_connections:
            self._event_log.log(
                f"a worker can hold only {self._most_clients} clients, not max_connections; "
                "raise the limit on open files (ulimit -n, LimitNOFILE)"
            )
        next_tick, stopped_at = 0.0, math.inf
        self._listen(is_wanted=True)
        while self._connections or self._listeners:
            # Taken first, so that the time of our own work in this turn counts against no client.
            now = time.monotonic()
            events = self._selector.select(0 if self._ready else TICK_SECONDS)
            if (instruction := current_instruction()) is not Instruction.SERVE:
                self._close_listeners(serving_queued=instruction is Instruction.STOP)
                stopped_at = min(stopped_at, now if instruction is Instruction.STOP else math.inf)
            self._serve([key.data for key, _ in events])
            if now >= next_tick:
                next_tick = now + TICK_SECONDS
                self._expire(now, draining_for=now - stopped_at)
                self._listen(is_wanted=True)
                self._event_log.flush()

    def _serve(self, sources: list[Listener | Connection]) -> None:
        for source in sources:
            if isinstance(source, Listener):
                self._accept(source, ACCEPTS_PER_TURN if self._is_listening else 0)
            elif source in self._connections and source not in self._ready:
                self._read(source)
        if self._ready:
            self._answer_ready()

    def _accept(self, listener: Listener, most: int) -> None:
        for _ in range(most):
            try:
                client, _ = listener.socket.accept()
            except OSError as error:  # as a rule, nobody is waiting
                if error.errno in _OUT_OF_RESOURCES:
                    self._pause_accepting(error)
                return
            self._is_out_of_resources = False
            if len(self._connections) >= self._most_clients:
                self._evict(min, "deadline", "there are too many clients")
            conversation = _CONVERSATIONS[listener.protocol](self._policy)
            timeout = self._policy.timeout_seconds
            connection = Connection(client, listener.protocol, conversation, timeout)
            self._connections.add(connection)
            self._read(connection)

    def _pause_accepting(self, error: OSError) -> None:
        """Ignore the listeners until the next tick. They stay readable, so the loop would spin."""
        if not self._is_out_of_resources:
            self._event_log.log(f"cannot accept a client ({error.strerror}); raise that limit")
        self._is_out_of_resources = True
        self._evict(min, "deadline", "there are too many clients")
        self._listen(is_wanted=False)

    def _read(self, connection: Connection) -> None:
        self._advance(connection, may_read=True)
        # At once, as the next client may need only a few kilobytes to inflate another large one.
        if self._ready_bytes >= BATCH_BYTES:
            self._answer_ready()

    def _advance(self, connection: Connection, *, may_read: bool) -> None:
        """Take a connection as far as it goes without waiting."""
        try:
            if may_read and not connection.unsent:
                connection.read()
            self._converse(connection)
        except OSError:  # the client has gone
            self._close(connection)
        except Exception as error:  # noqa: BLE001 - one client's fault is that client's alone
            self._drop(connection, "error", describe(error))
        if connection.held_bytes > 2 * READ_BYTES:
            held = sum(each.held_bytes for each in self._waiting())
            if held > self._policy.room_for(LARGEST_MESSAGES_HELD):
                self._evict(max, "held_bytes", "too much unfinished mail is in memory")

    def _converse(self, connection: Connection) -> None:
        while connection.flush():
            if connection.is_finished:
                return self._close(connection)
            try:
                event = connection.conversation and connection.conversation.next_event()
            except ProtocolError as error:
                self._event_log.dropped(connection.protocol, "protocol", str(error))
                connection.refuse(error.last_reply)
                continue
            match event:
                case Scan():
                    if connection.protocol == "spamd":
                        event = self._handler.restrict_layer(event, connection.socket)
                    self._ready[connection] = (event, time.monotonic())
                    self._ready_bytes += len(event.raw)
                    return None
                case Reply():
                    connection.reply(event)
                case Teach():
                    connection.reply(self._handler.teach(event, connection.socket))
                case Scrape():
                    connection.reply(self._handler.metrics())
                case _:
                    connection.allow_silence()
                    return self._watch(connection, EVENT_READ)
        return self._watch(connection, EVENT_WRITE)

    def _answer_ready(self) -> None:
        ready, self._ready_bytes = list(self._ready.items()), 0
        scan_results = self._handler.classify([scan for _, (scan, _) in ready])
        for (connection, (scan, start)), scan_result in zip(ready, scan_results, strict=True):
            del self._ready[connection]
            assert isinstance(connection.conversation, Milter | spamd.Spamd)
            action, reply = connection.conversation.answer(scan_result)
            seconds = time.monotonic() - start
            connection.reply(reply)
            with suppress(OSError):  # the client need not wait for the log
                connection.flush()
            self._event_log.scanned(connection.protocol, scan, scan_result, action, seconds)
            self._advance(connection, may_read=False)

    def _listen(self, *, is_wanted: bool) -> None:
        for listener in self._listeners if is_wanted != self._is_listening else ():
            if is_wanted:
                self._selector.register(listener.socket, EVENT_READ, listener)
            else:
                self._selector.unregister(listener.socket)
        self._is_listening = is_wanted and bool(self._listeners)

    def _close_listeners(self, *, serving_queued: bool) -> None:
        self._listen(is_wanted=False)
        listeners, self._listeners = self._listeners, ()
        for listener in listeners:
            # Those in the queue are connected already, and after a stop nobody else takes them.
            self._accept(listener, self._most_clients if serving_queued else 0)
            listener.socket.close()

    def _expire(self, now: float, draining_for: float) -> None:
        for connection in self._waiting():
            if connection.is_idle and draining_for > IDLE_DRAIN_SECONDS:
                self._close(connection)
            elif draining_for > DRAIN_SECONDS:
                self._drop(connection, "timeout", "the daemon is stopping")
            elif now > connection.deadline:
                self._drop(connection, "timeout", "it is silent or too slow")

    def _waiting(self) -> set[Connection]:
        """Return the connections that wait for their client, and not for a verdict."""
        return self._connections - self._ready.keys()

    def _evict(self, choose: Callable[..., Connection], attribute: str, why: str) -> None:
        if waiting := self._waiting():
            self._drop(choose(waiting, key=attrgetter(attribute)), "overload", why)

    def _drop(self, connection: Connection, reason: str, why: str) -> None:
        if connection.conversation:
            self._event_log.dropped(connection.protocol, reason, why)
            if connection.protocol == "spamd" and not connection.unsent:
                with suppress(OSError):
                    connection.refuse(spamd.refusal(os.EX_TEMPFAIL, reason))
        self._close(connection)

    def _watch(self, connection: Connection, events: int) -> None:
        if not connection.watched_events:
            self._selector.register(connection.socket, events, connection)
        elif connection.watched_events != events:
            self._selector.modify(connection.socket, events, connection)
        connection.watched_events = events

    def _close(self, connection: Connection) -> None:
        if connection.watched_events:
            self._selector.unregister(connection.socket)
        self._connections.remove(connection)
        connection.socket.close()
