import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from imapclient import imap_utf7

from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.mailboxes import marks, names, places, rules
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.rules import Skip

FOLDERS = {
    Role.JUNK: ".Junk|.INBOX.spam|Junk E-mail|.[Gmail].Spam|Junk.mbox|Junk-1|Spam 2026|Spambox"
    "|.Archive.Spam|.Junk.2025|spam_2025-01.gz|.Courrier ind&AOk-sirable|.&BCEEPwQwBDw-|垃圾邮件"
    "|Nevyžádaná pošta|Levélszemét|Søppelpost|ISTENMEYEN|Ανεπιθύμητα|Roskaposti 2|Thư rác",
    Role.DOUBTFUL: "Old junk|Spam reports|MySpam|LearnAsSpam|SpamToCheck|Vanha roskaposti"
    "|旧垃圾邮件|.Junk.Not spam|.Spam.Ham|.Old junk.2025",
    Role.DISCARDED: ".Trash|Deleted Items|.Drafts|.Trash.Junk|Papierkorb|Trash-1|Old trash|Koš"
    "|Kuka|Papirkurv|Çöp kutusu|Κάδος απορριμμάτων|Roskakori|Thùng rác|.Sent.Trash",
    Role.SENT: ".Sent|.INBOX.Sent|Sent Items|sent-mail-2025|.Sent.Work|Gesendet|.Archive.Sent",
    Role.INBOX: "INBOX|Inbox.mbox.bz2|Posteingang|.maildir",
    Role.ARCHIVE: ".Archive|.Archives.2025|not-spam|NotJunk",
    Role.OTHER: ".Lists.spamassassin-users|Junkyard|Bulk orders|.INBOX.Shops|.Archive.Odd|Kos"
    "|Sentry|Consent|Sent by Anna|Binder",
}


@pytest.mark.parametrize("role", Role)
def test_folder_names(role):
    found = {name: places.of_folder(name) for name in FOLDERS[role].split("|")}
    assert found == dict.fromkeys(found, role)


@pytest.mark.parametrize(
    ("role", "table"),
    [
        (Role.JUNK, names.JUNK),
        (Role.DISCARDED, names.TRASH + names.DRAFTS),
        (Role.SENT, names.SENT),
        (Role.INBOX, names.INBOX),
        (Role.ARCHIVE, names.ARCHIVE),
    ],
)
def test_every_listed_name_has_one_role_however_it_is_stored(role, table):
    for name in table:
        forms = (name.upper(), unicodedata.normalize("NFD", name), imap_utf7.encode(name).decode())
        assert {places.of_folder(f".{form}") for form in forms} == {role}, name


@given(st.text(st.characters(min_codepoint=0xA0, codec="utf-8") | st.sampled_from("a&-+ ")))
def test_names_are_decoded_as_an_imap_library_encodes_them(name):
    assert places.readable(imap_utf7.encode(name).decode()) == name


@pytest.mark.parametrize("name", ["R&D-2025", "Q&A-list", "&AAo-", "Tom&Jerry-"])
def test_a_name_that_is_not_encoded_stays(name):
    assert places.readable(name) == name


def test_special_use_flags():
    assert places.of_flags([r"\HasNoChildren", r"\Sent"]) is Role.SENT
    assert places.of_flags([r"\Archive", r"\All"]) is Role.DISCARDED
    assert places.of_flags([r"\HasNoChildren"]) is None


