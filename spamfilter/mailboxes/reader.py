"""Stream the messages of any PATH. A file that fails is yielded as an error and stops nothing."""

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain, islice
from typing import NamedTuple

from spamfilter.errors import NotMailError, SpamfilterError, UnreadableError
from spamfilter.mail import header
from spamfilter.mailboxes import emlx, mbox, roles
from spamfilter.mailboxes.compression import CHUNK_BYTES, read_chunks
from spamfilter.mailboxes.moves import Moves
from spamfilter.mailboxes.roles import Role
from spamfilter.mailboxes.tree import Ignored, MailFile, list_files, unreadable

STDIN = "-"
MAX_MESSAGE_BYTES = 150_000_000
"""The most that large providers accept. A longer message is cut, well after all that is scored."""


class Mail(NamedTuple):
    """One message, and where it was found."""

    raw: bytes
    source: str
    """The file, and `:N` for the Nth message of an mbox."""
    folder: str
    """The folder or mbox that holds it."""
    role: Role
    """From its marks, and the names below the path that was given."""


Found = Mail | SpamfilterError


def read(
    path: str,
    on_progress: Callable[[int], object] = lambda _: None,
    on_ignored: Callable[[Ignored], object] = lambda _: None,
    *,
    junk_first: bool = False,
) -> Iterator[Found]:
    """Yield every message under `path`, and tell `on_progress` of the bytes on disk used up."""
    stdin = MailFile(STDIN, STDIN, Role.KEPT, in_maildir=False)
    moves = Moves()
    is_empty = True
    for file in [stdin] if path == STDIN else list_files(path, junk_first=junk_first):
        if isinstance(file, MailFile):
            outcomes = _read_file(file, file.path == path, moves, on_progress)
        else:
            outcomes = iter([file])
        for found in outcomes:
            if isinstance(found, Ignored):
                on_ignored(found)
            else:
                is_empty = False
                yield found
    if is_empty:
        yield UnreadableError(f"{path} holds no mail; name a message, an mbox or a mail folder")


def require_mail(
    path: str,
    on_progress: Callable[[int], object],
    on_ignored: Callable[[Ignored], object] = lambda _: None,
) -> Iterator[Found]:
    """Like `read`, but raise at once if `path` gives no message at all.

    Junk comes first, so that a message which is also in the inbox is never taken for ham.
    """
    stream = read(path, on_progress, on_ignored, junk_first=True)
    # A trial reading keeps thousands of named files from being open together, but pipes allow none.
    can_reread = path != STDIN and (os.path.isfile(path) or os.path.isdir(path))
    errors = []
    for found in read(path) if can_reread else stream:
        if isinstance(found, Mail):
            return stream if can_reread else chain([found], stream)
        errors.append(found)
    raise errors[0]


def size_on_disk(path: str) -> int:
    """Add up what `read` will report as progress."""
    files = (file.path for file in list_files(path) if isinstance(file, MailFile))
    size = 0
    for file in files:
        with suppress(OSError):
            size += os.path.getsize(file)
    return size


def _read_file(
    file: MailFile, is_named: bool, moves: Moves, on_progress: Callable[[int], object]
) -> Iterator[Found | Ignored]:
    is_stdin = file.path == STDIN
    try:
        # Naming a buffer size spares each file the test for a terminal.
        with (
            nullcontext(sys.stdin.buffer)
            if is_stdin
            else open(file.path, "rb", CHUNK_BYTES) as stream
        ):
            chunks = _as_plain_lines(read_chunks(stream.read, file.path, on_progress))
            yield from _messages(chunks, file, is_named)
    except OSError as error:
        if not isinstance(error, FileNotFoundError) or os.path.islink(file.path):
            yield unreadable(file.path, error)
        elif file.in_maildir and (path := moves.follow(file.path)):
            yield from _read_file(file._replace(path=path), is_named, moves, on_progress)
        else:
            yield unreadable(file.path, error) if is_named else Ignored.VANISHED
    except NotMailError as error:
        yield error


def _as_plain_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Undo the UTF-16 of Windows editors and the bare CR of old Macs, which hide separators."""
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if first.startswith(header.UTF_16_MARKS):
        return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
    if b"\n" not in first and b"\r" in first[:-1]:
        return (chunk.replace(b"\r", b"\n") for chunk in chunks)
    return chunks


def _messages(chunks: Iterator[bytes], file: MailFile, is_named: bool) -> Iterator[Found]:
    first = next(chunks, b"")
    opening = header.without_lead_in(first)
    is_stdin = file.path == STDIN
    role = file.role
    if file.in_maildir:
        role = roles.strongest((role, roles.of_maildir_file(file.path)))
    if not opening.strip():
        if is_stdin:
            raise NotMailError("standard input is empty; pipe a message in, or name a PATH")
        return  # as Thunderbird and mutt leave an emptied mbox
    if emlx.is_emlx(first):
        raw, marked = emlx.unpack(_joined(chain([first], chunks)))
        yield Mail(raw, file.path, file.folder, roles.strongest((role, marked)))
    elif not is_stdin and not header.starts_with_field(header.unwrap(first)):
        raise NotMailError(
            f"{file.path} is not mail (it starts with no header line); "
            "leave it out, or pipe plain text to standard input"
        )
    elif header.envelope_length(opening) and file.may_be_mbox():
        yield from _mbox_messages(chain([opening], chunks), file, is_named)
    else:
        yield Mail(_joined(chain([first], chunks)), file.path, file.folder, role)


def _joined(chunks: Iterable[bytes]) -> bytes:
    """Keep a file's start, but read to its end, where a bomb or damage may show."""
    kept = io.BytesIO()
    for chunk in chunks:
        if kept.tell() < MAX_MESSAGE_BYTES:
            kept.write(chunk)
    return kept.getvalue()


def _mbox_messages(chunks: Iterator[bytes], file: MailFile, is_named: bool) -> Iterator[Found]:
    raws = mbox.split(chunks, MAX_MESSAGE_BYTES)
    opening = list(islice(raws, 2))
    role = file.role
    if not is_named:
        role = roles.strongest((role, roles.of_folder(os.path.basename(file.path))))
    # Delivery agents put an envelope on single messages too.
    is_alone = len(opening) == 1
    folder = file.folder if is_alone and role is file.role and not is_named else file.path
    for number, raw in enumerate(chain(opening, raws), start=1):
        source = file.path if is_alone else f"{file.path}:{number}"
        own_role = roles.strongest((role, roles.of_mbox_message(raw)))
        yield Mail(raw, source, folder, own_role)
