"""The shared ledger's tables in PostgreSQL: rows, each with the revision that last changed it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from spamfilter.errors import ModelFormatError, ModelUnavailableError, SettingsError
from spamfilter.store.database import BUSY_TIMEOUT_SECONDS, FORMAT_VERSION
from spamfilter.store.transfer import FACTS, Record

Message = tuple[bytes, bytes, Record | None]
"""A user, an identity, and the message unless it was deleted."""
Summary = tuple[bytes, tuple[str, bytes] | None]

EMPTY_REVISION = 1
HISTORY_DAYS = 30
"""Deletions are remembered this long. A host that is further behind fetches everything."""
STALLED_WRITER_SECONDS = 120
"""After this, a host that holds the lock and says nothing loses it."""

# A silent network fails in seconds. The URL may say otherwise.
_CONNECTION_DEFAULTS = {
    "connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5",
    "tcp_user_timeout": "30000", "application_name": "spamfilter", "client_encoding": "utf8",
}  # fmt: skip
_SESSION = f"""
SET lock_timeout = '{BUSY_TIMEOUT_SECONDS}s';
SET idle_in_transaction_session_timeout = '{STALLED_WRITER_SECONDS}s';
SET tcp_keepalives_idle = 30;
"""
_CONTACTS = "contacts bigint[] DEFAULT '{}'"
_UPGRADE = f"ALTER TABLE spamfilter_messages ADD COLUMN IF NOT EXISTS {_CONTACTS}"
_WHAT_EXISTS = """
SELECT to_regclass('spamfilter_commits') IS NOT NULL, EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = to_regclass('spamfilter_messages') AND attname = 'contacts'
)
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
    user_name bytea, identity bytea,
    label text, -- NULL once deleted
    inferred integer, tokenizer_version integer, learned_at bigint,
    error integer, header_weight integer, content_weight integer,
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
_PUT_MESSAGE = f"""
INSERT INTO spamfilter_messages AS old
    (user_name, identity, {", ".join(FACTS)}, features, revision, features_revision)
VALUES ({", ".join(["%s"] * (len(Record._fields) + 2))})
ON CONFLICT (user_name, identity) DO UPDATE SET
    {", ".join(f"{name} = excluded.{name}" for name in (*FACTS, "revision"))},
    features = coalesce(excluded.features, old.features),
    features_revision = greatest(excluded.features_revision, old.features_revision)
"""
_PUT_STATE = """
INSERT INTO spamfilter_states VALUES (%s, %s, %s, %s) ON CONFLICT (user_name) DO UPDATE SET
    json = excluded.json, layer = excluded.layer, revision = excluded.revision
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
        self._connection: psycopg.Connection[Any] | None = None

    def close(self) -> None:
        """Disconnect."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def latest(self) -> str:
        """Return the token of the last commit."""
        query = "SELECT token, format FROM spamfilter_commits ORDER BY revision DESC LIMIT 1"
        with self._explained():
            if self._connection and not self._connection.info.transaction_status:
                with suppress(psycopg.OperationalError):  # finds out if the server has restarted
                    self._connection.execute("")
            [(token, version)] = self._open().execute(query)
        if version > FORMAT_VERSION:
            raise ModelFormatError(
                f"the model in {self._name} has format {version}, newer than this release's "
                f"{FORMAT_VERSION}; upgrade spamfilter on this host"
            )
        return str(token)

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """See one revision. Only writers wait, and only for each other."""
        with self._explained(), self._open().transaction() as transaction:
            transaction.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            if writing:
                transaction.connection.execute("LOCK spamfilter_commits IN EXCLUSIVE MODE")
            yield

    @contextmanager
    def refitting(self, *, wait: bool) -> Iterator[bool]:
        """Take the turn to refit, and tell whether we have it. It ends with its connection."""
        with self._explained():
            connection = self._open()
            function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
            [(is_taken,)] = connection.execute(f"SELECT {function}({_REFIT_LOCK})")
            try:
                yield wait or is_taken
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
        query = (
            f"SELECT user_name, identity, {', '.join(FACTS)},"
            " CASE WHEN features_revision > %(since)s THEN features END"
            " FROM spamfilter_messages WHERE revision > %(since)s"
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

    def publish(self, messages: Iterable[Message], states: Iterable[Summary]) -> str:
        """Store changes as the next revision, and return its token."""
        token, cursor = os.urandom(16).hex(), self._open().cursor()
        [(revision,)] = cursor.execute(
            "INSERT INTO spamfilter_commits SELECT max(revision) + 1, %s, %s"
            " FROM spamfilter_commits RETURNING revision",
            (token, FORMAT_VERSION),
        )
        rows = (
            record or (user, identity, *[None] * len(FACTS), b"")
            for user, identity, record in messages
        )
        cursor.executemany(
            _PUT_MESSAGE, ((*row, revision, 0 if row[-1] is None else revision) for row in rows)
        )
        cursor.executemany(
            _PUT_STATE, ((user, *(state or (None, None)), revision) for user, state in states)
        )
        cursor.execute(_EXPIRE)
        return token

    def _open(self) -> psycopg.Connection[Any]:
        if self._connection is None or self._connection.closed:
            connection = psycopg.connect(autocommit=True, **self._parameters)
            try:
                connection.execute(_SESSION)
                [(has_tables, is_format_2)] = connection.execute(_WHAT_EXISTS)
                if not is_format_2:
                    connection.execute(_UPGRADE if has_tables else _SCHEMA)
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
            cause = str(error).partition("\n")[0].rpartition("failed: ")[2]
            raise ModelUnavailableError(
                f"cannot use the database {self._name} ({cause}); "
                "check that it runs and lets this user in, then try again"
            ) from None
