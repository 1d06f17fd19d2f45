"""List the files under a path that may hold mail, in a stable order."""

import errno
import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import PurePath
from typing import NamedTuple

from spamfilter.errors import UnreadableError
from spamfilter.mail.patterns import lazy
from spamfilter.mailboxes import roles
from spamfilter.mailboxes.roles import Role

# What Dovecot, Courier, MH, Thunderbird, Apple Mail and file managers keep beside the mail.
_HOUSEKEEPING = lazy(
    r"\..*|dovecot[.-].*|courier(?:imap|pop3).*|subscriptions|maildirfolder|maildirsize"
    r"|table_of_contents|Thumbs\.db|desktop\.ini|filterlog\.html"
    r"|.*\.(?:msf|dat|plist|lock|sieve|svbin|emlxpart|cmeta|ibex\.index.*|ev-summary.*)"
)
_REMOVED_BY_MH = lazy(r"[,#]\d+")
_HOUSEKEEPING_FOLDERS = lazy(
    r"\.git|\.notmuch|\.imap|\.mu|sieve|courierimap.*|fts-flatcurve|xapian-indexes|.*\.mozmsgs"
    r"|MailData|__MACOSX"
)
# A Maildir's tmp holds deliveries that are still being written. Apple Mail unpacks attachments.
_HOUSEKEEPING_BESIDE = {"tmp": "cur", "Attachments": "Messages"}
_ONE_MESSAGE = lazy(r"(?!\._).*\.emlx?(?:\.(?:gz|bz2|xz|zst))?", re.IGNORECASE | re.DOTALL)


class MailFile(NamedTuple):
    """A file to read, and what its place says about it."""

    path: str
    folder: str
    role: Role
    """From the names of the folders below the path that was given."""
    in_maildir: bool

    def may_be_mbox(self) -> bool:
        """Tell whether the file can hold more than one message."""
        return not (self.in_maildir or _ONE_MESSAGE.fullmatch(os.path.basename(self.path)))


class Ignored(StrEnum):
    """Why a file was passed over, which is no failure."""

    HOUSEKEEPING = "housekeeping"
    VANISHED = "vanished"


Listed = MailFile | UnreadableError | Ignored


def unreadable(path: str, error: OSError) -> UnreadableError:
    """Describe a path that cannot be opened."""
    return UnreadableError(
        f"cannot read {path} ({error.strerror or error}); check the path and its permissions"
    )


def list_files(path: str, *, junk_first: bool = False) -> Iterator[Listed]:
    """Yield the file itself, or the files of a folder and of all folders below it, by name."""
    if os.path.isdir(path):
        # A link to a folder above would lead round to the path's neighbours, such as Junk.
        above = {str(parent) for parent in PurePath(os.path.realpath(path)).parents}
        yield from _walk([path], Role.KEPT, above, junk_first)
    else:
        folder = os.path.dirname(path)
        yield _mail_file(path, folder, Role.KEPT, _is_maildir_content(folder))


def _mail_file(path: str, folder: str, role: Role, in_maildir: bool) -> MailFile:
    return MailFile(path, os.path.dirname(folder) if in_maildir else folder, role, in_maildir)


def _walk(folders: list[str], role: Role, seen: set[str], junk_first: bool) -> Iterator[Listed]:
    """Walk one folder, or a Maildir's `new` and `cur` as one."""
    entries: list[os.DirEntry[str]] = []
    for folder in folders:
        try:
            entries[:0] = _list_once(folder, seen)
        except FileNotFoundError:
            yield Ignored.VANISHED
        except OSError as error:
            yield unreadable(folder, error)
    in_maildir = _is_maildir_content(folder)
    if junk_first and not in_maildir:
        entries.sort(key=lambda entry: not _is_junk(entry.name))
    subfolders = {entry.name: entry.path for entry in entries if _is_folder(entry)}
    for entry in entries:
        if entry.name not in subfolders:
            if _is_housekeeping(entry, in_maildir):
                yield Ignored.HOUSEKEEPING
            else:
                yield _mail_file(entry.path, folder, role, in_maildir)
        elif not _is_housekeeping_folder(entry.name, subfolders):
            # Listed in the direction that mail moves, so that none slips between the listings.
            names = ("new", "cur") if entry.name == "cur" else (entry.name,)
            paths = [subfolders[name] for name in names if name in subfolders]
            own_role = roles.strongest((role, roles.of_folder(entry.name)))
            yield from _walk(paths, own_role, seen, junk_first)


def _list_once(folder: str, seen: set[str]) -> list[os.DirEntry[str]]:
    real = os.path.realpath(folder)
    if real in seen:
        return []
    seen.add(real)
    with os.scandir(folder) as listing:
        return sorted(listing, key=_natural_order)


def _is_maildir_content(folder: str) -> bool:
    parent, name = os.path.split(folder.rstrip("/"))
    return name == "cur" or (name == "new" and os.path.isdir(os.path.join(parent, "cur")))


def _is_junk(name: str) -> bool:
    return not _ONE_MESSAGE.fullmatch(name) and roles.of_folder(name) is Role.JUNK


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
