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
from spamfilter.mailboxes import emlx, formats, mbox, places, stored_marks
from spamfilter.mailboxes.compression import CHUNK_BYTES, read_chunks
from spamfilter.mailboxes.marks import Marks
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.renames import RenamedFiles
from spamfilter.mailboxes.tree import Ignored, Listed, MailFile, list_files, unreadable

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
    role: Role = Role.OTHER
    """The role of its place, from the names of its folders or from Gmail's labels."""
    marks: Marks = stored_marks.NO_MARKS


Found = Mail | SpamfilterError


def read(
    path: str,
    on_progress: Callable[[int], object] = lambda _: None,
    on_ignored: Callable[[Ignored], object] = lambda _: None,
    *,
    role: Role = Role.OTHER,
    junk_first: bool = False,
    shuffled: bool = False,
) -> Iterator[Found]:
    """Yield every message under `path`, and tell `on_progress` of the bytes on disk used up.

    `role` is that of the path itself.
    """
    stdin = MailFile(STDIN, STDIN, role)
    renames = RenamedFiles()
    is_empty = True
    files = [stdin] if path == STDIN else list_files(path, role, junk_first=junk_first)
    for file in _shuffled(files) if shuffled else files:
        if isinstance(file, MailFile):
            outcomes = _read_file(file, file.path == path, renames, on_progress)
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
    role: Role = Role.OTHER,
    *,
    shuffled: bool = False,
) -> Iterator[Found]:
    """Like `read`, but raise at once if `path` gives no message at all.

    Junk comes first, so that a message which is also in the inbox is never taken for ham.
    """
    stream = read(path, on_progress, on_ignored, role=role, junk_first=True, shuffled=shuffled)
    # A trial reading keeps thousands of named files from being open together, but pipes allow none.
    has_trial = can_reread(path)
    errors = []
    for found in read(path) if has_trial else stream:
        if not isinstance(found, Mail):
            errors.append(found)
        elif path == STDIN and formats.is_binary(found.raw):
            raise NotMailError("standard input is neither mail nor text; decrypt or convert it")
        else:
            return stream if has_trial else chain([found], stream)
    raise errors[0]


def can_reread(path: str) -> bool:
    """Tell a file or a folder from a pipe."""
    return path != STDIN and (os.path.isfile(path) or os.path.isdir(path))


def size_on_disk(path: str) -> int:
    """Add up what `read` will report as progress."""
    files = (file.path for file in list_files(path) if isinstance(file, MailFile))
    size = 0
    for file in files:
        with suppress(OSError):
            size += os.path.getsize(file)
    return size


def _shuffled(files: Iterable[Listed]) -> list[Listed]:
    """Put files in an order that is unrelated to their folders and ages, and the same each time."""
    from random import Random  # noqa: PLC0415 - only a review needs it

    Random(0).shuffle(listed := list(files))
    return listed


def _read_file(
    file: MailFile, is_named: bool, renames: RenamedFiles, on_progress: Callable[[int], object]
) -> Iterator[Found | Ignored]:
    is_stdin = file.path == STDIN
    try:
        # Naming a buffer size spares each file the test for a terminal.
        with (
            nullcontext(sys.stdin.buffer)
            if is_stdin
            else open(file.path, "rb", CHUNK_BYTES) as stream
        ):
            chunks = read_chunks(stream.read, file.path, on_progress)
            first = next(chunks, b"")
            formats.refuse_known(first, "standard input" if is_stdin else file.path)
            yield from _messages(_as_plain_lines(first, chunks), file, is_named)
    except OSError as error:
        if not isinstance(error, FileNotFoundError) or os.path.islink(file.path):
            yield unreadable(file.path, error)
        elif file.in_maildir and (path := renames.follow(file.path)):
            yield from _read_file(file.moved_to(path), is_named, renames, on_progress)
        else:
            yield unreadable(file.path, error) if is_named else Ignored.VANISHED
    except NotMailError as error:
        yield error


def _as_plain_lines(first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    """Undo the UTF-16 of Windows editors and the bare CR of old Macs, which hide separators."""
    chunks = chain([first], rest)
    if first.startswith(header.UTF_16_MARKS):
        return map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
    if b"\n" not in first and b"\r" in first[:-1]:
        return (chunk.replace(b"\r", b"\n") for chunk in chunks)
    return chunks


def _messages(chunks: Iterator[bytes], file: MailFile, is_named: bool) -> Iterator[Found]:
    first = next(chunks, b"")
    opening = header.without_lead_in(first)
    is_stdin = file.path == STDIN
    if not opening.strip():
        if is_stdin:
            raise NotMailError("standard input is empty; pipe a message in, or name a PATH")
        return  # as Thunderbird and mutt leave an emptied mbox
    if emlx.is_emlx(first):
        raw, marks = emlx.unpack(_joined(chain([first], chunks)))
        yield Mail(raw, file.path, file.folder, file.role, marks)
    elif not is_stdin and not header.starts_with_field(header.unwrap(first)):
        raise NotMailError(
            f"{file.path} is not mail (it starts with no header line); "
            "leave it out, or pipe plain text to standard input"
        )
    elif header.envelope_length(opening) and file.may_be_mbox():
        has_bom = first.startswith(codecs.BOM_UTF8)
        raws = mbox.split(chain([opening], chunks), MAX_MESSAGE_BYTES, has_bom=has_bom)
        yield from _mbox_messages(raws, file, is_named)
    else:
        raw, marks = _joined(chain([first], chunks)), file.marks
        if file.in_maildir and file.path.endswith(".eml"):  # Thunderbird's has no flags in names
            marks = stored_marks.in_thunderbird(raw) or stored_marks.NO_MARKS
        yield Mail(raw, file.path, file.folder, file.role, marks)


def _joined(chunks: Iterable[bytes]) -> bytes:
    """Keep a file's start, but read to its end, where a bomb or damage may show."""
    kept = io.BytesIO()
    for chunk in chunks:
        if kept.tell() < MAX_MESSAGE_BYTES:
            kept.write(chunk)
    return kept.getvalue()


def _mbox_messages(raws: Iterator[bytes], file: MailFile, is_named: bool) -> Iterator[Found]:
    opening = list(islice(raws, 2))
    role = file.role if is_named else places.of_folder(os.path.basename(file.path), file.role)
    # Delivery agents put an envelope on single messages too.
    is_alone = len(opening) == 1
    if is_alone:
        role = places.strongest((role, file.role))
    folder = file.folder if is_alone and role is file.role and not is_named else file.path
    is_takeout = stored_marks.is_takeout(opening[0])
    if is_takeout and role is Role.DOUBTFUL:  # "All mail Including Spam and Trash"
        role = Role.OTHER
    unmarked = Marks(seen=False) if folder == file.path else file.marks
    for number, raw in enumerate(chain(opening, raws), start=1):
        source = file.path if is_alone else f"{file.path}:{number}"
        labelled, marks = stored_marks.in_mbox(raw, from_takeout=is_takeout)
        if marks is None or file.marks != stored_marks.NO_MARKS:  # MH keeps none in the header
            marks = unmarked
        yield Mail(raw, source, folder, places.strongest((role, labelled)), marks)
