"""A model that many hosts share through PostgreSQL. Each works on a copy in a folder of its own.

All ledger logic runs on the copy. A writer takes the database's lock, fetches what it lacks, makes
its change, and publishes the rows that changed before it commits them locally. So revisions follow
the order of commits, and a copy is always some revision of the whole.
"""

import hashlib
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from spamfilter.errors import ModelUnavailableError, SettingsError
from spamfilter.store import facts, revision, table, transfer
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import SITE

if TYPE_CHECKING:
    from spamfilter.store.postgres import Database

_URL = re.compile(r"postgres(?:ql)?://(?:([^:@/]*)(?::[^@/]*)?@)?([^@]*)")
_SECRET = re.compile(r"(?<=[?&])\w*password=[^&]*&?")
_COMMIT = "commit"
COPY_WAIT_SECONDS = 45
"""How long a process waits for another on its host, which may be waiting for the database."""

_WATCH = [
    "CREATE TEMP TABLE IF NOT EXISTS changed (user, identity, whole)",
    *(
        f"CREATE TEMP TRIGGER IF NOT EXISTS watch{number} AFTER {event}"
        f" BEGIN INSERT INTO changed VALUES ({values}); END"
        for number, (event, values) in enumerate((
            ("INSERT ON messages", "new.user, new.identity, 1"),
            ("DELETE ON messages", "old.user, old.identity, 1"),
            (
                "UPDATE OF inferred, size, error, header_weight, content_weight ON messages",
                "new.user, new.identity, new.size != old.size",
            ),
            ("INSERT ON states", "new.user, NULL, 1"),
            ("DELETE ON states", "old.user, NULL, 1"),
        ))
    ),
    "DELETE FROM changed",
    "CREATE TEMP TABLE IF NOT EXISTS changed_facts (kind, user, key)",
    *(
        f"CREATE TEMP TRIGGER IF NOT EXISTS watch_{row}_fact AFTER {event} ON facts"
        f" BEGIN INSERT INTO changed_facts VALUES ({row}.kind, {row}.user, {row}.key); END"
        for event, row in (("INSERT", "new"), ("DELETE", "old"))
    ),
    "DELETE FROM changed_facts",
]  # fmt: skip
_CHANGED_FACTS = "SELECT DISTINCT * FROM changed_facts LEFT JOIN facts USING (kind, user, key)"


def without_password(url: str) -> str:
    """Return a URL as it may be shown. Refuse one whose password cannot be told from the rest."""
    if not (parts := _URL.fullmatch(url)):
        raise SettingsError(
            "the model's URL is not postgresql://USER:PASSWORD@HOST/DATABASE; "
            "name a folder, or write any other @ as %40 and a / in the password as %2F"
        )
    user, rest = parts[1], _SECRET.sub("", parts[2]).rstrip("?&")
    return f"postgresql://{user}@{rest}" if user else f"postgresql://{rest}"


class SharedFolder(Folder):
    """Reading never touches the network, once there is a copy."""

    def __init__(self, url: str, copies: str | os.PathLike[str]) -> None:
        name = without_password(url)
        copy = os.path.join(copies, hashlib.sha256(os.fsencode(name)).hexdigest()[:16])
        super().__init__(copy, COPY_WAIT_SECONDS)
        self.name, self._url = name, url
        with self.reading() as ledger:
            has_copy = ledger and ledger.note(_COMMIT)
        if not has_copy:
            self.sync()

    @cached_property
    def _database(self) -> "Database":
        try:
            from spamfilter.store.postgres import Database  # noqa: PLC0415 - slow, and an extra
        except ImportError as error:
            raise SettingsError(
                "a postgresql:// model needs psycopg; install the postgres extra, "
                "with pip install '.[postgres]' in spamfilter's source folder"
            ) from error
        return Database(self._url, self.name)

    def close(self) -> None:
        """Release the copy and the connection."""
        super().close()
        if "_database" in vars(self):
            self._database.close()

    def sync(self) -> None:
        """Fetch what other hosts have learned, but never trade a model for an empty database."""
        super().sync()
        with self.reading() as ledger:
            commit = ledger.note(_COMMIT) if ledger else ""
            is_taught = ledger and (ledger.users() or facts.has_senders(ledger.connection))
        if commit == self._database.latest():
            return
        if is_taught and self._database.is_unused():
            raise ModelUnavailableError(
                f"the database {self.name} has lost its model; restore it, fill it from this host "
                f"with 'spamfilter export' and 'import', or delete {self.path} to start afresh"
            )
        # In this order, so that the snapshot is no older than the copy.
        with super().writing() as ledger, self._database.transaction(writing=False):
            self._fetch(ledger)

    @contextmanager
    def writing(
        self, user: bytes = SITE, *, is_last: bool = True, erase: bool = False
    ) -> Iterator[Ledger]:
        """Change the ledger for all hosts. It is durable in the database on return."""
        with (
            super().writing(user, is_last=is_last, erase=erase) as ledger,
            self._database.transaction(writing=True),
        ):
            self._fetch(ledger)
            for statement in _WATCH:
                ledger.connection.execute(statement)
            yield ledger
            ledger.set_note(_COMMIT, self._publish(ledger.connection))

    @contextmanager
    def refitting(self, *, wait: bool) -> Iterator[bool]:
        """Take the turn to refit, among all hosts."""
        with self._database.refitting(wait=wait) as is_our_turn:
            self.sync()
            yield is_our_turn

    def _fetch(self, ledger: Ledger) -> None:
        connection = ledger.connection
        since = self._database.revision_of(ledger.note(_COMMIT))
        # The copy is new, or very old, or the database was restored from a backup.
        if is_outdated := not since:
            transfer.clear(connection)
            revision.begin_anew(ledger)
        for user, identity, record in self._database.messages(since):
            if record is None or record.features is not None:
                is_outdated |= transfer.drop(connection, user, identity)
            if record:
                transfer.put(connection, record)
        facts.put(connection, self._database.facts(since))
        for user, summary in self._database.states(since):
            Ledger(connection, user).put_summary(summary)
        if is_outdated or table.lags(ledger):
            table.save(self.path, ledger, table.sum_ledger(ledger), is_outdated=True)
        ledger.set_note(_COMMIT, self._database.latest())

    def _publish(self, connection: sqlite3.Connection) -> str:
        changed = connection.execute("SELECT user, identity, max(whole) FROM changed GROUP BY 1, 2")
        keys = changed.fetchall()
        return self._database.publish(
            (
                (user, identity, transfer.record(connection, user, identity, whole=whole))
                for user, identity, whole in keys
                if identity
            ),
            (
                (user, Ledger(connection, user).summary())
                for user, identity, _ in keys
                if not identity
            ),
            map(facts.Fact._make, connection.execute(_CHANGED_FACTS)),
        )
