"""The shared ledger's tables in PostgreSQL: rows, each with the revision that last changed it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import LockNotAvailable

from spamfilter.errors import ModelBusyError, ModelFormatError, ModelUnavailableError, SettingsError
from spamfilter.store.connection import Connection
from spamfilter.store.database import FORMAT_VERSION
from spamfilter.store.facts import Fact
from spamfilter.store.records import COLUMNS, Record

Message = tuple[bytes, bytes, Record | None]
"""A user, an identity, and the message unless it was deleted."""
Summary = tuple[bytes, tuple[str, bytes] | None]

EMPTY_REVISION = 1
HISTORY_DAYS = 30
"""Deletions are remembered this long. A host that is further behind fetches everything."""
LOCK_SECONDS = 40
"""How long a host waits for another. The server says so before we would take it for silent."""
STALLED_WRITER_SECONDS = 120
"""After this, a host that holds the lock and says nothing loses it."""

# A silent network fails in seconds. The URL may say otherwise.
_CONNECTION_DEFAULTS = {
    "connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5",
    "tcp_user_timeout": "30000", "application_name": "spamfilter", "client_encoding": "utf8",
}  # fmt: skip
_SESSION = f"""
SET idle_in_transaction_session_timeout = '{STALLED_WRITER_SECONDS}s';
SET tcp_keepalives_idle = 30;
"""
_CONTACTS = "contacts bigint[] DEFAULT '{}'"
_UPGRADE = f"ALTER TABLE spamfilter_messages ADD COLUMN {_CONTACTS}"
_HAS_CONTACTS_AND_IS_OURS = """
SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'contacts'),
    pg_has_role(relowner, 'USAGE')
