"""One process's loop over its sockets. It waits for no single client.

Each turn reads all that has arrived and then classifies the complete messages together. asyncio
would spend a task and several turns on each connection, which is most of spamd's traffic.
"""

import math
import os
import selectors
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from selectors import EVENT_READ, EVENT_WRITE

from spamfilter.server import spamd
from spamfilter.server.connection import READ_BYTES, Connection
from spamfilter.server.desk import Desk
from spamfilter.server.events import Conversation, ProtocolError, Reply, Scan, Scrape, Teach
from spamfilter.server.listeners import Listener
from spamfilter.server.logbook import Logbook, describe
from spamfilter.server.milter import Milter
from spamfilter.server.policy import Policy
from spamfilter.server.scrape import Scraper

TICK_SECONDS = 0.1
DRAIN_SECONDS, IDLE_DRAIN_SECONDS = 10, 0.5
"""After the order to stop: how long a request has to finish, and to begin."""
ACCEPTS_PER_TURN = 16
"""Leaves the rest of a burst to the other workers."""
LARGEST_MESSAGES_HELD, MIN_BYTES_HELD = 4, 32_000_000
"""A worker's clients together may tie up this many times `max_message_bytes`, or else this much."""

_CONVERSATIONS: dict[str, type[Conversation]] = {
    "milter": Milter,
    "spamd": spamd.Spamd,
    "metrics": Scraper,
}


class Worker:
    """Serves the listeners that it shares with the other workers."""

    def __init__(
        self, listeners: Sequence[Listener], policy: Policy, desk: Desk, logbook: Logbook
    ) -> None:
        self._listeners = listeners
        self._policy = policy
        self._desk = desk
        self._logbook = logbook
        self._selector = selectors.DefaultSelector()
        self._connections: set[Connection] = set()
        self._ready: dict[Connection, tuple[Scan, float]] = {}

    def run(self, must_stop: Callable[[], bool]) -> None:
        """Serve until told to stop, and then finish what has begun."""
        for listener in self._listeners:
            self._selector.register(listener.socket, EVENT_READ, listener)
        next_tick, stopped_at = 0.0, math.inf
        while self._connections or stopped_at == math.inf:
            for key, _ in self._selector.select(0 if self._ready else TICK_SECONDS):
                if isinstance(key.data, Listener):
                    self._accept(key.data, ACCEPTS_PER_TURN)
                elif key.data in self._connections and key.data not in self._ready:
                    self._advance(key.data, may_read=True)
            if self._ready:
                self._answer_ready()
            if (now := time.monotonic()) >= next_tick:
                next_tick = now + TICK_SECONDS
                if stopped_at == math.inf and must_stop():
                    stopped_at = now
                    self._stop_listening()
                self._expire(now, draining_for=now - stopped_at)

    def _accept(self, listener: Listener, most: int) -> None:
        for _ in range(most):
            try:
                client, _ = listener.socket.accept()
            except OSError:  # as a rule, nobody is waiting
                return
            if len(self._connections) >= self._policy.max_connections:
                self._evict(min, "deadline", "max_connections is reached")
            conversation = _CONVERSATIONS[listener.protocol](self._policy)
            timeout = self._policy.timeout_seconds
            connection = Connection(client, listener.protocol, conversation, timeout)
            self._connections.add(connection)
            self._advance(connection, may_read=True)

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
            if held > max(LARGEST_MESSAGES_HELD * self._policy.max_message_bytes, MIN_BYTES_HELD):
                self._evict(max, "held_bytes", "too much unfinished mail is in memory")

    def _converse(self, connection: Connection) -> None:
        while connection.flush():
            if connection.is_finished:
                return self._close(connection)
            try:
                event = connection.conversation and connection.conversation.next_event()
            except ProtocolError as error:
                self._logbook.dropped(connection.protocol, "protocol", str(error))
                connection.refuse(error.farewell)
                continue
            match event:
                case Scan():
                    if connection.protocol == "spamd":
                        event = self._desk.admit(event, connection.socket)
                    self._ready[connection] = (event, time.monotonic())
                    return None
                case Reply():
                    connection.reply(event)
                case Teach():
                    connection.reply(self._desk.teach(event, connection.socket))
                case Scrape():
                    connection.reply(self._desk.report())
                case _:
                    connection.rest()
                    return self._watch(connection, EVENT_READ)
        return self._watch(connection, EVENT_WRITE)

    def _answer_ready(self) -> None:
        ready = list(self._ready.items())
        results = self._desk.classify([scan for _, (scan, _) in ready])
        for (connection, (scan, start)), result in zip(ready, results, strict=True):
            del self._ready[connection]
            assert isinstance(connection.conversation, Milter | spamd.Spamd)
            action, reply = connection.conversation.answer(result)
            seconds = time.monotonic() - start
            connection.reply(reply)
            with suppress(OSError):  # the client need not wait for the log
                connection.flush()
            self._logbook.scanned(connection.protocol, scan, result, action, seconds)
            self._advance(connection, may_read=False)

    def _stop_listening(self) -> None:
        for listener in self._listeners:
            self._accept(listener, self._policy.max_connections)  # these are connected already
            self._selector.unregister(listener.socket)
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
        """Those on which we wait for the client, and not the client for us."""
        return self._connections - self._ready.keys()

    def _evict(self, choose: Callable[..., Connection], attribute: str, why: str) -> None:
        if waiting := self._waiting():
            self._drop(choose(waiting, key=attrgetter(attribute)), "overload", why)

    def _drop(self, connection: Connection, reason: str, why: str) -> None:
        if connection.conversation:
            self._logbook.dropped(connection.protocol, reason, why)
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
