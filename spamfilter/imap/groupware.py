"""Recognise the calendars, contacts and the like that Exchange and others serve as mail."""

import re
from collections.abc import Collection

from spamfilter.mail import header
from spamfilter.mailboxes.places import plain


def _names(text: str) -> frozenset[str]:
    return frozenset(map(plain, text.split(",")))


_CALENDARS = _names("""
    Calendar, Kalender, Calendrier, Calendario, Calendário, Agenda, Kalenteri, Kalendarz, Kalendář,
    Naptár, Takvim, Ημερολόγιο, Календарь, Календар, 予定表, 日历, 行事曆, 일정
""")
_CONTACTS_AND_TASKS = _names("""
    Contacts, Kontakte, Contactos, Contatos, Contatti, Contactpersonen, Kontakter, Kontaktpersoner,
    Yhteystiedot, Kontakty, Névjegyek, Névjegyalbum, Kişiler, Επαφές, Контакты, Контакти, 連絡先,
    联系人, 連絡人, 연락처, Tasks, Aufgaben, Tâches, Tareas, Tarefas, Attività, Taken, Uppgifter,
    Opgaver, Oppgaver, Tehtävät, Zadania, Úkoly, Feladatok, Görevler, Εργασίες, Задачи, Завдання,
    タスク, 任务, 工作, 작업
""")
_OTHERS = _names("""
    Notes, Notizen, Notas, Note, Notities, Anteckningar, Заметки, メモ, 便笺, Journal, Diario,
    Logboek, Дневник, Suggested Contacts, Conversation History, Historique des conversations,
    Verlauf der Unterhaltung, Historial de conversaciones, Sync Issues, Synchronisierungsprobleme,
    Problèmes de synchronisation, Problemas de sincronización, RSS Feeds, RSS-Feeds, Flux RSS
""")

_kinds = header.field_finder(
    ("from", "content-type", "content-class", "x-kolab-type", "x-uniform-type-identifier")
)
_RECEIVED = header.fields_named(("received",))
_ITEM = re.compile(
    rb"from:\s*\"?microsoft exchange server"  # its stand-in for what it cannot convert
    rb"|content-type:\s*text/(calendar|(x-)?vcard)"
    rb"|content-class:\s*urn:content-classes:(appointment|person|group|task|note)\b"
    rb"|x-kolab-type:|x-uniform-type-identifier:\s*com\.apple\.mail-note",
    re.IGNORECASE,
)


def folders_among(top_names: Collection[str], greeting: str) -> set[str]:
    """Pick the groupware folders among an account's top-level names.

    Only an account that looks like Exchange has any: elsewhere, "Contacts" may well hold mail.
    """
    found = set(map(plain, top_names))
    if "Microsoft Exchange" in greeting or (found & _CALENDARS and found & _CONTACTS_AND_TASKS):
        known = _CALENDARS | _CONTACTS_AND_TASKS | _OTHERS
        return {name for name in top_names if plain(name) in known}
    return set()


def is_item(raw: bytes) -> bool:
    """Tell a calendar entry, contact or note from mail, such as a delivered invitation."""
    head = header.split(raw)[0]
    return not _RECEIVED.search(head) and any(_ITEM.match(b":".join(f)) for f in _kinds(head))
