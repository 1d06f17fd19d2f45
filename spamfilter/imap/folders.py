"""An account's folders, with the roles that `mailboxes.places` and the user's options give them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from unicodedata import normalize

from spamfilter.bayes.verdict import Label
from spamfilter.errors import UnreadableError, UsageError
from spamfilter.mailboxes import names, places
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.rules import Skip

INBOX = "INBOX"
GMAIL_INBOX = r"\Inbox"

_ROLE_OF_GMAIL_LABEL = {
    GMAIL_INBOX: Role.INBOX,
    r"\Sent": Role.SENT,
    r"\Draft": Role.DISCARDED,
    r"\Spam": Role.DISCARDED,
    r"\Trash": Role.DISCARDED,
}
_READING_ORDER = (Role.JUNK, Role.INBOX, Role.SENT, Role.ARCHIVE, Role.OTHER)
"""Junk comes before what may be rescued from it, and the folders of unknown purpose come last."""
_LABEL_OF_ROLE = {role: Label.HAM if role.is_kept else Label.SPAM for role in _READING_ORDER}


class Folder(NamedTuple):
    """A folder as the server lists it."""

    wire_name: str
    """The name in modified UTF-7. It goes back to the server as it came, even if malformed."""
    delimiter: str = ""
    flags: frozenset[str] = frozenset()
    """The folder's attributes, such as the special use, in lower case."""
    is_personal: bool = True
    """False for a public folder, and for another user's."""
    is_groupware: bool = False
    """Whether it holds calendar entries, contacts or the like."""
    is_all_mail: bool = False
    """Whether it is Gmail's All Mail, which also shows the mail of the inbox and of every label."""

    @property
    def name(self) -> str:
        """The name as a mail client shows it."""
        return normalize("NFC", places.readable(self.wire_name))

    @property
    def path(self) -> tuple[str, ...]:
        """The names of its ancestors and its own."""
        return tuple(self.name.split(self.delimiter)) if self.delimiter else (self.name,)

    @property
    def can_hold_mail(self) -> bool:
        """False for a mere parent of other folders."""
        return not self.flags & {r"\noselect", r"\nonexistent"}


class LabelledFolder(NamedTuple):
    """A folder, and the label of its mail."""

    folder: Folder
    role: Role
    label: Label | None
    """None if the folder is skipped."""
    inferred: bool = True

    @property
    def why_skipped(self) -> Skip:
        """The reason for having no label."""
        if self.folder.is_groupware:
            return Skip.NOT_MAIL
        return Skip.DOUBTFUL_FOLDER if self.role is Role.DOUBTFUL else Skip.DISCARDED


class Layout:
    """An account's folders. `junk` and `skip` are names that the user gave."""

    def __init__(
        self, folders: Sequence[Folder], junk: str | None = None, skip: Sequence[str] = ()
    ) -> None:
        self._folders = folders
        self._named_junk = self.find(junk) if junk else None
        if self._named_junk and self._named_junk.wire_name == INBOX:
            raise UsageError("the inbox cannot be the Junk folder; name another --imap-junk")
        self._stated = {folder.path: self._stated_role(folder) for folder in folders}
        self._stated |= {self.find(name).path: Role.DISCARDED for name in skip}
        self._roles = {folder.wire_name: self._role_at(folder.path) for folder in folders}

    def find(self, name: str) -> Folder:
        """Look a folder up by its name, in any letter case if that is not ambiguous."""
        name = normalize("NFC", name)
        exact = [folder for folder in self._folders if name in (folder.name, folder.wire_name)]
        alike = [folder for folder in self._folders if folder.name.casefold() == name.casefold()]
        if len(found := exact or alike) != 1:
            names = ", ".join(sorted(folder.name for folder in self._folders))
            raise UnreadableError(f"the account has no folder {name!r}; use one of {names}")
        return found[0]

    def role_of(self, wire_name: str, labels: Collection[str] = ()) -> Role:
        """Return the role of a message's folder, combined on Gmail with those of its `labels`."""
        own = self._roles.get(wire_name, Role.INBOX)
        if not own.is_kept:
            return own
        shown_in = (_ROLE_OF_GMAIL_LABEL.get(name) or self._roles.get(name, own) for name in labels)
        role = places.strongest((own, *shown_in))
        return Role.DOUBTFUL if role is Role.JUNK else role  # it is learned in that folder

    def hold_back(self, folder: Folder) -> None:
        """Stop learning a folder's mail, also where Gmail shows it in another folder."""
        self._roles[folder.wire_name] = Role.DOUBTFUL

    def inferred(self) -> list[LabelledFolder]:
        """Label all of the user's own folders, in the order in which to read them."""

        def order(choice: LabelledFolder) -> tuple[object, ...]:
            rank = _READING_ORDER.index(choice.role) if choice.label else len(_READING_ORDER)
            return (choice.folder.is_all_mail, rank, choice.folder.path)

        choices = [
            LabelledFolder(folder, role, _LABEL_OF_ROLE.get(role))
            for folder in self._folders
            if folder.can_hold_mail and (folder.is_personal or folder == self._named_junk)
            for role in [self._roles[folder.wire_name]]
        ]
        return sorted(choices, key=order)

    def given(self, spam: Sequence[str], ham: Sequence[str]) -> list[LabelledFolder]:
        """Label only the folders that the user named, spam first."""
        spam_folders, ham_folders = (dict.fromkeys(map(self.find, named)) for named in (spam, ham))
        for folder in ham_folders:
            if folder in spam_folders or self._roles[folder.wire_name] is Role.JUNK:
                raise UsageError(f"{folder.name} is a spam folder; leave it out of --ham")
        return [
            LabelledFolder(folder, self._roles[folder.wire_name], label, inferred=False)
            for label, folders in ((Label.SPAM, spam_folders), (Label.HAM, ham_folders))
            for folder in folders
        ]

    def junk(self) -> Folder:
        """Choose the folder that spam is moved to."""
        candidates = [
            folder
            for folder, role, *_ in self.inferred()
            if role is Role.JUNK is (self._stated[folder.path] or places.of_name(folder.path[-1]))
        ]
        if not candidates:
            raise UnreadableError(
                "the account has no Junk folder; create one, or name it with --imap-junk"
            )
        return min(
            candidates,
            key=lambda folder: (
                folder != self._named_junk,
                self._stated[folder.path] is None,
                len(folder.path),
                folder.path[-1].casefold() not in names.SPAM_WORDS,
                any(map(str.isdigit, folder.name)),  # as in "Spam 2020"
            ),
        )

    def _stated_role(self, folder: Folder) -> Role | None:
        """Return what the user or the server says of a folder, which outranks its name."""
        if folder == self._named_junk:
            return Role.JUNK
        if folder.is_all_mail:
            return Role.ARCHIVE
        return Role.DISCARDED if folder.is_groupware else places.of_flags(folder.flags)

    def _role_at(self, path: tuple[str, ...]) -> Role:
        # Some servers keep every folder below the inbox, so skipping that must not spread.
        parent = Role.OTHER if path[:-1] in ((), (INBOX,)) else self._role_at(path[:-1])
        match self._stated.get(path):
            case None:
                return places.below(parent, path[-1])
            case Role.JUNK:
                return Role.JUNK
            case stated:
                return stated if parent.is_kept else places.strongest((parent, stated))
