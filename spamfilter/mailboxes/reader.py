"""Stream the messages of any PATH. A file that fails is yielded as an error and stops nothing."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from io import BufferedReader
from itertools import chain, islice
from typing import NamedTuple, cast

from spamfilter.errors import NotMailError, SpamfilterError, UnreadableError
from spamfilter.mail import header
from spamfilter.mailboxes import mbox, roles
from spamfilter.mailboxes.roles import Role
from spamfilter.mailboxes.tree import MailFile, list_files, unreadable

STDIN = "-"
MAX_MESSAGE_BYTES = 150_000_000
"""The most that large providers accept. Also stops a decompression bomb."""

_CHUNK_BYTES = 1 << 16
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, zstd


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
    path: str, on_progress: Callable[[int], object] = lambda _: None, *, junk_first: bool = False
) -> Iterator[Found]:
    """Yield every message under `path`, and tell `on_progress` of the bytes on disk used up."""
    stdin = MailFile(STDIN, STDIN, Role.KEPT, may_be_mbox=True)
    is_empty = True
    for file in [stdin] if path == STDIN else list_files(path, junk_first=junk_first):
        if isinstance(file, UnreadableError):
            is_empty = False
            yield file
            continue
        for found in _read_file(file, file.path == path, on_progress):
            is_empty = False
            yield found
    if is_empty:
        yield UnreadableError(f"{path} holds no mail; name a message, an mbox or a mail folder")


def require_mail(path: str, on_progress: Callable[[int], object]) -> Iterator[Found]:
    """Like `read`, but raise at once if `path` gives no message at all.

    Junk comes first, so that a message which is also in the inbox is never taken for ham.
    """
    stream = read(path, on_progress, junk_first=True)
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
    return sum(os.path.getsize(file) for file in files if os.path.isfile(file))


def _read_file(
    file: MailFile, is_named: bool, on_progress: Callable[[int], object]
) -> Iterator[Found]:
    is_stdin = file.path == STDIN
    try:
        with nullcontext(sys.stdin.buffer) if is_stdin else open(file.path, "rb") as stream:
            chunks = _decompressed(cast(BufferedReader, stream), file.path, on_progress)
            yield from _messages(chunks, file, is_named)
    except OSError as error:
        yield unreadable(file.path, error)
    except NotMailError as error:
        yield error


def _decompressed(
    stream: BufferedReader, path: str, on_progress: Callable[[int], object]
) -> Iterator[bytes]:
    if not stream.peek(1).startswith(_COMPRESSED):
        for chunk in iter(partial(stream.read, _CHUNK_BYTES), b""):
            on_progress(len(chunk))
            yield chunk
        return
    # Imported here, as it takes as long as classifying a hundred messages.
    from xopen import xopen  # noqa: PLC0415

    position = 0
    try:
        with xopen(stream, "rb", threads=0) as plain:
            for chunk in iter(partial(plain.read, _CHUNK_BYTES), b""):
                if stream.seekable():
                    on_progress(stream.tell() - position)
                    position = stream.tell()
                yield chunk
    # Each format's library has errors of its own, with no common base.
    except Exception as error:
        raise NotMailError(
            f"cannot decompress {path} ({error}); restore the file or leave it out"
        ) from error


def _messages(chunks: Iterator[bytes], file: MailFile, is_named: bool) -> Iterator[Found]:
    first = next(chunks, b"")
    opening = header.without_lead_in(first)
    is_stdin = file.path == STDIN
    if not opening.strip():
        if is_stdin:
            raise NotMailError("standard input is empty; pipe a message in, or name a PATH")
        return  # as Thunderbird and mutt leave an emptied mbox
    if not is_stdin and not header.starts_with_field(header.unwrap(first)):
        raise NotMailError(
            f"{file.path} is not mail (it starts with no header line); "
            "leave it out, or pipe plain text to standard input"
        )
    if file.may_be_mbox and header.envelope_length(opening):
        yield from _mbox_messages(chain([opening], chunks), file, is_named)
    else:
        raw = b"".join((first, *islice(chunks, MAX_MESSAGE_BYTES // _CHUNK_BYTES + 1)))
        yield _mail(Mail(raw, file.path, file.folder, file.role))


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
        yield _mail(Mail(raw, source, folder, own_role))


def _mail(mail: Mail) -> Mail:
    if len(mail.raw) > MAX_MESSAGE_BYTES:
        raise NotMailError(
            f"{mail.source} is larger than {MAX_MESSAGE_BYTES // 1_000_000} MB, "
            "so the rest of its file was not read; remove that message"
        )
    return mail
