"""Fetch from a server that refuses some commands, without hammering it or leaving mail out.

A refusal may be about one damaged message or about our pace, and its words do not always tell
which. So each is followed by a pause and a request for one message, and requests double in size
while they succeed.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

from spamfilter.imap.errors import BusyError, RefusedError

FIRST_PAUSE_SECONDS = 0.5
"""The pause after a refusal. It doubles with each further refusal in a row."""
MAX_REFUSALS = 5
"""We give up after this many refusals in a row. The pauses between them take 7.5 seconds."""

Items = dict[bytes, Any]


def fetch_all(
    uids: Sequence[int], fetch: Callable[[Sequence[int]], dict[int, Items]]
) -> dict[int, Items]:
    """Return the items of each message that exists, and no items for one that is refused."""
    fetched: dict[int, Items] = {}
    pending, size, refusals = list(uids), len(uids), 0
    suspects: list[int] = []  # refused on their own, and asked for again after all the others
    while some := pending[:size] or suspects[:1]:
        try:
            answer = fetch(some)
        except (BusyError, RefusedError) as error:
            size, refusals = 1, refusals + 1
            if not pending:
                fetched[suspects.pop(0)] = {}
                # Some servers say "later" for ever of a damaged message, so others go first.
                suspects += some if isinstance(error, BusyError) else []
            elif len(some) == 1:
                suspects.append(pending.pop(0))
                pending.reverse()  # its neighbours may be damaged too
            is_last_try = refusals == MAX_REFUSALS
            if isinstance(error, BusyError) and (error.pause_seconds or (is_last_try and pending)):
                raise
            if is_last_try or not (pending or suspects):
                break
            time.sleep(FIRST_PAUSE_SECONDS * 2 ** (refusals - 1))
        else:
            fetched |= answer
            size, refusals = size * 2, 0
            # An answer may be cut short, so a message is missing only if nothing else came.
            done = set(answer or some)
            pending, suspects = ([u for u in left if u not in done] for left in (pending, suspects))
    return fetched | {uid: {} for uid in pending + suspects}
