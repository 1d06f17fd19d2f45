"""Read the marks that each kind of mail store keeps, and never those that a sender wrote."""

import os
import re
from collections.abc import Callable
from functools import cache
from itertools import takewhile

from spamfilter.mail import fields, header
from spamfilter.mail.annotations import is_annotation
from spamfilter.mailboxes import marks, names, places
from spamfilter.mailboxes.marks import Marks
from spamfilter.mailboxes.places import Role

NO_MARKS = Marks()
MarksByName = Callable[[str], Marks]
"""Gives the marks of the file of this name."""

_MAILDIR_INFO = re.compile(r"[:;!]2,([A-Za-z]*)$")
_MAILDIR_FLAGS = {
    "S": r"\seen", "R": r"\answered", "P": "$forwarded", "T": r"\deleted", "D": r"\draft",
}  # fmt: skip
_DOVECOT_KEYWORD = re.compile(r"^(1?\d|2[0-5]) (\S+)", re.MULTILINE)  # 0 is the letter a
_MH_UNSEEN = re.compile(r"^unseen:(.*(?:\n[ \t].*)*)", re.MULTILINE)
_MH_RANGE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?")

_MAY_BE_MARKED = re.compile(rb"\n(?:status|x-(?:status|keywords|imap|mozilla|gm))", re.IGNORECASE)
_FIELD_END = re.compile(rb"\n(?![ \t])")
_STATUS_FLAGS = {b"status": {"R": r"\seen"}, b"x-status": {"A": r"\answered", "D": r"\deleted"}}
_MOZILLA_FLAGS = {
    b"x-mozilla-status": {0x1: r"\seen", 0x2: r"\answered", 0x8: r"\deleted"},
    b"x-mozilla-status2": {0x20_0000: r"\deleted"},
}
_HEX = re.compile(r"[0-9A-Fa-f]{1,8}")
_GMAIL_LABELS = b"x-gmail-labels"


def in_maildir(maildir: str) -> MarksByName:
    """Read flags from file names, with the keywords that Dovecot lists for this Maildir."""
    listed = _DOVECOT_KEYWORD.findall(_text_of(os.path.join(maildir, "dovecot-keywords")))
    flag_of = _MAILDIR_FLAGS | {chr(ord("a") + int(index)): word for index, word in listed}

    @cache
    def of_letters(letters: str) -> Marks:
        return marks.of_flags(flag_of.get(letter, "") for letter in letters)

    return lambda name: of_letters(info[1] if (info := _MAILDIR_INFO.search(name)) else "")


def in_mh_folder(folder: str) -> MarksByName:
    """Read MH's sequence of unseen messages. Without one, nothing is known."""
    unseen = _MH_UNSEEN.search(_text_of(os.path.join(folder, ".mh_sequences")))
    if not unseen:
        return lambda _: NO_MARKS
    runs = [range(int(low), int(high or low) + 1) for low, high in _MH_RANGE.findall(unseen[1])]
    return lambda name: (
        Marks(seen=not any(int(name) in run for run in runs)) if name.isdecimal() else NO_MARKS
    )


def _text_of(path: str) -> str:
    if not os.path.isfile(path):  # opening a pipe would block
        return ""
    with open(path, encoding="latin-1") as file:
        return file.read()


def is_takeout(first_message: bytes) -> bool:
    """Tell an mbox of Google Takeout by its first message."""
    return not _added_fields(first_message)[0].keys().isdisjoint((_GMAIL_LABELS, b"x-gm-thrid"))


def in_mbox(raw: bytes, *, from_takeout: bool) -> tuple[Role, Marks | None]:
    """Read the marks in a header, if any is set. Gmail's labels stand for folders as well."""
    first, last = _added_fields(raw)
    if not from_takeout or _GMAIL_LABELS not in first:
        return Role.OTHER, _of_mozilla(first) or _of_status(last | first)
    [(_, text)] = fields.decode(b"Labels:" + first[_GMAIL_LABELS], [])
    labels = text.replace('"', "").split(",")
    role = places.strongest(places.of_path(label.split("/")) for label in labels)
    seen = _unread_labels().isdisjoint(map(places.plain, labels))
    return role, _of_mozilla(first) or Marks(seen=seen)


@cache
def _unread_labels() -> frozenset[str]:
    return frozenset(map(places.plain, names.UNREAD))


def in_thunderbird(raw: bytes) -> Marks | None:
    """Read the fields that Thunderbird puts first, if they are there."""
    return _of_mozilla(_added_fields(raw)[0])


def _of_mozilla(first: dict[bytes, bytes]) -> Marks | None:
    if b"x-mozilla-status" not in first:
        return None
    flags = first.get(b"x-mozilla-keys", b"").decode("latin-1").split()
    for name, bits in _MOZILLA_FLAGS.items():
        number = _HEX.search(first.get(name, b"").decode("latin-1"))
        flags += [flag for bit, flag in bits.items() if number and int(number[0], 16) & bit]
    return marks.of_flags(flags)


def _of_status(found: dict[bytes, bytes]) -> Marks | None:
    if b"x-imap" in found:  # the "folder internal data" that Dovecot and UW IMAP put first
        return Marks(is_discarded=True)
    flags = found.get(b"x-keywords", b"").decode("latin-1").replace(",", " ").split()
    for name, letters in _STATUS_FLAGS.items():
        flags += [flag for letter, flag in letters.items() if ord(letter) in found.get(name, b"")]
    return marks.of_flags(flags) if flags else None


def _added_fields(raw: bytes) -> tuple[dict[bytes, bytes], dict[bytes, bytes]]:
    """Return the marks and verdicts at the start of the header, and those at its end.

    Mail programs put theirs in these two places. One among the author's fields is the author's.
    """
    head = header.split(raw)[0]
    if not _MAY_BE_MARKED.search(b"\n" + head):
        return {}, {}
    lines = _FIELD_END.split(head.rstrip())

    def run(ordered: list[bytes]) -> dict[bytes, bytes]:
        named = ((name.lower(), value) for name, _, value in (f.partition(b":") for f in ordered))
        added = list(takewhile(lambda field: is_annotation(field[0].decode("latin-1")), named))
        return dict(reversed(added))  # of two, the outer one was added later

    return run(lines), run(lines[::-1])
