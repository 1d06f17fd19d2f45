"""List the files under a path that may hold mail, in a stable order."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from spamfilter.errors import UnreadableError
from spamfilter.mailboxes import roles
from spamfilter.mailboxes.roles import Role

# What Dovecot, Courier, MH, Thunderbird, Apple Mail and file managers keep beside the mail.
_HOUSEKEEPING = re.compile(
    r"\..*|dovecot[.-].*|courier(?:imap|pop3).*|subscriptions|maildirfolder|maildirsize"
    r"|table_of_contents|Thumbs\.db|desktop\.ini|filterlog\.html"
    r"|.*\.(?:msf|dat|plist|lock|sieve|svbin|cmeta|ibex\.index.*|ev-summary.*)"
)
_REMOVED_BY_MH = re.compile(r"[,#]\d+")
_HOUSEKEEPING_FOLDERS = re.compile(
    r"\.git|\.notmuch|\.imap|\.mu|sieve|courierimap.*|fts-flatcurve|xapian-indexes|.*\.mozmsgs"
)
_ONE_MESSAGE = re.compile(r".*\.eml(?:\.\w+)?", re.IGNORECASE)


class MailFile(NamedTuple):
    """A file to read, and what its place says about it."""

    path: str
    folder: str
    role: Role
    """From the names below the path that was given."""
    may_be_mbox: bool


def unreadable(path: str, error: OSError) -> UnreadableError:
    """Describe a path that cannot be opened."""
    return UnreadableError(
        f"cannot read {path} ({error.strerror or error}); check the path and its permissions"
    )


def list_files(path: str, *, junk_first: bool = False) -> Iterator[MailFile | UnreadableError]:
    """Yield the file itself, or the files of a folder and of all folders below it, by name."""
    if os.path.isdir(path):
        yield from _walk(path, Role.KEPT, set(), junk_first)
    else:
        folder = os.path.dirname(path)
        yield _mail_file(path, folder, Role.KEPT, _is_maildir_content(folder))


def _mail_file(path: str, folder: str, role: Role, in_maildir: bool) -> MailFile:
    parent, name = os.path.split(path)
    if in_maildir:
        role = roles.strongest((role, roles.of_maildir_file(name)))
        return MailFile(path, os.path.dirname(parent), role, may_be_mbox=False)
    return MailFile(path, folder, role, may_be_mbox=not _ONE_MESSAGE.fullmatch(name))


def _walk(
    folder: str, role: Role, seen: set[str], junk_first: bool
) -> Iterator[MailFile | UnreadableError]:
    real = os.path.realpath(folder)
    if real in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=_natural_order)
    except OSError as error:
        yield unreadable(folder, error)
        return
    in_maildir = _is_maildir_content(folder)
    if junk_first and not in_maildir:
        entries.sort(key=lambda entry: not _is_junk(entry.name))
    is_maildir_root = any(entry.name == "cur" for entry in entries)
    for entry in entries:
        if not _is_folder(entry):
            if not _is_housekeeping(entry):
                yield _mail_file(entry.path, folder, role, in_maildir)
        # A Maildir's tmp holds deliveries that are still being written.
        elif not (
            _HOUSEKEEPING_FOLDERS.fullmatch(entry.name) or (is_maildir_root and entry.name == "tmp")
        ):
            own_role = roles.strongest((role, roles.of_folder(entry.name)))
            yield from _walk(entry.path, own_role, seen, junk_first)


def _is_maildir_content(folder: str) -> bool:
    parent, name = os.path.split(folder.rstrip("/"))
    return name == "cur" or (name == "new" and os.path.isdir(os.path.join(parent, "cur")))


def _is_junk(name: str) -> bool:
    return not _ONE_MESSAGE.fullmatch(name) and roles.of_folder(name) is Role.JUNK


def _natural_order(entry: os.DirEntry[str]) -> tuple[int, str]:
    return len(entry.name) if entry.name.isdigit() else 0, entry.name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _is_housekeeping(entry: os.DirEntry[str]) -> bool:
    # Opening a pipe or a socket would block. A broken link is kept, to be reported.
    if not (entry.is_symlink() or entry.is_file()) or _REMOVED_BY_MH.fullmatch(entry.name):
        return True
    if not _HOUSEKEEPING.fullmatch(entry.name):
        return False
    # People also give such names to their mboxes.
    with suppress(OSError), open(entry.path, "rb") as file:
        return file.read(5) != b"From "
    return True
