"""Find out how an account is used, where the rules for places and marks depend on it."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from spamfilter.bayes.verdict import Verdict
from spamfilter.imap.client import Client, OpenFolder
from spamfilter.imap.decisions import Observation
from spamfilter.imap.errors import RefusedError
from spamfilter.imap.folders import INBOX, Folder
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.marks import verdict_of

SAMPLE_BYTES = 1 << 16
"""How much of each sampled message is fetched: enough to classify it, without attachments."""
SURVEYED_HEADERS = 500
"""How many of a folder's latest headers are read to see where mail with our spam verdict goes."""


def has_read_marks(client: Client, folders: Iterable[OpenFolder]) -> bool:
    """Tell whether some message is marked as read."""
    return any(client.uids(each, 1, each.next_uid, "SEEN") for each in folders if each.messages)


def sample_of(client: Client, folder: Folder) -> list[bytes]:
    """Fetch the start of a folder's latest messages, or raise `RefusedError` if too few come."""
    latest = client.latest(folder.wire_name, rules.SAMPLE_MESSAGES, f"[]<0.{SAMPLE_BYTES}>")
    sample = [raw for _, raw in latest if raw]
    if len(latest) >= rules.FEWEST_SPAM and 2 * len(sample) < len(latest):
        raise RefusedError(
            f"the server will not send most of {folder.name}, so it is left out; try again"
        )
    return sample


class JunkFiling:
    """Finds out, when first asked, whether delivery puts mail with our spam verdict in Junk."""

    def __init__(self, client: Client, junk: Sequence[Folder]) -> None:
        self._client = client
        self._junk = junk

    def would_have_filed(self, seen: Observation) -> bool:
        """Tell whether it took a person to put this message outside Junk."""
        may_be_rescued = (
            seen.role.is_kept and seen.marks.seen and seen.marks.verdict is Verdict.SPAM
        )
        return bool(may_be_rescued) and seen.arrived_at >= self._since

    @cached_property
    def _since(self) -> float:
        filed = [time for folder in self._junk for time in self._called_spam(folder.wire_name)]
        return rules.filing_since(filed, self._called_spam(INBOX)) if filed else math.inf

    def _called_spam(self, wire_name: str) -> list[float]:
        latest = self._client.latest(wire_name, SURVEYED_HEADERS, "[HEADER]")
        return [arrived_at for arrived_at, head in latest if verdict_of(head) is Verdict.SPAM]
