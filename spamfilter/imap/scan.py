"""Read a folder from a cursor on, in batches, and join each message with what is remembered."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spamfilter.api import Lesson
from spamfilter.imap import groupware
from spamfilter.imap.client import Client, OpenFolder, Summaries
from spamfilter.imap.decisions import (
    NEW_MAIL_SECONDS,
    UNTIL_MARKED,
    Decision,
    DeliveryKey,
    Location,
    Observation,
    key_of,
)
from spamfilter.imap.folders import Folder, Layout
from spamfilter.imap.journal import Cursor, Journal
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.marks import Marks, with_verdict
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.reader import MAX_MESSAGE_BYTES

BATCH_BYTES = 8 << 20
"""Bounds memory, while each round trip still carries hundreds of ordinary messages."""
RETRY_SECONDS = 2 * 86_400
"""How long we keep asking for a message that the server refused: past the next nightly run."""


class Message(NamedTuple):
    """A fetched message, and what is to be done about it."""

    raw: bytes
    key: DeliveryKey
    seen: Observation
    decision: Decision


class Batch(NamedTuple):
    """The messages of one fetch."""

    messages: list[Message]
    unreadable: list[Location]
    """The messages that are too large, or that the server refused."""

    def lessons(self) -> list[tuple[Message, Lesson]]:
        """List the messages that are to be learned."""
        return [
            (m, Lesson(m.raw, m.decision.label, m.decision.inferred, sent=m.seen.role is Role.SENT))
            for m in self.messages
            if m.decision.label
        ]


def describe(place: Location) -> str:
    """Name a message for the user."""
    return f"{Folder(place.folder).name}:{place.uid}"


class FolderScan:
    """One command's pass through one folder. It changes the journal, and the caller commits."""

    def __init__(
        self,
        client: Client,
        layout: Layout,
        journal: Journal,
        command: str,
        folder: OpenFolder,
        cursor: Cursor,
    ) -> None:
        self.folder = folder
        self.cursor = cursor
        self._client = client
        self._layout = layout
        self._journal = journal
        self._command = command
        self._deferred = dict(cursor.deferred)
        self._marked = dict(cursor.marked)

    def due(self) -> list[int]:
        """List the UIDs that an earlier pass put off, and that are worth another look."""
        present = self._client.summaries(self.folder, sorted(self._deferred))
        self._deferred = {uid: self._deferred[uid] for uid in present}
        return [
            uid
            for uid, summary in present.items()
            if self._deferred[uid] != UNTIL_MARKED
            or (summary and _marks_number(summary.marks) != self._marked.get(uid))
        ]

    def batches(
        self, uids: Sequence[int], decide: Callable[[Observation], Decision]
    ) -> Iterator[Batch]:
        """Fetch rising UIDs and decide. The cursor passes a batch when the next is asked for.

        `decide` may use the server, if it remembers the answer: it may see a message twice.
        """
        for some in self._client.in_commands(uids):
            summaries = self._client.summaries(self.folder, some)
            for uid in set(some) - summaries.keys():  # gone, unless the next look finds it
                self._defer(uid, RETRY_SECONDS)
            for group in _by_size(summaries):
                yield self._read(group, decide)
                self._pass(max(group) + 1)
        self._pass(self.folder.next_uid)

    def _read(self, group: Summaries, decide: Callable[[Observation], Decision]) -> Batch:
        wanted = [uid for uid, said in group.items() if said and said.size <= MAX_MESSAGE_BYTES]
        raws = self._client.bodies(self.folder, wanted)
        # The server is asked all first, so that a failure cannot leave a batch half remembered.
        observed = self._observe(group, {u: raw for u, raw in raws.items() if not raw.isspace()})
        gone = self._client.gone({at for _, seen in observed.values() if (at := seen.last_place)})
        messages = {}
        for uid, (key, seen) in observed.items():
            known = seen._replace(has_left=seen.last_place in gone)
            messages[uid] = Message(raws[uid], key, known, decide(known))
        batch = Batch([], [])
        identities = set()
        for uid, summary in group.items():
            recheck_seconds = 0.0
            if message := messages.get(uid):
                if message.key.identity in identities:  # a copy has just been remembered
                    record, copies = self._journal.recall(message.key)
                    seen = message.seen._replace(record=record, copies=copies)
                    seen = seen._replace(has_left=seen.last_place in gone)
                    message = message._replace(seen=seen, decision=decide(seen))
                identities.add(message.key.identity)
                recheck_seconds = self._note(message)
                batch.messages.append(message)
            elif uid not in raws:
                batch.unreadable.append(self._place(uid))
                recheck_seconds = RETRY_SECONDS if summary is None or uid in wanted else 0
            self._defer(uid, recheck_seconds)
        return batch

    def _observe(
        self, group: Summaries, raws: dict[int, bytes]
    ) -> dict[int, tuple[DeliveryKey, Observation]]:
        """Put together what the server, the journal and the messages themselves say."""
        labels = self._client.labels(self.folder, list(raws))
        now, imported_at = time.time(), self._journal.restored_at()
        observed = {}
        for uid, summary in group.items():
            if summary and (raw := raws.get(uid)):
                role = self._layout.role_of(self.folder.wire_name, labels.get(uid, ()))
                record, copies = self._journal.recall(key := key_of(raw))
                seen = Observation(
                    self._place(uid),
                    record,
                    copies=copies,
                    role=rules.role_of_message(role, raw),
                    marks=with_verdict(summary.marks, raw),
                    is_flagged=summary.is_flagged,
                    arrived_at=summary.arrived_at,
                    is_recent=now - summary.arrived_at < NEW_MAIL_SECONDS,
                    predates_import=summary.arrived_at < imported_at,
                    is_mail=not groupware.is_item(raw),
                )
                observed[uid] = (key, seen)
        return observed

    def _note(self, message: Message) -> float:
        """Put a message's decision in the journal, and return its `recheck_seconds`."""
        _, key, seen, decision = message
        if decision.record and decision.record != seen.record:
            self._journal.remember(key, decision.record)
        if decision.recheck_seconds == UNTIL_MARKED:
            self._marked[seen.place.uid] = _marks_number(seen.marks)
        return decision.recheck_seconds

    def _place(self, uid: int) -> Location:
        return Location(self.folder.wire_name, self.folder.validity, uid)

    def _defer(self, uid: int, recheck_seconds: float) -> None:
        """Have later passes look at a message again, for this long.

        An earlier deadline is not extended. The message gets its last look after the deadline.
        """
        now, earlier = time.time(), self._deferred.pop(uid, math.inf)
        until = now + recheck_seconds
        if until != UNTIL_MARKED:
            until = min(until, earlier)
        if until > now:
            self._deferred[uid] = until

    def _pass(self, next_uid: int) -> None:
        """Move the cursor up to this UID."""
        self.cursor = self.cursor._replace(
            next_uid=max(next_uid, self.cursor.next_uid),
            deferred=tuple(sorted(self._deferred.items())),
            marked=tuple(pair for pair in self._marked.items() if pair[0] in self._deferred),
        )
        self._journal.set_cursor(self._command, self.folder.wire_name, self.cursor)


def _marks_number(marks: Marks) -> int:
    """Pack the marks that can change into one number, which the cursor stores."""
    return bool(marks.seen) + 2 * marks.is_new + 4 * (None, True, False).index(marks.junk)


def _by_size(summaries: Summaries) -> Iterator[Summaries]:
    group: Summaries = {}
    total = 0
    for uid, summary in summaries.items():
        size = summary.size if summary else 0
        if group and total + size > BATCH_BYTES:
            yield group
            group, total = {}, 0
        group[uid] = summary
        total += size
    if group:
        yield group
