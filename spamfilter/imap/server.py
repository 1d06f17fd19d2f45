"""The IMAP commands that we use. Only `move` and `remove` open a folder for writing."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import ProtocolError

from spamfilter.errors import cause_of
from spamfilter.imap.decisions import Place
from spamfilter.imap.errors import RefusedError, UnreachableError
from spamfilter.imap.folders import INBOX, Folder

FAILURES = (OSError, IMAPClient.Error)
UIDS_PER_COMMAND = 500
"""Keeps a command within the 8,192 bytes that RFC 7162 section 4 advises."""
MESSAGES_PER_SEARCH = 50_000
"""Keeps the answer within the megabyte that imaplib allows a line."""
SETTLE_SECONDS = 0.3
"""A pause after IDLE: a client can finish its move, and a talkative server cannot make us spin."""

_HUNG_UP_OVER_MESSAGE = "FETCH failed"  # Dovecot's BYE, under its default imap_fetch_failure
_BYTES_REPR = re.compile(r"""\bb(['"])(.*)\1""")


class Opened(NamedTuple):
    """A folder as it was when we opened it."""

    wire_name: str
    validity: int
    next_uid: int
    messages: int


class Summary(NamedTuple):
    """What the server says of a message without sending it."""

    uid: int
    size: int
    is_read: bool
    arrived_at: float


def unquoted_cause(error: BaseException) -> str:
    """Word a failure of the network or of IMAPClient, which quotes servers as `b'...'`."""
    return _BYTES_REPR.sub(r"\2", cause_of(error))


def in_commands(uids: Sequence[int]) -> Iterator[Sequence[int]]:
    """Cut a list of UIDs into as many as one command can name."""
    return (uids[at : at + UIDS_PER_COMMAND] for at in range(0, len(uids), UIDS_PER_COMMAND))


class Server:
    """A connection that is logged in."""

    def __init__(self, dial: Callable[[], IMAPClient], name: str) -> None:
        self._dial = dial
        self._name = name
        self._selected: tuple[str, int, bool] | None = None
        self._connect()

    def close(self) -> None:
        """Hang up. LOGOUT could block on a dead line, and CLOSE would expunge."""
        with suppress(OSError):
            self._client.shutdown()

    def folders(self) -> list[Folder]:
        """List the account's folders."""
        with self._trying("list the folders"):
            listed = self._client.list_folders()
            spaces = self._client.namespace() if self._client.has_capability("NAMESPACE") else ()
            # Gmail's All Mail is its archive, and leaves out Spam and Trash.
            ignored = {r"\all"} if self._client.has_capability("X-GM-EXT-1") else set()
        foreign = tuple(_text(name) for kind in spaces[1:] for name, _ in kind or () if name)
        return [
            Folder(
                INBOX if _text(name).upper() == INBOX else _text(name),
                _text(delimiter or ""),
                frozenset(_text(flag).lower() for flag in flags) - ignored,
                is_personal=not (_text(name) + _text(delimiter or "")).startswith(foreign),
            )
            for flags, delimiter, name in listed
        ]

    def open(self, wire_name: str, *, writable: bool = False) -> Opened:
        """Open a folder afresh."""
        self._selected = None
        with self._trying(f"open {Folder(wire_name).name}"):
            said = self._client.select_folder(wire_name, readonly=not writable)
            if b"UIDNEXT" not in said:
                said |= self._client.folder_status(wire_name, ["UIDNEXT"])
        self._selected = (wire_name, said[b"UIDVALIDITY"], writable)
        return Opened(wire_name, said[b"UIDVALIDITY"], said[b"UIDNEXT"], said[b"EXISTS"])

    def uids(self, folder: Opened, first: int, end: int, *criteria: object) -> list[int]:
        """List the UIDs in `range(first, end)` of messages that are not marked deleted."""
        if first >= end:
            return []
        self._select(folder.wire_name, folder.validity)
        found: set[int] = set()
        # From the top down, so that an expunge meanwhile shifts nothing out of sight.
        for top in range(folder.messages, 0, -MESSAGES_PER_SEARCH):
            is_large = folder.messages > MESSAGES_PER_SEARCH
            window = [f"{max(top - MESSAGES_PER_SEARCH, 0) + 1}:{top}"] if is_large else []
            with self._trying("search"):
                found.update(
                    self._client.search(
                        [*window, "UID", f"{first}:{end - 1}", "UNDELETED", *criteria]
                    )
                )
        return sorted(found)

    def summaries(self, folder: Opened, uids: Sequence[int]) -> list[Summary]:
        """Describe those of the messages that exist and are not marked deleted."""
        fetched = self._fetch(folder, uids, "FLAGS", "RFC822.SIZE", "INTERNALDATE")
        summaries = []
        for uid, said in sorted(fetched.items()):
            flags = {flag.lower() for flag in said.get(b"FLAGS", ()) if isinstance(flag, bytes)}
            date = said.get(b"INTERNALDATE")
            if not flags & {rb"\deleted", rb"\draft"}:
                is_read = bool(flags & {rb"\seen", rb"\flagged", rb"\answered"})
                arrived_at = date.timestamp() if date else 0
                summaries.append(Summary(uid, said.get(b"RFC822.SIZE") or 0, is_read, arrived_at))
        return summaries

    def bodies(self, folder: Opened, uids: Sequence[int]) -> dict[int, bytes]:
        """Fetch the messages that the server will give, without marking them as read."""
        fetched = self._fetch(folder, uids, "BODY.PEEK[]")
        return {u: raw for u, said in fetched.items() if (raw := said.get(b"BODY[]")) is not None}

    def gone(self, places: Collection[Place]) -> set[Place]:
        """Return those of the copies that are certainly gone, or marked deleted."""
        gone = set()
        for wire_name, group in groupby(sorted(places), key=lambda place: place.folder):
            asked = set(group)
            with suppress(RefusedError):
                folder = self.open(wire_name)
                uids = sorted(place.uid for place in asked)
                gone |= asked - {
                    Place(wire_name, folder.validity, summary.uid)
                    for summary in self.summaries(folder, uids)
                }
        return gone

    def move(self, folder: Opened, uids: Sequence[int], target: Folder) -> None:
        """Move messages. A server without MOVE only copies them, and `remove` does the rest."""
        self._select(folder.wire_name, folder.validity, writable=True)
        with self._trying(f"move mail to {target.name}"):
            send = self._client.move if self._client.has_capability("MOVE") else self._client.copy
            send(uids, target.wire_name)

    def remove(self, folder: Opened, uids: Sequence[int]) -> None:
        """Remove originals that a move left. Without UIDPLUS only mark them: EXPUNGE takes all."""
        for some in in_commands(list(self._fetch(folder, uids, "FLAGS"))):
            self._select(folder.wire_name, folder.validity, writable=True)
            with self._trying("complete a move"):
                self._client.add_flags(some, [rb"\Deleted"], silent=True)
                if self._client.has_capability("UIDPLUS"):
                    self._client.uid_expunge(some)

    def wait(self, seconds: float) -> None:
        """Wait this long, or with IDLE until the folder that was opened last changes."""
        try:
            if self._client.has_capability("IDLE"):
                self._client.idle()
                self._client.idle_check(seconds)
                self._client.idle_done()
                seconds = SETTLE_SECONDS
        except FAILURES as error:
            raise self._lost(unquoted_cause(error)) from error
        time.sleep(seconds)

    def _connect(self) -> None:
        self._client = self._dial()
        self._client.folder_encode = self._client.normalise_times = False
        self._selected = None

    def _fetch(self, folder: Opened, uids: Sequence[int], *items: str) -> dict[int, Any]:
        """Return each existing message's items, or no items if the server cannot read it."""
        fetched: dict[int, Any] = {}
        for some in in_commands(uids):
            self._select(folder.wire_name, folder.validity)
            try:
                with self._trying("fetch mail"):
                    fetched |= self._client.fetch(some, items)
                continue
            except UnreachableError as error:
                if _HUNG_UP_OVER_MESSAGE not in str(error):
                    raise
                self.close()
                self._connect()
            except RefusedError:
                pass
            # One damaged message fails the whole command, and must not hold up the rest for ever.
            if middle := len(some) // 2:
                for half in (some[:middle], some[middle:]):
                    fetched |= self._fetch(folder, half, *items)
            else:
                fetched[some[0]] = {}
        return fetched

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
            is_broken = isinstance(error, OSError | IMAPClient.AbortError | ProtocolError)
            if is_broken and not isinstance(error, IMAPClient.ReadOnlyError):
                raise self._lost(unquoted_cause(error)) from error
            raise RefusedError(
                f"{self._name} refuses to {action} ({unquoted_cause(error)}); "
                "check the account's quota and rights, and try again"
            ) from error

    def _lost(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"lost the connection to {self._name} ({cause}); the next run carries on from here"
        )


def _text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
