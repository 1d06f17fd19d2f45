import random

import pytest
from support import mails, results, teach

from spamfilter import Filter, Lesson
from spamfilter.bayes import tuning
from spamfilter.mail.identity import identify
from spamfilter.model import review as review_module

HAM, SPAM = mails("ham", 200), mails("spam", 60)
PROBES = mails("ham", 5, first=500) + mails("spam", 5, first=500)


@pytest.fixture
def model(location):
    with Filter(location, starter=False) as model:
        yield model


def tagged(**raws_by_tag):
    return [(tag, raw) for tag, raws in raws_by_tag.items() for raw in raws]


def skip_all(review):
    while review.question():
        review.skip()
    return [tag for tag, _ in review.answers]


def variants(raw, count):
    """As a campaign sends it: other senders, and a word of its own at each end of the body."""
    head, body = raw.split(b"\n\n")
    return [
        head.replace(b"From: ", b"From: v%d" % n) + b"\n\n%b code%c\n" % (body, 97 + n)
        for n in range(count)
    ]


def test_the_unsure_message_is_found_among_many_sure_ones(model, monkeypatch):
    monkeypatch.setattr(tuning, "REVIEW_POOL", 20)
    teach(model, ham=HAM[:60], spam=SPAM)
    sure = [
        r for r, x in zip(HAM[60:], results(model, HAM[60:]), strict=True) if x.verdict == "ham"
    ]
    odd = b"Subject: zebra\n\nquite another kind of text, of which nothing is known"
    question = model.review(tagged(sure=sure[:70], odd=[odd], surely=sure[70:])).question()
    assert question == ("odd", odd, model.classify(odd))
    assert question.result.verdict == "unsure"


def test_the_scarce_class_gets_its_share_of_the_questions(model):
    teach(model, ham=HAM[:5], spam=SPAM[:5])
    review = model.review(tagged(ham=HAM[5:], spam=SPAM[5:25]))
    for _ in range(20):
        review.answer(review.question().tag)
    assert [label for _, label in review.answers].count("spam") >= 6  # 2 at random


def test_a_common_kind_is_asked_about_before_a_lone_message_but_not_twice_running(model):
    def kind(name, count):
        words, chance = (
            [f"{name}{letter}" for letter in "abcdefghijklmnopqrstuvwx"],
            random.Random(0),
        )
        return [f"\n{' '.join(chance.sample(words, 18))}".encode() for _ in range(count)]

    mail = tagged(lone=kind("lo", 1), some=kind("so", 8), many=kind("mani", 12), few=kind("fe", 1))
    assert skip_all(model.review(mail))[:2] == ["many", "some"]


def test_near_copies_are_asked_about_once_also_in_a_later_review(model):
    mail = tagged(
        campaign=variants(SPAM[0], 9), note=variants(b"From: a\n\nCall me back today", 1) * 2
    )
    assert sorted(skip_all(model.review(mail))) == ["campaign", "note"]
    model.learn(mail[0][1], "spam")
    assert skip_all(model.review(mail)) == ["note"]


def test_a_copy_that_is_read_after_the_question_is_not_asked_about(model):
    first, second = variants(SPAM[0], 2)
    review = model.review(tagged(first=[first] * 40, second=[second]))
    review.question(reading_seconds=0)
    review.skip()
    assert review.question() is None


def test_short_notes_under_one_footer_are_each_asked_about(model):
    footer = b" ".join(HAM[0].split()[-40:])
    notes = [b"Subject: %b\n\n%b\n%b" % (note[:20], note, footer) for note in (
        b"lunch is at noon on friday in the usual place, all are welcome",
        b"the build fails again since the last merge, who can look",
    )]  # fmt: skip
    assert len(skip_all(model.review(enumerate(notes)))) == 2


def test_what_the_site_or_the_user_has_taught_is_not_asked_about(model):
    model.learn_many([(None, Lesson(b"Subject: a\n\nsite", "ham", inferred=True))])
    model.for_user("pat").learn(b"Subject: b\n\nuser", "spam")
    mail = tagged(site=[b"Subject: a\n\nsite"], pat=[b"Subject: b\n\nuser"], empty=[b" "])
    assert skip_all(model.for_user("pat").review(mail)) == []
    assert skip_all(model.for_user("kim").review(mail)) == ["pat"]


def test_mail_that_a_list_decides_is_not_asked_about(model):
    model.block(["@example.net"])
    mail = tagged(
        blocked=[b"From: a@example.net\n\nfirst"], other=[b"From: a@example.com\n\nsecond"]
    )
    assert skip_all(model.review(mail)) == ["other"]


def test_a_message_that_is_taught_during_the_review_is_not_asked_about(model):
    review = model.review(enumerate([b"\nfirst", b"\nsecond"]))
    review.question()
    teach(model, ham=[b"\nfirst", b"\nsecond"])
    review.skip()
    assert review.question() is None


@pytest.mark.parametrize("user", ["", "pat"])
def test_undo_restores_the_scores(store, user):
    with Filter(store) as site:
        model = site.for_user(user)
        teach(model, ham=HAM[:25], spam=SPAM[:25])
        before = model.status().messages, results(model, PROBES)
        review = model.review(enumerate(PROBES))
        first = review.question()
        review.answer("spam")
        review.question()
        review.answer("ham")
        assert results(model, PROBES) != before[1]
        assert [review.undo() for _ in range(3)] == [True, True, False]
        assert (model.status().messages, results(model, PROBES)) == before
        assert review.question() == first
        assert len(skip_all(review)) == len(PROBES)


@pytest.mark.parametrize("answer", ["ham", "spam"])
def test_undo_restores_what_a_trainer_taught_while_the_question_was_open(model, answer):
    def entry():
        return model._folder.find_all(b"", [identify(HAM[0])])[identify(HAM[0])].entry

    review = model.review([(None, HAM[0])])
    review.question()
    model.learn_many([(None, Lesson(HAM[0], "ham", inferred=True, sent=True))])
    earlier = entry()
    review.answer(answer)
    assert entry() != earlier
    review.undo()
    assert entry() == earlier


def test_the_first_question_need_not_wait_for_all_the_mail(model):
    mail = iter(tagged(ham=HAM))
    review = model.review(mail)
    assert review.question(reading_seconds=0)
    assert len(list(mail)) > len(HAM) / 2


def test_large_mail_is_kept_only_as_far_as_there_is_room(model, monkeypatch):
    monkeypatch.setattr(review_module, "POOL_BYTES", 5 * max(map(len, HAM)))
    assert 5 <= len(skip_all(model.review(enumerate(HAM)))) < 20


def test_a_bad_answer_leaves_the_question_open(model):
    review = model.review([("one", HAM[0])])
    with pytest.raises(RuntimeError, match="no question is open"):
        review.answer("ham")
    question = review.question()
    with pytest.raises(ValueError, match="not a label"):
        review.answer("junk")
    assert (review.question(), review.answers) == (question, [])
