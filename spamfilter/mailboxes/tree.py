"""List the files under a path that may hold mail, in a stable order."""

import errno
import os
import re
from collections.abc import Container, Generator, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import PurePath
from typing import NamedTuple

from spamfilter.errors import UnreadableError
from spamfilter.mailboxes import places, stored_marks
from spamfilter.mailboxes.marks import Marks
from spamfilter.mailboxes.places import Role

# What Dovecot, Courier, MH, Thunderbird, Apple Mail and file managers keep beside the mail.
_HOUSEKEEPING = re.compile(
    r"\..*|dovecot[.-].*|courier(?:imap|pop3).*|subscriptions|maildirfolder|maildirsize"
    r"|table_of_contents|Thumbs\.db|desktop\.ini|filterlog\.html"
    r"|.*\.(?:msf|dat|plist|lock|sieve|svbin|emlxpart|cmeta|ibex\.index.*|ev-summary.*)"
)
_REMOVED_BY_MH = re.compile(r"[,#]\d+")
_HOUSEKEEPING_FOLDERS = re.compile(
    r"\.git|\.notmuch|\.imap|\.mu|sieve|courierimap.*|fts-flatcurve|xapian-indexes|.*\.mozmsgs"
    r"|MailData|__MACOSX"
)
# A Maildir's tmp holds deliveries that are still being written. Apple Mail unpacks attachments.
_HOUSEKEEPING_BESIDE = {"tmp": "cur", "Attachments": "Messages"}
_ONE_MESSAGE = re.compile(r"(?!\._).*\.emlx?(?:\.(?:gz|bz2|xz|zst))?", re.IGNORECASE | re.DOTALL)


class MailFile(NamedTuple):
    """A file to read, and what its place says about it."""

    path: str
    folder: str
    role: Role
    """The role of its folder."""
    in_maildir: bool = False
    marks: Marks = stored_marks.NO_MARKS
    """The marks in the file's name, or in a list beside it."""

    def may_be_mbox(self) -> bool:
        """Tell whether the file can hold more than one message."""
        return not (self.in_maildir or _ONE_MESSAGE.fullmatch(os.path.basename(self.path)))

    def moved_to(self, path: str) -> "MailFile":
        """Describe a Maildir's file after a client has renamed it."""
        marks = stored_marks.in_maildir(self.folder)(os.path.basename(path))
        return self._replace(path=path, marks=marks._replace(is_new=self.marks.is_new))


class Ignored(StrEnum):
    """Why a file was passed over, which is no failure."""

    HOUSEKEEPING = "housekeeping"
    VANISHED = "vanished"


Listed = MailFile | UnreadableError | Ignored


def unreadable(path: str, error: OSError) -> UnreadableError:
    """Describe a path that cannot be opened."""
    remedy = "check the path and its permissions"
    if error.errno == errno.ENAMETOOLONG:
        remedy = "move the folder higher up"
    return UnreadableError(f"cannot read {path} ({error.strerror or error}); {remedy}")


class _Folder(NamedTuple):
    """A folder that is still to be listed."""

    paths: list[str]
    """One folder, or a Maildir's `new` and `cur`."""
    role: Role
    takes_deliveries: bool = False
    """It is a Maildir that was named alone, and so may be an inbox whatever its name."""
    in_bundle: bool = False
    """It is part of one of Apple Mail's `NAME.mbox`, whose inner folders are no mail folders."""


def list_files(path: str, role: Role = Role.OTHER, *, junk_first: bool = False) -> Iterator[Listed]:
    """Yield the file itself, or the files of a folder and of all folders below it, by name."""
    if not os.path.isdir(path):
        folder = os.path.dirname(path)
        if is_maildir_content(folder):
            yield MailFile(path, os.path.dirname(folder), role, in_maildir=True).moved_to(path)
        else:
            yield MailFile(path, folder, role)
        return
    # A link to a folder above would lead round to the path's neighbours, such as Junk.
    seen = set()
    for parent in PurePath(os.path.realpath(path)).parents:
        with suppress(OSError):
            seen.add(_inode(parent))
    name = os.path.basename(os.path.abspath(path))
    top = _Folder([path], role, not name.startswith("."), name.endswith(".mbox"))
    # A stack, as folders can be nested more deeply than calls.
    stack = [_list(top, seen, junk_first)]
    while stack:
        for found in stack[-1]:
            if isinstance(found, _Folder):
                stack.append(_list(found, seen, junk_first))
                break
            yield found
        else:
            stack.pop()


