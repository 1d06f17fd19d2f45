import pytest
from hypothesis import given
from hypothesis import strategies as st
from imapclient import imap_utf7
from support import mails

from spamfilter.bayes.verdict import Label
from spamfilter.errors import UnreadableError, UsageError
from spamfilter.imap import decisions
from spamfilter.imap.address import Address, parse_url
from spamfilter.imap.decisions import AccountUsage, Location, Observation, Record, State, key_of
from spamfilter.imap.folders import Folder, LabelledFolder, Layout
from spamfilter.mailboxes.marks import Marks
from spamfilter.mailboxes.places import Role


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("imaps://me@Example.org", Address("me", "example.org", 993, True)),
        ("IMAP://me@example.org@[::1]/", Address("me@example.org", "::1", 143, False)),
        ("imap://me%40example.org@host:1143", Address("me@example.org", "host", 1143, False)),
    ],
)
def test_urls(url, address):
    assert parse_url(url) == address


@pytest.mark.parametrize(
    "url",
    [
        "imaps://me:secret@host",
        "imaps://me:secret/x@host",
        "imaps://me:secret#x@host",
        "me:secret@host",
        "https://secret@host:1",
        "imaps://secret",
        "imaps://secret@host/INBOX",
        "imaps://secret%0D%0A@host",
        "imaps://secret@a..b",
        "imaps://secret@a b",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(UsageError) as refusal:
        parse_url(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("host", ["localhost.example.org", "127.0.0.1.example.org", "192.0.2.1"])
def test_only_loopback_is_loopback(host):
    assert not parse_url(f"imap://me@{host}").is_loopback


def layout(*names, delimiter="/", **flags):
    folders = [Folder(name, delimiter) for name in names]
    folders += [Folder(name, delimiter, frozenset({f"\\{flag}"})) for flag, name in flags.items()]
    return Layout(folders)


def test_spam_goes_to_the_flagged_folder_or_else_the_plainest():
    assert layout("INBOX", "Spam", junk="Trash/Muck").junk().name == "Trash/Muck"
    assert layout("INBOX", "Bulk", "A/Junk", "Spam", "Spam/2020").junk().name == "Spam"
    assert layout("INBOX", "Junk 2020", "Levélszemét").junk().name == "Levélszemét"
    assert layout("INBOX", "INBOX.spam", delimiter=".").junk().name == "INBOX.spam"
    with pytest.raises(UnreadableError, match="no Junk folder"):
        layout("INBOX", "Trash/Junk", "Not spam").junk()


def test_views_of_other_folders_are_skipped():
    choices = layout("INBOX", all="Everything", flagged="Starred", noselect="Parent").inferred()
    labels = {choice.folder.name: choice.label for choice in choices}
    assert labels == {"INBOX": "ham", "Everything": None, "Starred": None}


@given(st.text(min_size=1))
def test_any_name_is_found_whether_encoded_well_or_not(name):
    for wire_name in (imap_utf7.encode(name).decode(), name):
        folder = Folder(wire_name, "/")
        assert Layout([folder]).find(folder.name) == folder


def test_a_key_survives_a_move_but_not_another_delivery():
    [raw] = mails("spam", 1)
    first, second = (b"Received: by mx;\n\tid %d\n" % number + raw for number in (1, 2))
    assert key_of(first) == key_of(b"X-TUID: 1\r\n" + first.replace(b"\n", b"\r\n"))
    assert key_of(first) != key_of(second)
    assert key_of(first).identity == key_of(second).identity


def places(folder):
    return st.builds(Location, st.just(folder), st.integers(1, 2), st.integers(1, 2))


def sightings(folder, records):
    flags = dict.fromkeys(("has_left", "is_flagged", "is_recent", "predates_import"), st.booleans())
    copies = st.frozensets(st.sampled_from(State))
    return st.builds(
        Observation, places(folder), records, copies=copies, marks=st.from_type(Marks), **flags
    )


MOVED = st.builds(Record, st.just(State.MOVED), st.none() | places("Junk"), places("INBOX"))
WAS_IN_JUNK = st.just(Record(State.RESCUED)) | st.builds(
    Record, st.sampled_from([State.JUNK, State.MOVED]), places("Junk"), st.none() | places("INBOX")
)


@given(sightings("Junk", MOVED), st.booleans())
def test_what_we_moved_is_never_learned_in_junk(seen, either):
    choice = LabelledFolder(Folder("Junk"), Role.JUNK, Label.SPAM, either)
    training = decisions.in_training(seen, choice, AccountUsage(), is_rescan=True)
    for step in (training, decisions.watching_junk(seen, is_backlog=either)):
        assert (step.label, step.record.state) == (None, State.MOVED)


@given(sightings("INBOX", WAS_IN_JUNK))
def test_what_was_in_junk_is_never_judged_and_is_ham_only_once_it_has_left(seen):
    step = decisions.watching_inbox(seen, is_trained=True, may_be_rescued=False)
    assert not step.judge
    assert step.label is None or (step.label is Label.HAM and seen.has_left)


@given(sightings("INBOX", st.none() | MOVED | st.just(Record(State.WAITING))))
def test_an_untrained_model_judges_nothing(seen):
    assert not decisions.watching_inbox(seen, is_trained=False, may_be_rescued=False).judge