@pytest.mark.parametrize(
    ("role", "flags", "verdict", "expected"),
    [
        (Role.INBOX, r"\Seen", None, Label.HAM),
        (Role.INBOX, r"\Answered", Verdict.UNSURE, Label.HAM),
        (Role.INBOX, "", None, Skip.UNREAD),
        (Role.INBOX, "$NotJunk", None, Skip.UNREAD),
        (Role.INBOX, r"\Seen $Junk", None, Skip.KEYWORD),
        (Role.INBOX, r"\Seen Junk $NotJunk", None, Skip.KEYWORD),
        (Role.INBOX, r"\Seen", Verdict.SPAM, Label.HAM),
        (Role.INBOX, "NonJunk", Verdict.SPAM, Skip.CALLED_SPAM),
        (Role.OTHER, "", None, Label.HAM),
        (Role.OTHER, r"\Recent", None, Skip.UNREAD),
        (Role.OTHER, "", Verdict.HAM, Skip.UNREAD),
        (Role.SENT, r"\Recent", None, Label.HAM),
        (Role.JUNK, "", Verdict.UNSURE, Label.SPAM),
        (Role.JUNK, r"\Seen $Junk", Verdict.SPAM, Skip.OWN_VERDICT),
        (Role.JUNK, "$NotJunk", None, Skip.KEYWORD),
        (Role.JUNK, r"\Deleted", None, Skip.DISCARDED),
        (Role.DOUBTFUL, r"\Seen", None, Skip.DOUBTFUL_FOLDER),
    ],
)
def test_labels_in_a_mailbox_with_read_marks_and_filing(role, flags, verdict, expected):
    found = marks.of_flags(flags.split())._replace(verdict=verdict)
    assert rules.as_inferred(role, found, has_read_marks=True, is_spam_filed=True) is expected


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (marks.Marks(seen=False), Label.HAM),
        (marks.Marks(seen=None, verdict=Verdict.HAM), Label.HAM),
        (marks.Marks(seen=False, verdict=Verdict.HAM), Skip.UNREAD),
        (marks.Marks(seen=True, junk=False, verdict=Verdict.SPAM), Skip.CALLED_SPAM),
    ],
)
def test_labels_in_an_inbox_with_neither(found, expected):
    label = rules.as_inferred(Role.INBOX, found, has_read_marks=False, is_spam_filed=False)
    assert label is expected


GMAIL = b"Received: from pc ([192.0.2.1])\n by smtp.gmail.com with ESMTPSA id 1\n"


@pytest.mark.parametrize(
    ("traces", "role"),
    [
        (b"", Role.SENT),
        (b"Return-Path: <me@example.org>\n" + GMAIL, Role.SENT),
        (b"Return-Path: <them@example.net>\n", Role.INBOX),
        (b"Delivered-To: me+Sent@example.org\n" + GMAIL, Role.INBOX),
        (b"Received: from there by mx.example.org with ESMTP id 2\n" + GMAIL, Role.INBOX),
        (GMAIL + b" by mx.example.org with ESMTP id 2\n", Role.INBOX),
        (b"X-Spamfilter: ham; probability=0.010\n", Role.INBOX),
    ],
)
def test_mail_that_was_delivered_is_not_sent_mail(traces, role):
    assert rules.role_of_message(Role.SENT, traces + b"Subject: hello\n\nHello.\n") is role


@pytest.mark.parametrize(
    ("field", "verdict"),
    [
        (b"x-spamfilter:  unsure; probability=0.500", Verdict.UNSURE),
        (b"X-Spamfilter: error", None),
        (b"X-Junk: Spam, tests=bogofilter, spamicity=1.000000, version=0.1.0", Verdict.SPAM),
        (b"X-Bogosity: Spam, tests=bogofilter, spamicity=1.000000, version=1.2.5", None),
    ],
)
def test_our_verdict_is_told_from_other_filters(field, verdict):
    assert marks.verdict_of(field + b"\nSubject: x\n\nX-Spamfilter: ham\n") is verdict


@pytest.mark.parametrize(
    ("spam", "unsure", "ham", "is_full"),
    [(40, 0, 0, True), (12, 27, 1, True), (7, 33, 0, False), (15, 5, 20, False), (2, 0, 0, False)],
)
def test_when_a_folder_is_full_of_spam(spam, unsure, ham, is_full):
    verdicts = [Verdict.SPAM] * spam + [Verdict.UNSURE] * unsure + [Verdict.HAM] * ham
    assert rules.is_full_of_spam(verdicts) is is_full