def _list(
    folder: _Folder, seen: set[tuple[int, int]], junk_first: bool
) -> Iterator[Listed | _Folder]:
    """Yield a folder's files, and the folders directly below it."""
    entries = yield from _entries(folder.paths, seen)
    path = folder.paths[-1]
    in_maildir = is_maildir_content(path)
    home = os.path.dirname(path.rstrip("/")) if in_maildir else path
    try:
        marks_of = stored_marks.in_maildir(home) if in_maildir else stored_marks.in_mh_folder(home)
    except OSError as error:  # without its marks, the mail could get a wrong label
        yield unreadable(error.filename or home, error)
        return
    if junk_first and not in_maildir:
        entries.sort(key=lambda entry: not _is_junk(entry.name))
    subfolders = {entry.name: entry.path for entry in entries if _is_folder(entry)}
    for entry in entries:
        if entry.name in subfolders:
            if not _is_housekeeping_folder(entry.name, subfolders):
                yield _below(folder, entry.name, subfolders)
        elif _is_housekeeping(entry, in_maildir):
            yield Ignored.HOUSEKEEPING
        else:
            marks = marks_of(entry.name)
            if in_maildir and not marks.seen:
                is_new = folder.takes_deliveries or entry.path.endswith(f"new/{entry.name}")
                marks = marks._replace(is_new=is_new)
            yield MailFile(entry.path, home, folder.role, in_maildir, marks)


def _entries(
    paths: list[str], seen: set[tuple[int, int]]
) -> Generator[Listed, None, list[os.DirEntry[str]]]:
    """Return what these folders hold, and yield their failures."""
    entries: list[os.DirEntry[str]] = []
    for path in paths:
        try:
            entries[:0] = _list_once(path, seen)
        except FileNotFoundError:
            yield Ignored.VANISHED
        except OSError as error:
            yield unreadable(path, error)
    return entries


def _below(parent: _Folder, name: str, subfolders: dict[str, str]) -> _Folder:
    if name in ("new", "cur") and "cur" in subfolders:
        # Listed in the direction that mail moves, so that none slips between the listings.
        paths = [subfolders[part] for part in ("new", "cur") if part in subfolders]
        # The top of a Maildir++ tree is the inbox.
        is_top = any(other.startswith(".") for other in subfolders)
        role = places.strongest((parent.role, Role.INBOX if is_top else Role.OTHER))
        return parent._replace(paths=paths, role=role)
    is_bundle = name.endswith(".mbox")
    role = places.of_folder(name, parent.role)
    if parent.in_bundle and not is_bundle:
        role = places.strongest((role, parent.role))
    return _Folder([subfolders[name]], role, in_bundle=is_bundle or parent.in_bundle)


def _list_once(folder: str, seen: set[tuple[int, int]]) -> list[os.DirEntry[str]]:
    if (inode := _inode(folder)) in seen:
        return []
    seen.add(inode)
    with os.scandir(folder) as listing:
        return sorted(listing, key=_natural_order)


def _inode(path: str | PurePath) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def is_maildir_content(folder: str) -> bool:
    """Tell whether this is the `cur` or `new` of a Maildir."""
    parent, name = os.path.split(folder.rstrip("/"))
    return name == "cur" or (name == "new" and os.path.isdir(os.path.join(parent, "cur")))


def _is_junk(name: str) -> bool:
    return not _ONE_MESSAGE.fullmatch(name) and places.of_folder(name) is Role.JUNK


def _natural_order(entry: os.DirEntry[str]) -> tuple[int, str]:
    return len(entry.name) if entry.name.isdigit() else 0, entry.name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _is_housekeeping_folder(name: str, neighbours: Container[str]) -> bool:
    return (
        bool(_HOUSEKEEPING_FOLDERS.fullmatch(name))
        or _HOUSEKEEPING_BESIDE.get(name, "") in neighbours
    )


def _is_housekeeping(entry: os.DirEntry[str], in_maildir: bool) -> bool:
    try:
        # Opening a pipe or a socket would block. A broken link is kept, to be reported.
        if not entry.is_file() and (not entry.is_symlink() or os.path.exists(entry.path)):
            return True
    except OSError as error:
        return error.errno == errno.ELOOP
    if _REMOVED_BY_MH.fullmatch(entry.name):
        return True
    # The names in a Maildir end in a host's name, which may be anything.
    if (
        not _HOUSEKEEPING.fullmatch(entry.name)
        or _ONE_MESSAGE.fullmatch(entry.name)
        or (in_maildir and entry.name[0].isdigit())
    ):
        return False
    # People also give such names to their mboxes.
    with suppress(OSError), open(entry.path, "rb") as file:
        return file.read(5) != b"From "
    return True
