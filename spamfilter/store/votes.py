"""The users' votes, the topics that are due to be counted again, and how many votes it takes."""

import sqlite3

from spamfilter.store.facts import Facts, Kind
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import SITE

_SETTING = b"promote_after"
_VOTES = f"FROM facts WHERE kind = '{Kind.VOTE}'"


class Votes:
    """Keeps a topic marked as due from any change that can matter until it has been counted."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._settings = Facts(connection, Kind.SETTING, SITE)
        self._due = Facts(connection, Kind.DUE, SITE)
        self.needed = int(self._settings.get(_SETTING) or 0)
        """The setting `promote_after`. While it is 0, there are no votes."""

    def set_needed(self, needed: int) -> None:
        """Change the setting. With 0, drop all votes."""
        self.needed = needed
        self._settings.put([_SETTING], b"%d" % needed if needed else None)
        for (topic,) in self._connection.execute(f"SELECT DISTINCT value {_VOTES}").fetchall():
            self._changed(topic)
        if not needed:
            self._connection.execute(f"DELETE {_VOTES}")

    def cast(self, user: bytes, identity: bytes, topic: bytes) -> None:
        """Record that a user's message is a vote on this topic, for the label that it has."""
        Facts(self._connection, Kind.VOTE, user).put([identity], topic)
        self._changed(topic)

    def retract(self, user: bytes, identity: bytes) -> None:
        """Drop a message's vote, if it has one."""
        own = Facts(self._connection, Kind.VOTE, user)
        if topic := own.get(identity):
            own.put([identity], None)
            self._changed(topic)

    def retract_all(self, user: bytes) -> None:
        """Drop a user's votes."""
        for identity in Facts(self._connection, Kind.VOTE, user).all():
            self.retract(user, identity)

    def on(self, topic: bytes) -> list[tuple[bytes, bytes]]:
        """List the user and the message's identity of each vote on a topic."""
        query = f"SELECT user, key {_VOTES} AND value = ?"
        return self._connection.execute(query, (topic,)).fetchall()

    def has_due(self) -> bool:
        """Tell whether any topic must be counted again."""
        return self._due.has_any()

    def take_due(self) -> list[bytes]:
        """Return those topics, which the caller must count within this transaction."""
        topics = list(self._due.all())
        self._due.put(topics, None)
        return topics

    def _changed(self, topic: bytes) -> None:
        # Most topics never get a second vote, and then cost the site's model no update.
        query = f"SELECT count(*) FROM (SELECT 1 {_VOTES} AND value = ? LIMIT ?)"
        [(cast,)] = self._connection.execute(query, (topic, self.needed))
        if 0 < self.needed <= cast or Ledger(self._connection).find(topic):
            self._due.put([topic], b"due")
