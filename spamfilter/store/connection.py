"""A connection to PostgreSQL that gives up on a silent server, but not on a long transfer.

A frozen server's own timeouts stop with it, and TCP's never start, as its kernel still answers.
"""

import logging
import select
import time
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.waiting import Wait

Outcome = TypeVar("Outcome")

SILENCE_SECONDS = 45
"""Any wait ends when no byte has moved for this long."""
PING_SECONDS = 5
"""The same for a question that takes the server no work."""

# psycopg warns when it cannot roll back on a lost connection. We report the loss ourselves.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class Connection(psycopg.Connection[Any]):
    """Closes itself and raises `OperationalError` after too long a silence."""

    _is_pinging = False

    def close_if_dead(self) -> None:
        """Find out between transactions whether the server has restarted, or stopped answering."""
        if not self.info.transaction_status:
            self._is_pinging = True
            with suppress(psycopg.OperationalError):
                self.execute("")
            self._is_pinging = False

    def wait(self, gen: PQGen[Outcome], *arguments: Any, **options: Any) -> Outcome:
        """Run one exchange. Every query, fetch and commit of psycopg's comes through here."""
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: PQGen[Outcome]) -> PQGen[Outcome]:
        limit = PING_SECONDS if self._is_pinging else SILENCE_SECONDS
        try:
            wanted, last_progress = next(exchange), time.monotonic()
            while time.monotonic() - last_progress < limit:
                ready = yield wanted  # comes back ten times a second
                is_progress = self._is_ready(wanted)
                wanted = exchange.send(ready)
                if is_progress:
                    last_progress = time.monotonic()
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome
        self.close()
        raise psycopg.OperationalError(f"no answer for {limit:g} s")

    def _is_ready(self, wanted: int) -> bool:
        """Ask the socket itself, as early releases of psycopg 3.2 call it ready regardless."""
        reading = select.POLLIN if wanted & Wait.R else 0
        writing = select.POLLOUT if wanted & Wait.W else 0
        (poll := select.poll()).register(self.fileno(), reading | writing)
        return bool(poll.poll(0))
