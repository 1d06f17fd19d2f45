"""What a folder is for, by its name or its special-use flags (RFC 6154).

Folders on disk, IMAP accounts and the printed Sieve rules all take their meaning from here.
"""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum
from functools import cache, lru_cache, reduce

from spamfilter.mailboxes import names


class Role(Enum):
    """What a folder is for. Where two roles apply, the later one counts."""

    OTHER = 0
    """The name is its owner's own, and says nothing."""
    ARCHIVE = 1
    INBOX = 2
    SENT = 3
    DOUBTFUL = 4
    """The name is about spam, but like "Old junk" or "Spam reports" it could hold either class."""
    JUNK = 5
    DISCARDED = 6
    """Trash and drafts, which may be anything."""

    @property
    def is_kept(self) -> bool:
        """Tell whether people keep wanted mail here, so that a move from Junk is a rescue."""
        return self.value < Role.DOUBTFUL.value


ROLE_OF_FLAG = {
    r"\archive": Role.ARCHIVE,
    r"\sent": Role.SENT,
    r"\junk": Role.JUNK,
    r"\trash": Role.DISCARDED,
    r"\drafts": Role.DISCARDED,
    # Views of other folders, Junk and the inbox among them.
    r"\all": Role.DISCARDED,
    r"\flagged": Role.DISCARDED,
    r"\important": Role.DISCARDED,
}
_MODIFIED_UTF_7 = re.compile(r"&([A-Za-z0-9+,]*)-")  # RFC 3501 section 5.1.3
# Joiners, direction marks, and the dot that casefolding leaves of a Turkish İ.
_UNSEEN = re.compile("[\u200b-\u200f\u202a-\u202e\u0307]")
_GAPS = re.compile(r"[\s\d_.,:;!#+*=~@()\[\]-]+")
_NUMBER = re.compile(r"\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SPAM_WORD = f"(?:{'|'.join(names.SPAM_WORDS)})"
_SPAM_ENDING = f"(?:{'|'.join(names.SPAM_ENDINGS)})"
_SPAM_HOLDER = re.compile(f"{_SPAM_WORD} ?{_SPAM_ENDING}")
_ENDS_IN_SPAM_WORD = re.compile(rf"{_SPAM_WORD}{_SPAM_ENDING}?\b")
_FILE_ENDINGS = frozenset({"mbox", "mbx", "sbd", "gz", "bz", "xz", "zst"})
"""Without their digits."""


def strongest(roles: Iterable[Role]) -> Role:
    """Return the role that counts, of several that apply to one place."""
    return max(roles, key=lambda role: role.value, default=Role.OTHER)


def of_flags(flags: Iterable[str]) -> Role | None:
    """Read a folder's IMAP flags. They outrank its name, unless they say nothing."""
    roles = [ROLE_OF_FLAG[flag] for flag in map(str.lower, flags) if flag in ROLE_OF_FLAG]
    return strongest(roles) if roles else None


def of_path(path: Iterable[str], parent: Role = Role.OTHER) -> Role:
    """Read the decoded names of a folder's ancestors and its own, such as `("Archive", "Spam")`."""
    return reduce(below, path, parent)


def of_folder(name: str, parent: Role = Role.OTHER) -> Role:
    """Read a name on disk, such as `Junk`, `.INBOX.Spam` or `Trash.mbox`."""
    # A folder of a million numbered files then costs one reading.
    return _of_dotted(_NUMBER.sub("0", readable(name) if "&" in name else name), parent)


@lru_cache(maxsize=1024)
def _of_dotted(name: str, parent: Role) -> Role:
    steps = [step for step in name.split(".") if step and plain(step) not in _FILE_ENDINGS]
    # Some names have a dot of their own.
    return of_path([name] if plain(name) in _known() else steps, parent)


def below(parent: Role, name: str) -> Role:
    """Return the role of the folder of this name inside a folder of the `parent` role."""
    words = plain(name)
    if parent is Role.JUNK and _is_not_junk(words):
        return Role.DOUBTFUL
    # `Archive/2025` is an archive, but `INBOX/Shops` is no inbox.
    spreads = parent not in (Role.INBOX, Role.ARCHIVE) or not words
    return strongest((parent if spreads else Role.OTHER, of_name(name)))


@lru_cache(maxsize=1024)
def of_name(name: str) -> Role:
    """Read one decoded name or Gmail label. Numbers, as in `Junk-1` or `Spam 2026`, are ignored."""
    words = plain(name)
    if role := _known().get(words):
        return role
    if _SPAM_HOLDER.fullmatch(words):
        return Role.JUNK
    if _is_not_junk(words):
        return Role.ARCHIVE
    if words.startswith("old ") and of_name(words[4:]) is Role.DISCARDED:
        return Role.DISCARDED
    spaced = f" {plain(_CAMEL_HUMP.sub(' ', name))} "
    is_about_spam = _ENDS_IN_SPAM_WORD.search(spaced) or any(
        phrase in spaced for phrase in _junk_phrases()
    )
    return Role.DOUBTFUL if is_about_spam else Role.OTHER


def readable(name: str) -> str:
    """Decode the modified UTF-7 in which IMAP servers store a name. Other text stays as it is."""

    def decoded(run: str) -> str:
        text = f"+{run.replace(',', '/')}-".encode().decode("utf-7") if run else "&"
        if run and (not text or min(text) < "\xa0"):  # ASCII is never encoded
            raise UnicodeError
        return text

    try:
        return _MODIFIED_UTF_7.sub(lambda found: decoded(found[1]), name)
    except UnicodeError:
        return name


def plain(name: str) -> str:
    """Reduce a name to its words, in one case and with single spaces."""
    folded = unicodedata.normalize("NFKC", name).casefold()  # macOS splits accents off
    return _GAPS.sub(" ", _UNSEEN.sub("", folded).replace("ı", "i")).strip()


def _is_not_junk(words: str) -> bool:
    return words.replace(" ", "") in _not_junk()


@cache
def _not_junk() -> frozenset[str]:
    return frozenset(plain(name).replace(" ", "") for name in names.NOT_JUNK)


@cache
def _junk_phrases() -> list[str]:
    phrases = (plain(name) for name in names.JUNK if name not in names.EVERYDAY_WORDS)
    # Thai and the scripts of East Asia, which follow it in Unicode, have no spaces between words.
    return [f" {phrase} " if phrase < "\u0e00" else phrase for phrase in phrases]


@cache
def _known() -> dict[str, Role]:
    tables = (
        (Role.ARCHIVE, names.ARCHIVE),
        (Role.INBOX, names.INBOX),
        (Role.SENT, names.SENT),
        (Role.JUNK, names.JUNK),
        (Role.DISCARDED, names.TRASH + names.DRAFTS),
    )
    return {plain(name): role for role, table in tables for name in table}
