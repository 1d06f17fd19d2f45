"""An IMAP client with the commands that we use. Only `move` and `remove` change a folder."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby
from typing import NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import ProtocolError

from spamfilter.errors import cause_of
from spamfilter.imap import groupware, refusals
from spamfilter.imap.decisions import Location
from spamfilter.imap.errors import BusyError, RefusedError, UnreachableError
from spamfilter.imap.fetching import Items, fetch_all
from spamfilter.imap.folders import GMAIL_INBOX, INBOX, Folder
from spamfilter.mailboxes import marks

FAILURES = (OSError, IMAPClient.Error)
UIDS_PER_COMMAND = 500
"""Keeps a command within the 8,192 bytes that RFC 7162 section 4 advises."""
MESSAGES_PER_SEARCH = 50_000
"""Keeps the answer within the megabyte that imaplib allows a line."""
SETTLE_SECONDS = 0.3
"""A pause after IDLE: a client can finish its move, and a talkative server cannot make us spin."""

_HUNG_UP_OVER_MESSAGE = "FETCH failed"  # Dovecot's BYE, under its default imap_fetch_failure
_MESSAGE_LIMIT = re.compile(rb"MESSAGELIMIT=([1-9]\d*)")  # RFC 9738
_BYTES_REPR = re.compile(r"""\bb(['"])(.*)\1""")


class OpenFolder(NamedTuple):
    """A folder as it was when we opened it."""

    wire_name: str
    validity: int
    next_uid: int
    messages: int


class Summary(NamedTuple):
    """What the server says of a message without sending it."""

    size: int
    marks: marks.Marks
    is_flagged: bool
    arrived_at: float


Summaries = dict[int, Summary | None]
"""Summaries by rising UID. None stands for a message that the server will not describe."""


def unquoted_cause(error: BaseException) -> str:
    """Describe an error of the network or of IMAPClient, without the `b'...'` around a reply."""
    return _BYTES_REPR.sub(r"\2", cause_of(error))


class Client:
    """A logged-in connection to an IMAP server."""

    def __init__(self, open_connection: Callable[[], IMAPClient], name: str) -> None:
        self._open_connection = open_connection
        self._name = name
        self._selected: tuple[str, int, bool] | None = None
        self._message_limit = MESSAGES_PER_SEARCH
        """The most messages that one command may touch."""
        self._connect()

    def close(self) -> None:
        """Hang up. LOGOUT could block on a dead line, and CLOSE would expunge."""
        with suppress(OSError):
            self._imap_client.shutdown()

    def in_commands(self, uids: Sequence[int]) -> Iterator[Sequence[int]]:
        """Split a list of UIDs into pieces that each fit one command."""
        size = min(UIDS_PER_COMMAND, self._message_limit)
        return (uids[at : at + size] for at in range(0, len(uids), size))

    def folders(self) -> list[Folder]:
        """List the account's folders."""
        with self._trying("list the folders"):
            listed = self._imap_client.list_folders()
            spaces = (
                self._imap_client.namespace()
                if self._imap_client.has_capability("NAMESPACE")
                else ()
            )
        foreign = tuple(_text(name) for kind in spaces[1:] for name, _ in kind or () if name)
        folders = [
            Folder(
                INBOX if _text(name).upper() == INBOX else _text(name),
                _text(delimiter or ""),
                frozenset(_text(flag).lower() for flag in flags),
                is_personal=not (_text(name) + _text(delimiter or "")).startswith(foreign),
            )
            for flags, delimiter, name in listed
        ]
        not_mail = groupware.folders_among(
            {f.path[0] for f in folders}, _text(self._imap_client.welcome)
        )
        return [
            folder._replace(
                is_groupware=folder.path[0] in not_mail,
                is_all_mail=self._is_gmail and r"\all" in folder.flags,
            )
            for folder in folders
        ]

    def open(self, wire_name: str, *, writable: bool = False) -> OpenFolder:
        """Select a folder, even if it is selected already, and return its present state."""
        self._selected = None
        with self._trying(f"open {Folder(wire_name).name}"):
            said = self._imap_client.select_folder(wire_name, readonly=not writable)
            if b"UIDVALIDITY" not in said:
                raise IMAPClient.Error("it gives no UIDVALIDITY")
            messages = said.get(b"EXISTS", 0)
            next_uid = said.get(b"UIDNEXT") or self._next_uid(wire_name, messages)
        self._selected = (wire_name, said[b"UIDVALIDITY"], writable)
        return OpenFolder(wire_name, said[b"UIDVALIDITY"], next_uid, messages)

    def uids(self, folder: OpenFolder, first: int, end: int, *criteria: object) -> list[int]:
        """List the UIDs in `range(first, end)` of messages that are not marked deleted."""
        if first >= end:
            return []
        self._select(folder.wire_name, folder.validity)
        limit = self._message_limit
        windows: list[list[str]] = [[]]
        if min(folder.messages, end - first) > limit:
            # From the top down, so that an expunge meanwhile shifts nothing out of sight.
            tops = range(folder.messages, 0, -limit)
            windows = [[f"{max(top - limit, 0) + 1}:{top}"] for top in tops]
        found: set[int] = set()
        for window in windows:
            with self._trying("search"):
                query = [*window, "UID", f"{first}:{end - 1}", "UNDELETED", *criteria]
                found.update(self._imap_client.search(query))
            if self._has_lowered_limit():
                return self.uids(folder, first, end, *criteria)
        return sorted(found)

    def summaries(self, folder: OpenFolder, uids: Sequence[int]) -> Summaries:
        """Describe those of the messages that exist and are not marked deleted."""
        fetched = self._fetch(folder, uids, "FLAGS", "RFC822.SIZE", "INTERNALDATE")
        summaries: Summaries = {}
        for uid, said in sorted(fetched.items()):
            flags = {_text(flag).lower() for flag in said.get(b"FLAGS") or ()}
            if not said.keys() >= {b"FLAGS", b"INTERNALDATE"}:
                summaries[uid] = None
            elif not (marked := marks.of_flags(flags)).is_discarded:
                size = said.get(b"RFC822.SIZE") or 0
                summaries[uid] = Summary(size, marked, r"\flagged" in flags, _arrival(said))
        return summaries

    def bodies(self, folder: OpenFolder, uids: Sequence[int]) -> dict[int, bytes]:
        """Fetch the messages that the server will give, without marking them as read."""
        fetched = self._fetch(folder, uids, "BODY.PEEK[]")
        return {u: raw for u, said in fetched.items() if (raw := said.get(b"BODY[]")) is not None}

    def latest(self, wire_name: str, count: int, section: str) -> list[tuple[float, bytes]]:
        """Fetch a section, such as `[HEADER]`, of the latest messages, with their arrival times.

        The section is empty for a message that the server refuses.
        """
        folder = self.open(wire_name)
        first = max(folder.messages - min(count, self._message_limit), 0) + 1
        with self._trying("search"):
            uids = self._imap_client.search([f"{first}:*", "UNDELETED"]) if folder.messages else []
        item = re.sub(r"\.\d+>", ">", f"BODY{section}").encode()  # the answer names no length
        return [
            (_arrival(said), said.get(item) or b"")
            for said in self._fetch(folder, uids, "INTERNALDATE", f"BODY.PEEK{section}").values()
        ]

    def labels(self, folder: OpenFolder, uids: Sequence[int]) -> dict[int, frozenset[str]]:
        """Name the other folders in which Gmail shows each message. In doubt, that is the inbox."""
        if not self._is_gmail:
            return {}
        fetched = self._fetch(folder, uids, "X-GM-LABELS")
        return {
            uid: frozenset(
                map(_text, fetched.get(uid, {}).get(b"X-GM-LABELS", [GMAIL_INBOX]) or ())
            )
            for uid in uids
        }

    def gone(self, places: Collection[Location]) -> set[Location]:
        """Return those of the copies that are certainly gone, or marked deleted."""
        gone = set()
        for wire_name, group in groupby(sorted(places), key=lambda place: place.folder):
            asked = set(group)
            with suppress(RefusedError):
                folder = self.open(wire_name)
                uids = sorted(place.uid for place in asked)
                gone |= asked - {
                    Location(wire_name, folder.validity, uid)
                    for uid in self.summaries(folder, uids)
                }
        return gone

    def move(self, folder: OpenFolder, uids: Sequence[int], target: Folder) -> None:
        """Move messages. A server without MOVE only copies them, and `remove` does the rest."""
        self._select(folder.wire_name, folder.validity, writable=True)
        with self._trying(f"move mail to {target.name}"):
            send = (
                self._imap_client.move
                if self._imap_client.has_capability("MOVE")
                else self._imap_client.copy
            )
            send(uids, target.wire_name)

    def remove(self, folder: OpenFolder, uids: Sequence[int]) -> None:
        """Remove the originals that a move by COPY left behind.

        Without UIDPLUS they are only marked deleted, as EXPUNGE would remove other marked mail too.
        """
        for some in self.in_commands(list(self._fetch(folder, uids, "FLAGS"))):
            self._select(folder.wire_name, folder.validity, writable=True)
            with self._trying("complete a move"):
                self._imap_client.add_flags(some, [rb"\Deleted"], silent=True)
                if self._imap_client.has_capability("UIDPLUS"):
                    self._imap_client.uid_expunge(some)

    def wait(self, seconds: float) -> None:
        """Wait this long, or with IDLE until the folder that was opened last changes."""
        try:
            if self._imap_client.has_capability("IDLE"):
                self._imap_client.idle()
                self._imap_client.idle_check(seconds)
                self._imap_client.idle_done()
                seconds = SETTLE_SECONDS
        except FAILURES as error:
            raise self._lost(unquoted_cause(error)) from error
        time.sleep(seconds)

    def _connect(self) -> None:
        self._imap_client = self._open_connection()
        self._imap_client.folder_encode = self._imap_client.normalise_times = False
        self._selected = None
        with self._trying("list its capabilities"):
            self._is_gmail = self._imap_client.has_capability("X-GM-EXT-1")
            limit = _MESSAGE_LIMIT.search(b" ".join(self._imap_client.capabilities()))
        if limit:
            self._message_limit = min(self._message_limit, int(limit[1]))

    def _next_uid(self, wire_name: str, messages: int) -> int:
        """Ask for the UIDNEXT that SELECT left out, or else return one above the last UID."""
        try:
            if next_uid := self._imap_client.folder_status(wire_name, ["UIDNEXT"]).get(b"UIDNEXT"):
                return int(next_uid)
        except IMAPClient.AbortError:
            raise
        except IMAPClient.Error:
            pass
        return int(max(self._imap_client.search([messages]) if messages else [], default=0)) + 1

    def _has_lowered_limit(self) -> bool:
        """Tell whether the server has cut an answer short at a limit that it had not announced."""
        # IMAPClient drops response codes, and imaplib keeps them.
        _, codes = self._imap_client._imap.response("MESSAGELIMIT")
        limits = (int(n[0]) for code in codes if (n := re.match(rb"[1-9]\d*", code or b"")))
        known, self._message_limit = self._message_limit, min([self._message_limit, *limits])
        return self._message_limit < known

    def _fetch(self, folder: OpenFolder, uids: Sequence[int], *items: str) -> dict[int, Items]:
        """Return each existing message's items, or no items if the server will not give them."""
        fetched: dict[int, Items] = {}
        for some in self.in_commands(uids):
            self._select(folder.wire_name, folder.validity)  # a refusal here is the folder's
            fetched |= fetch_all(some, partial(self._fetch_once, folder, items))
        return fetched

    def _fetch_once(
        self, folder: OpenFolder, items: Sequence[str], uids: Sequence[int]
    ) -> dict[int, Items]:
        self._select(folder.wire_name, folder.validity)
        try:
            with self._trying("fetch mail"):
                return dict(self._imap_client.fetch(uids, items))
        except UnreachableError as error:
            if _HUNG_UP_OVER_MESSAGE not in str(error):
                raise
            self.close()
            self._connect()
            raise RefusedError(str(error)) from error

    def _select(self, wire_name: str, validity: int, *, writable: bool = False) -> None:
        if self._selected in ((wire_name, validity, True), (wire_name, validity, writable)):
            return
        if self.open(wire_name, writable=writable).validity != validity:
            raise self._lost(f"{Folder(wire_name).name} was renumbered")

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except (*FAILURES, UnicodeError) as error:
            said = unquoted_cause(error)
            if isinstance(error, IMAPClient.Error) and refusals.means_later(said):
                raise BusyError(self._name, said) from error
            is_broken = isinstance(error, OSError | IMAPClient.AbortError | ProtocolError)
            if is_broken and not isinstance(error, IMAPClient.ReadOnlyError):
                raise self._lost(said) from error
            raise RefusedError(
                f"{self._name} refuses to {action} ({said}); "
                "check the account's quota and rights, and try again"
            ) from error

    def _lost(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"lost the connection to {self._name} ({cause}); the next run carries on from here"
        )


def _arrival(said: Items) -> float:
    date = said.get(b"INTERNALDATE")
    return float(date.timestamp()) if date else 0


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
