"""Order, mistakes and one-sided teaching must not cost ham."""

import shutil

import pytest
from support import DATA, called_spam, mails, results, teach

from spamfilter import Filter

HAM, SPAM = mails("ham", 200), mails("spam", 200)
NEW_HAM, NEW_SPAM = mails("ham", 200, first=1000), mails("spam", 200, first=1000)
PRESENT_DAY_HAM = [path.read_bytes() for path in sorted((DATA / "ham").iterdir())]


@pytest.fixture(scope="module")
def all_at_once(tmp_path_factory):
    with Filter(tmp_path_factory.mktemp("reference"), starter=False) as reference:
        teach(reference, ham=HAM, spam=SPAM)
        assert called_spam(reference, NEW_HAM) == 0
        assert called_spam(reference, NEW_SPAM) > 140
        yield reference


@pytest.fixture
def model(location):
    with Filter(location, starter=False) as empty:
        yield empty


def assert_as_good(model, reference):
    assert called_spam(model, NEW_HAM) == 0
    assert called_spam(model, NEW_SPAM) >= called_spam(reference, NEW_SPAM) - 20


def near_copy(raw):
    head, body = raw.split(b"\n\n")
    words = body.split()
    words[3], words[-3] = b"changed", b"words"
    return b"Received: by mx.example\n" + head.replace(b"<", b"<0") + b"\n\n" + b" ".join(words)


def test_spam_today_and_ham_tomorrow_is_the_same_model(model, all_at_once):
    teach(model, spam=SPAM[::-1])
    teach(model, ham=HAM)
    assert results(model, NEW_HAM + NEW_SPAM) == results(all_at_once, NEW_HAM + NEW_SPAM)


@pytest.mark.parametrize(("first", "second"), [("ham", "spam"), ("spam", "ham")])
def test_one_class_after_the_other_a_message_at_a_time(model, all_at_once, first, second):
    for label in (first, second):
        for raw in {"ham": HAM, "spam": SPAM}[label]:
            model.learn(raw, label)
    assert_as_good(model, all_at_once)


@pytest.mark.parametrize("in_bulk", [True, False])
def test_forgetting_a_mistake_undoes_it(model, all_at_once, in_bulk):
    mistakes = mails("spam", 40, first=500)
    teach(model, ham=HAM + mistakes, spam=SPAM)
    assert (model.forget_many(mistakes) if in_bulk else sum(map(model.forget, mistakes))) == 40
    assert_as_good(model, all_at_once)


@pytest.mark.parametrize("in_bulk", [True, False])
def test_relabelling_a_mistake_undoes_it(model, all_at_once, in_bulk):
    teach(model, ham=HAM + SPAM[:40], spam=SPAM[40:])
    for batch in [SPAM[:40]] if in_bulk else [[raw] for raw in SPAM[:40]]:
        teach(model, spam=batch)
    assert model.status().messages == {"ham": 200, "spam": 200}
    assert_as_good(model, all_at_once)


def test_reporting_only_spam_to_a_trained_model_loses_no_ham(model):
    teach(model, ham=HAM, spam=SPAM)
    for raw in mails("spam", 90, first=500):
        model.learn(raw, "spam")
    assert called_spam(model, NEW_HAM) == 0


@pytest.mark.parametrize("starter", [True, False])
@pytest.mark.parametrize("count", [1, 10, 500])
def test_teaching_only_spam_changes_only_those_messages_and_near_copies(location, count, starter):
    taught = mails("spam", count)
    with Filter(location, starter=starter) as model:
        before = [result.verdict for result in results(model, NEW_HAM + PRESENT_DAY_HAM)]
        teach(model, spam=taught)
        assert [result.verdict for result in results(model, NEW_HAM + PRESENT_DAY_HAM)] == before
        assert called_spam(model, taught + [near_copy(raw) for raw in taught]) == 2 * count


def test_a_shared_footer_does_not_make_a_copy(model):
    footer = HAM[0].split(b"\n\n")[1] + HAM[1].split(b"\n\n")[1]
    model.learn(b"Subject: offer\n\nCheap pills\n" + footer, "spam")
    note = b"Subject: meeting\n\nCan we move it to three tomorrow?\n" + footer
    assert model.classify(note).verdict == "unsure"


def test_one_word_messages_are_not_copies_of_each_other(model):
    words = sorted(set(b" ".join(HAM[:9]).split()))
    teach(model, spam=[b"Subject: " + word for word in words[::2]])
    assert called_spam(model, [b"Subject: " + word for word in words[1::2]]) == 0


def test_a_short_spam_does_not_condemn_other_short_mail(model):
    model.learn(b"From: winner@prize.example\nSubject: invoice 4471\n\nSee attached.\n", "spam")
    note = b"From: office@example.org\nSubject: minutes of the meeting\n\nSee attached.\n"
    assert model.classify(note).verdict == "unsure"


@pytest.mark.parametrize(
    ("label", "raw"), [("spam", NEW_HAM[0]), ("ham", NEW_SPAM[0])], ids=["s", "h"]
)
def test_a_correction_sticks(all_at_once, location, label, raw):
    shutil.copytree(all_at_once.status().location, location)
    with Filter(location) as model:
        assert model.classify(raw).verdict != label
        model.learn(raw, label)
        assert [result.verdict for result in results(model, [raw, near_copy(raw)])] == [label] * 2


@pytest.mark.parametrize("hams", [1, 20, 50])
def test_every_taught_message_gets_its_label_however_scarce_ham_is(model, hams):
    teach(model, ham=HAM[:hams], spam=SPAM)
    for raw in NEW_SPAM[:30]:
        model.learn(raw, "spam")
        assert model.classify(raw).verdict == "spam"


def test_a_few_wrong_labels_do_little_harm(model, all_at_once):
    teach(model, ham=HAM[4:] + SPAM[:4], spam=SPAM[4:] + HAM[:4])
    assert called_spam(model, NEW_HAM) == 0
    assert called_spam(model, NEW_SPAM) > 0.7 * called_spam(all_at_once, NEW_SPAM)


@pytest.mark.parametrize("label", ["ham", "spam"])
def test_a_correction_of_the_surest_verdict_sticks_through_a_refit(model, label):
    teach(model, ham=HAM, spam=SPAM)
    others = NEW_SPAM if label == "ham" else NEW_HAM
    raw = max(others, key=lambda other: abs(model.classify(other).log_odds))
    model.learn(raw, label)
    for more in ([], mails("ham", 100, first=300)):
        teach(model, ham=more)
        assert model.classify(raw).verdict == label
        assert model.classify(near_copy(raw)).verdict in (label, "unsure")
