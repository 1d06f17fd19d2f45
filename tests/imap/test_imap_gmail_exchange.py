"""Gmail's labels and Exchange's folders, imitated by a relay in front of Dovecot."""

import re

import pytest
from accounts import SEEN, events, labels, taught, written_to, wrote_to
from support import mails

HAM, SPAM = mails("ham", 10), mails("spam", 10)
ALL_MAIL, SENT = "[Gmail].All Mail", "[Gmail].Sent Mail"
STAND_IN = (
    b"From: Microsoft Exchange Server\nTo: reader@example.org\n"
    b"Subject: Retrieval using the IMAP4 protocol failed for the following message: 81\n\n"
    b"The server couldn't retrieve the following message.\n"
)
EVENT = b"Subject: Dentist\nContent-Type: text/calendar\n\nBEGIN:VCALENDAR\nEND:VCALENDAR\n"


class Gmail:
    """Shows each message in All Mail too, and answers X-GM-LABELS there."""

    def __init__(self, account, relay):
        self._account = account
        self._relay = relay
        self._labels = []
        account.put(ALL_MAIL, [])
        relay.answering = self._answering
        relay.instead = self._instead

    def put(self, raws, folders, flags=()):
        names = (
            rb"\\Inbox" if f == "INBOX" else rb"\\Sent" if f == SENT else f.encode()
            for f in folders
        )
        self._labels += [b" ".join(b'"%b"' % name for name in names)] * len(raws)
        for folder in (*folders, ALL_MAIL):
            self._account.put(folder, raws, flags)

    def _answering(self, line):
        if line.startswith(b"* LIST") and b"All Mail" in line:
            return line.replace(b"(", rb"(\All ", 1)
        line = line.replace(b"\\Recent", b"")  # Gmail has no such flag
        return line.replace(b" IMAP4rev1 ", b" IMAP4rev1 X-GM-EXT-1 ")

    def _instead(self, line):
        if not (asked := re.search(rb"FETCH ([\d,]+) \(X-GM-LABELS\)", line)):
            return None
        is_all_mail = b"All Mail" in self._relay.sent(b" EXAMINE ")[-1]
        answers = (
            b"* %d FETCH (UID %d X-GM-LABELS (%b))\r\n"
            % (uid, uid, self._labels[uid - 1] if is_all_mail else b"")
            for uid in map(int, asked[1].split(b","))
        )
        return b"".join(answers) + b"TAG OK Success"


@pytest.fixture
def gmail(account, relay):
    return Gmail(account, relay)


def test_all_mail_does_not_teach_unread_mail_of_the_inbox(account, gmail, location):
    gmail.put(HAM[:1], ["INBOX"], [SEEN])
    gmail.put(HAM[1:2], [])
    gmail.put(SPAM[:2], ["INBOX"])
    assert account.train()["messages"] == {"ham": 2, "spam": 0}
    assert account.train("--rescan", "--skip", "INBOX")["messages"]["ham"] == 2
    account.mark(ALL_MAIL, SPAM[:1], SEEN)
    account.train()
    assert [taught(location, raw) for raw in SPAM[:2]] == ["inferred ham", None]


def test_all_mail_leaves_new_mail_for_watch_to_judge(account, gmail, mail, location):
    account.watch()
    gmail.put(mail.spam[:1], ["INBOX"])
    account.train()
    assert events(account.watch()) == ["moved"]
    assert taught(location, mail.spam[0]) is None


@pytest.mark.usefixtures("pauses")
def test_without_labels_unread_mail_may_be_in_the_inbox(account, relay, gmail):
    gmail.put(HAM[:1], [], [SEEN])
    gmail.put(SPAM[:1], ["INBOX"])
    relay.instead = lambda _line: None  # so Dovecot refuses to fetch them
    assert account.train()["messages"]["ham"] == 1


def test_all_mail_does_not_teach_what_its_label_holds_back(account, gmail, mail):
    gmail.put(mail.spam[:3], ["Odds"], [SEEN])
    gmail.put(mail.spam[3:4], ["Old junk"], [SEEN])
    gmail.put(mail.ham[:1], ["Private"], [SEEN])
    gmail.put(mail.ham[1:2], ["2024"], [SEEN])
    assert account.train("--skip", "Private")["learned"] == {"ham": 1, "spam": 0}


def test_a_move_from_spam_to_a_doubtful_label_is_no_rescue(account, gmail, mail, location):
    account.put("Junk", mail.spam[:2])
    account.watch()
    account.mark("Junk", mail.spam[:2], rb"\Deleted")
    gmail.put(mail.spam[:1], ["Old junk"])
    gmail.put(mail.spam[1:2], [])
    account.watch()
    account.train()
    assert [taught(location, raw) for raw in mail.spam[:2]] == [None, "given ham"]


@pytest.mark.parametrize("is_shown_in_imap", [True, False])
def test_gmails_sent_mail_names_correspondents(account, gmail, location, is_shown_in_imap):
    gmail.put([written_to("ada")], [SENT], [SEEN])
    # Gmail files mail with a forged From as sent.
    gmail.put([b"Received: by mx.google.com\n" + written_to("eve")], [SENT, "INBOX"], [SEEN])
    gmail.put([written_to("bob")], [], [SEEN])
    if not is_shown_in_imap:
        with account.client() as client:
            client.delete_folder(SENT)
    account.train()
    assert [wrote_to(location, who) for who in ("ada", "eve", "bob")] == [True, False, False]


@pytest.mark.parametrize(
    "names",
    [
        ["Calendar", "Calendar.Birthdays", "Contacts", "Tasks", "Notes", "Sync Issues.Conflicts"],
        ["Calendrier", "Contacts", "Tâches"],
    ],
)
def test_exchanges_own_folders_are_not_mail(account, names):
    for name, raw in zip([*names, "Work.Calendar"], HAM, strict=False):
        account.keep(name, [raw])
    summary = account.train()
    assert (summary["messages"]["ham"], summary["skipped"]["not_mail"]) == (1, len(names))
    assert account.train("--ham", "Contacts")["learned"]["ham"] == 1


def test_one_such_name_counts_only_on_exchange(account, relay):
    account.keep("Contacts", HAM[:1])
    assert labels(account.train("--dry-run"))["Contacts"] == ("ham", 1)
    relay.answering = lambda line: line.replace(b"ready.", b"The Microsoft Exchange IMAP4 service")
    assert labels(account.train())["Contacts"] == ("skipped", 1)


def test_items_are_not_mail_under_any_name(account, location):
    invitation = b"Received: by mx\nFrom: ada@example.net\n" + EVENT
    account.keep("Dagbók", [STAND_IN, EVENT, invitation])
    summary = account.train()
    assert (summary["messages"]["ham"], summary["skipped"]["not_mail"]) == (1, 2)
    assert taught(location, invitation) == "inferred ham"
