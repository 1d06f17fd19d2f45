"""What the administrator has decided: the limits, and what becomes of mail."""

from typing import NamedTuple

from spamfilter.bayes.verdict import Cutoffs

SITE = "@site"
"""The user name that means the site's own model. It can be neither a login nor an address."""


class Policy(NamedTuple):
    """The daemon's settings, apart from where it listens and who may teach it."""

    spam_cutoff: float = Cutoffs().spam
    hold_above: float = 1.0
    reject_above: float = 1.0
    with_flag: bool = False
    defer_on_error: bool = False
    per_user: bool = True
    recipient_delimiter: str = "+"
    """Any of these characters starts the extension of an address."""
    max_message_bytes: int = 64_000_000
    """The largest message that is read whole: more than Postfix and Exim accept by default."""
    max_connections: int = 500
    """The most clients of one worker. Postfix opens at most 100 connections by default."""
    timeout_seconds: int = 30

    @property
    def stop_above(self) -> float:
        """The probability above which the milter does more than tag."""
        return min(self.hold_above, self.reject_above)

    def room_for(self, messages: int) -> int:
        """Return a memory budget for this many messages of the largest size, and at least 32 MB."""
        return max(messages * self.max_message_bytes, 32_000_000)

    def layer(self, user: str) -> str | None:
        """Name the layer that serves a user, or None for the site's model."""
        return user.lower() if self.per_user and user not in ("", SITE) else None
