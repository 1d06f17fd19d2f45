"""What a folder's name, and the marks that a mail client leaves, say about a message."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum

from spamfilter.mail import fields, header
from spamfilter.mail.patterns import lazy
from spamfilter.mailboxes.marks import verdict_of


class Role(Enum):
    """Where its owner keeps a message. A later member overrides an earlier one."""

    KEPT = 0
    JUNK = 1
    DISCARDED = 2
    """Trash, drafts and mail marked deleted, which may be anything."""


_JUNK_NAMES = frozenset({
    "junk", "spam", "junk mail", "junk email", "junk e-mail", "junk-e-mail", "junk-mail",
    "junkmail", "bulk", "bulk mail", "caughtspam", "probably-spam", "almost-certainly-spam",
    "quarantine", "spamverdacht", "unerwünscht", "courrier indésirable", "indésirables",
    "pourriel", "pourriels", "correo no deseado", "no deseado", "posta indesiderata",
    "lixo eletrônico", "lixo eletrónico", "ongewenste e-mail", "ongewenst", "skräppost",
    "roskaposti", "wiadomości-śmieci", "спам", "нежелательная почта", "迷惑メール", "垃圾邮件",
    "垃圾郵件", "스팸", "스팸함", "정크 메일",
})  # fmt: skip
DISCARDED_NAMES = frozenset({
    "trash", "bin", "deleted", "deleted items", "deleted messages", "wastebasket", "draft",
    "drafts", "papierkorb", "gelöschte elemente", "gelöschte objekte", "entwürfe", "corbeille",
    "éléments supprimés", "brouillons", "papelera", "elementos eliminados", "borradores", "cestino",
    "posta eliminata", "bozze", "lixeira", "itens excluídos", "rascunhos", "prullenbak",
    "verwijderde items", "concepten", "papperskorgen", "utkast", "kosz", "корзина", "удаленные",
    "черновики", "ゴミ箱", "下書き", "已删除", "已删除邮件", "草稿", "草稿箱", "휴지통",
})  # fmt: skip

_MODIFIED_UTF_7 = lazy(r"&([A-Za-z0-9+,]+)-")  # RFC 3501 section 5.1.3
_MAILDIR_DISCARDED = lazy(r"[:;!]2,[A-Z]*[DT][A-Za-z]*$")
_mbox_marks = header.finder_of(("x-gmail-labels", "x-status", "x-mozilla-status", "x-imap"))
_MOZILLA_EXPUNGED = lazy(rb"[0-9a-f]{3}[89a-f]", re.IGNORECASE)  # bit 0x0008


def strongest(roles: Iterable[Role]) -> Role:
    """Combine the roles of nested folders and of marks."""
    return max(roles, key=lambda role: role.value, default=Role.KEPT)


def of_folder(name: str) -> Role:
    """Read one name, such as `Junk`, `.INBOX.Spam` or `Trash.mbox`."""
    decoded = _MODIFIED_UTF_7.sub(
        lambda run: f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace"), name
    )
    return strongest(map(_of_name, decoded.split(".")))


def _of_name(name: str) -> Role:
    name = unicodedata.normalize("NFC", name).strip().casefold()  # macOS splits accents off
    if name in DISCARDED_NAMES:
        return Role.DISCARDED
    return Role.JUNK if name in _JUNK_NAMES else Role.KEPT


def of_maildir_file(name: str) -> Role:
    """Read the trashed and draft flags in a Maildir file's name."""
    return Role.DISCARDED if _MAILDIR_DISCARDED.search(name) else Role.KEPT


def of_mbox_message(raw: bytes) -> Role:
    """Read Gmail's labels and the deleted marks. Only in an mbox are these the client's own."""
    roles: list[Role] = []
    for name, value in _mbox_marks(header.split(raw)[0]):
        match name.lower():
            case b"x-gmail-labels":
                [(_, labels)] = fields.decode(b"Labels:" + value, "", [])
                roles += map(_of_name, labels.split(","))
            case b"x-imap":  # the "folder internal data" that Dovecot and UW IMAP put first
                roles.append(Role.DISCARDED)
            case b"x-status" if b"D" in value:
                roles.append(Role.DISCARDED)
            case b"x-mozilla-status" if _MOZILLA_EXPUNGED.match(value.strip()):
                roles.append(Role.DISCARDED)
    return strongest(roles)


def has_gmail_labels(raw: bytes) -> bool:
    """Tell whether a message comes from Google Takeout."""
    marks = _mbox_marks(header.split(raw)[0])
    return any(name.lower() == b"x-gmail-labels" for name, _ in marks)


def we_called_spam(raw: bytes) -> bool:
    """Tell whether the message carries our own spam verdict."""
    return verdict_of(raw) == "spam"