FROM pg_class WHERE oid = 'spamfilter_messages'::regclass
"""
_SCHEMA = f"""
SELECT pg_advisory_xact_lock(hashtext('spamfilter schema'));
CREATE TABLE IF NOT EXISTS spamfilter_commits (
    revision bigint PRIMARY KEY,
    token text NOT NULL UNIQUE,
    format integer NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE IF NOT EXISTS spamfilter_messages (
    user_name bytea, identity bytea, -- with a label of NULL once deleted
    {", ".join(f"{name} {column.postgres}" for name, column in COLUMNS.items())},
    features bytea,
    revision bigint NOT NULL,
    features_revision bigint NOT NULL,
    {_CONTACTS},
    PRIMARY KEY (user_name, identity)
);
ALTER TABLE spamfilter_messages ALTER features SET STORAGE EXTERNAL; -- hashes do not compress
CREATE TABLE IF NOT EXISTS spamfilter_states (
    user_name bytea PRIMARY KEY, json text, layer bytea, revision bigint NOT NULL
);
CREATE INDEX IF NOT EXISTS spamfilter_by_age ON spamfilter_commits (made_at);
CREATE INDEX IF NOT EXISTS spamfilter_changed ON spamfilter_messages (revision);
CREATE INDEX IF NOT EXISTS spamfilter_deleted ON spamfilter_messages (revision) WHERE label IS NULL;
INSERT INTO spamfilter_commits SELECT {EMPTY_REVISION}, md5(random()::text), {FORMAT_VERSION}
    WHERE NOT EXISTS (SELECT FROM spamfilter_commits);
"""
_PUT_MESSAGE = """
INSERT INTO spamfilter_messages AS old
    (user_name, identity, {names}, features, revision, features_revision)
VALUES (%s, %s, {places}, %s, %s, %s)
ON CONFLICT (user_name, identity) DO UPDATE SET
    ({names}, revision) = ({new_values}, excluded.revision),
    features = coalesce(excluded.features, old.features),
    features_revision = greatest(excluded.features_revision, old.features_revision)
"""
_PUT_STATE = """
INSERT INTO spamfilter_states VALUES (%s, %s, %s, %s) ON CONFLICT (user_name) DO UPDATE SET
    json = excluded.json, layer = excluded.layer, revision = excluded.revision
"""
# Facts are rows of the messages' table, so they need no rights that a role of 0.1.0 lacks. Such
# a row has this as `features_revision`, "KIND KEY" as `identity`, and the value as `features`.
_OF_A_FACT = -1
_PUT_FACT = f"""
INSERT INTO spamfilter_messages (user_name, identity, label, features, revision, features_revision)
VALUES (%s, %s, %s, %s, %s, {_OF_A_FACT}) ON CONFLICT (user_name, identity) DO UPDATE SET
    label = excluded.label, features = excluded.features, revision = excluded.revision
"""
_EXPIRE = f"""
WITH expired AS (
    DELETE FROM spamfilter_commits WHERE made_at < now() - interval '{HISTORY_DAYS} days'
    RETURNING revision
)
DELETE FROM spamfilter_messages
WHERE label IS NULL AND revision <= (SELECT max(revision) FROM expired)
"""
_REFIT_LOCK = "'spamfilter_commits'::regclass::oid::bigint"


class Database:
    """Connects when first used, and again after a break."""

    def __init__(self, url: str, name: str) -> None:
        try:
            self._parameters: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            # The library's own message would quote the URL.
            raise SettingsError(
                "the model's URL is malformed; check its parameters, and write % as %25"
            ) from None
        self._name = name
        self._connection: Connection | None = None
        self._has_contacts = True
        """Whether this transaction sees the column that format 2 added."""

    def close(self) -> None:
        """Disconnect."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def latest(self) -> str:
        """Return the token of the last commit."""
        query = "SELECT token, format FROM spamfilter_commits ORDER BY revision DESC LIMIT 1"
        with self._explained():
            [(token, version)] = self._revived().execute(query)
        if version > FORMAT_VERSION:
            raise ModelFormatError(
                f"the model in {self._name} has format {version}, newer than this release's "
                f"{FORMAT_VERSION}; upgrade spamfilter on this host"
            )
        return str(token)

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """See one revision. Only writers wait, and only for each other.

        A commit that is not acknowledged may still happen. The next fetch then brings it.
        """
        with self._explained(), (connection := self._revived()).transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            if writing:
                connection.execute("LOCK spamfilter_commits IN EXCLUSIVE MODE")
            [(self._has_contacts, is_owner)] = connection.execute(_HAS_CONTACTS_AND_IS_OURS)
            if writing and is_owner and not self._has_contacts:
                connection.execute(_UPGRADE)
                self._has_contacts = True
            yield

    @contextmanager
    def refitting(self, *, wait: bool) -> Iterator[bool]:
        """Take the turn to refit, and tell whether we have it. It ends with its connection."""
        with self._explained():
            connection, is_taken = self._revived(), False
            function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
            with suppress(LockNotAvailable):
                [(answer,)] = connection.execute(f"SELECT {function}({_REFIT_LOCK})")
                is_taken = wait or answer
            try:
                yield is_taken
            finally:
                with suppress(psycopg.OperationalError):
                    connection.execute("SELECT pg_advisory_unlock_all()")

    def is_unused(self) -> bool:
        """Tell whether nothing was ever written here."""
        with self._explained():
            return self.revision_of(self.latest()) == EMPTY_REVISION

    def revision_of(self, token: str) -> int:
        """Return the revision of a commit, or 0 if it is not in the history."""
        query = "SELECT coalesce(max(revision), 0) FROM spamfilter_commits WHERE token = %s"
        [(revision,)] = self._open().execute(query, (token,))
        return int(revision)

    def messages(self, since: int) -> Iterator[Message]:
        """Yield the messages that changed after a revision, without features that did not."""
        contacts = "contacts" if self._has_contacts else "'{}'::bigint[]"
        query = (
            f"SELECT user_name, identity, {', '.join(COLUMNS)},"
            f" CASE WHEN features_revision > %(since)s THEN features END, {contacts}"
            " FROM spamfilter_messages WHERE revision > %(since)s"
            f" AND features_revision != {_OF_A_FACT}"
        )
        with self._open().cursor("changes", binary=True) as cursor:
            for record in map(Record._make, cursor.execute(query, {"since": since})):
                yield record.user, record.identity, record if record.label else None

    def states(self, since: int) -> Iterator[Summary]:
        """Yield the summaries that changed after a revision."""
        query = "SELECT user_name, json, layer FROM spamfilter_states WHERE revision > %s"
        with self._open().cursor("summaries", binary=True) as cursor:
            for user, json, layer in cursor.execute(query, (since,)):
                yield user, json and (json, layer)

    def facts(self, since: int) -> Iterator[Fact]:
        """Yield the facts that changed after a revision."""
        query = (
            "SELECT user_name, identity, features FROM spamfilter_messages"
            f" WHERE revision > %s AND features_revision = {_OF_A_FACT}"
        )
        with self._open().cursor("facts", binary=True) as cursor:
            cursor.itersize = 5_000
            for user, identity, value in cursor.execute(query, (since,)):
                kind, _, key = identity.partition(b" ")
                yield Fact(kind.decode(), user, key, value)

    def publish(
        self, messages: Iterable[Message], states: Iterable[Summary], changed_facts: Iterable[Fact]
    ) -> str:
        """Store changes as the next revision, and return its token."""
        token, cursor = os.urandom(16).hex(), self._open().cursor()
        [(revision,)] = cursor.execute(
            "INSERT INTO spamfilter_commits SELECT max(revision) + 1, %s, %s"
            " FROM spamfilter_commits RETURNING revision",
            (token, FORMAT_VERSION),
        )
        facts = (*COLUMNS, "contacts") if self._has_contacts else tuple(COLUMNS)
        statement = _PUT_MESSAGE.format(
            names=", ".join(facts),
            places=", ".join(["%s"] * len(facts)),
            new_values=", ".join(f"excluded.{name}" for name in facts),
        )
        cursor.executemany(statement, (self._row(message, facts, revision) for message in messages))
        cursor.executemany(
            _PUT_STATE, ((user, *(state or (None, None)), revision) for user, state in states)
        )
        cursor.executemany(
            _PUT_FACT,
            (
                (user, b"%b %b" % (kind.encode(), key), kind if value else None, value, revision)
                for kind, user, key, value in changed_facts
            ),
        )
        cursor.execute(_EXPIRE)
        return token

    def _row(self, message: Message, facts: tuple[str, ...], revision: int) -> tuple[object, ...]:
        user, identity, record = message
        if record is None:
            return user, identity, *[None] * len(facts), b"", revision, revision
        if record.contacts and not self._has_contacts:
            raise ModelUnavailableError(
                f"the database {self._name} has no column for sent mail yet, and only the owner "
                f"of its tables can add it; train once as that role, or have it run: {_UPGRADE}"
            )
        values = (getattr(record, name) for name in facts)
        features_revision = 0 if record.features is None else revision
        return user, identity, *values, record.features, revision, features_revision

    def _revived(self) -> Connection:
        if self._connection:
            self._connection.close_if_dead()
        return self._open()

    def _open(self) -> Connection:
        if self._connection is None or self._connection.closed:
            connection = Connection.connect(autocommit=True, **self._parameters)
            try:
                connection.execute(f"{_SESSION} SET lock_timeout = '{LOCK_SECONDS}s'")
                [(exists,)] = connection.execute("SELECT to_regclass('spamfilter_commits')")
                if not exists:
                    connection.execute(_SCHEMA)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            self.close()
            if isinstance(error, LockNotAvailable):
                raise ModelBusyError(
                    f"another host is holding the model in {self._name}; "
                    "try again when it has finished"
                ) from None
            cause = str(error).partition("\n")[0].rpartition("failed: ")[2]
            raise ModelUnavailableError(
                f"cannot use the database {self._name} ({cause}); "
                "check that it runs and lets this user in, then try again"
            ) from None
