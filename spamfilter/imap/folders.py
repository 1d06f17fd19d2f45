"""Tell what an account's folders hold, from their special-use flags (RFC 6154) and names."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from imapclient import imap_utf7

from spamfilter.bayes.verdict import Label
from spamfilter.errors import UnreadableError, UsageError
from spamfilter.mailboxes import roles
from spamfilter.mailboxes.roles import Role

INBOX = "INBOX"

_JUNK_FLAG = r"\junk"
_ROLE_OF_FLAG = {
    _JUNK_FLAG: Role.JUNK,
    r"\trash": Role.DISCARDED,
    r"\drafts": Role.DISCARDED,
    # Views of other folders, Junk and Trash among them.
    r"\all": Role.DISCARDED,
    r"\flagged": Role.DISCARDED,
    r"\important": Role.DISCARDED,
}
# "Old junk" and "Not spam" could hold either class.
_ABOUT_SPAM = re.compile("spam|junk", re.IGNORECASE)


class Folder(NamedTuple):
    """One line of the server's list."""

    wire_name: str
    """In modified UTF-7. It goes back to the server as it came, even if that is malformed."""
    delimiter: str = ""
    flags: frozenset[str] = frozenset()
    """In lower case."""
    is_personal: bool = True
    """Not public, and not another user's."""

    @property
    def name(self) -> str:
        """As its owner sees it."""
        try:
            return normalize("NFC", imap_utf7.decode(self.wire_name.encode()))
        except UnicodeError:
            return self.wire_name

    @property
    def path(self) -> tuple[str, ...]:
        """The names of its ancestors and its own."""
        return tuple(self.name.split(self.delimiter)) if self.delimiter else (self.name,)

    @property
    def can_hold_mail(self) -> bool:
        """False for a mere parent of other folders."""
        return not self.flags & {r"\noselect", r"\nonexistent"}


class Choice(NamedTuple):
    """A folder, and the label of its mail."""

    folder: Folder
    label: Label | None
    """None if it is skipped."""
    inferred: bool = True


class Layout:
    """An account's folders. `junk` and `skip` are names that the user gave."""

    def __init__(
        self, folders: Sequence[Folder], junk: str | None = None, skip: Sequence[str] = ()
    ) -> None:
        self._folders = folders
        self._roles = {folder.path: _own_role(folder) for folder in folders}
        self._named_junk = self.find(junk) if junk else None
        if self._named_junk:
            if self._named_junk.wire_name == INBOX:
                raise UsageError("the inbox cannot be the Junk folder; name another --imap-junk")
            self._roles[self._named_junk.path] = Role.JUNK
        self._roles |= {self.find(name).path: Role.DISCARDED for name in skip}

    def find(self, name: str) -> Folder:
        """Look a folder up by its name, in any letter case if that is not ambiguous."""
        name = normalize("NFC", name)
        exact = [folder for folder in self._folders if name in (folder.name, folder.wire_name)]
        alike = [folder for folder in self._folders if folder.name.casefold() == name.casefold()]
        if len(found := exact or alike) != 1:
            names = ", ".join(sorted(folder.name for folder in self._folders))
            raise UnreadableError(f"the account has no folder {name!r}; use one of {names}")
        return found[0]

    def inferred(self) -> list[Choice]:
        """Label all of the user's own folders: Junk first, then the inbox."""
        labels = {Role.JUNK: Label.SPAM, Role.KEPT: Label.HAM, Role.DISCARDED: None}
        choices = [
            Choice(folder, labels[self._role(folder)])
            for folder in self._folders
            if folder.can_hold_mail and (folder.is_personal or folder == self._named_junk)
        ]
        return sorted(
            choices,
            key=lambda c: (c.label is not Label.SPAM, c.folder.wire_name != INBOX, c.folder.path),
        )

    def given(self, spam: Sequence[str], ham: Sequence[str]) -> list[Choice]:
        """Label only the folders that the user named, spam first."""
        spam_folders, ham_folders = (dict.fromkeys(map(self.find, names)) for names in (spam, ham))
        for folder in ham_folders:
            if folder in spam_folders or self._role(folder) is Role.JUNK:
                raise UsageError(f"{folder.name} is a spam folder; leave it out of --ham")
        return [
            *(Choice(folder, Label.SPAM, inferred=False) for folder in spam_folders),
            *(Choice(folder, Label.HAM, inferred=False) for folder in ham_folders),
        ]

    def junk(self) -> Folder:
        """Choose the folder that spam is moved to."""
        candidates = [
            choice.folder
            for choice in self.inferred()
            if choice.label is Label.SPAM and self._roles[choice.folder.path] is Role.JUNK
        ]
        if not candidates:
            raise UnreadableError(
                "the account has no Junk folder; create one, or name it with --imap-junk"
            )
        return min(
            candidates,
            key=lambda folder: (
                folder != self._named_junk,
                _JUNK_FLAG not in folder.flags,
                len(folder.path),
                not _ABOUT_SPAM.search(folder.name),
            ),
        )

    def _role(self, folder: Folder) -> Role:
        path = folder.path
        if self._roles[path] is Role.JUNK and (
            folder == self._named_junk or _JUNK_FLAG in folder.flags
        ):
            return Role.JUNK
        # Some servers keep every folder below the inbox, so skipping that must not spread.
        lineage = [path[:end] for end in range(1, len(path)) if path[:end] != (INBOX,)] + [path]
        role = roles.strongest(
            self._roles.get(step) or roles.of_folder(step[-1]) for step in lineage
        )
        return Role.DISCARDED if role is Role.KEPT and _ABOUT_SPAM.search(folder.name) else role


def _own_role(folder: Folder) -> Role:
    flagged = [role for flag, role in _ROLE_OF_FLAG.items() if flag in folder.flags]
    return roles.strongest(flagged) if flagged else roles.of_folder(folder.path[-1])
