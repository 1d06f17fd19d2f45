"""The starter judges alone at first, then advises, and at last is silent."""

import numpy as np
import pytest
from support import DATA, called_spam, mails, results, teach

from spamfilter import Filter
from spamfilter.bayes import tuning
from spamfilter.features.tokenizer import lead, said, tokenize
from spamfilter.store.shipped import load_starter

HAM, SPAM = (
    [path.read_bytes() for path in sorted((DATA / label).iterdir())] for label in ("ham", "spam")
)
PILLS = (DATA / "spam/pharmacy.eml").read_bytes()
NOTICE = (
    "Authentication-Results: mx.home.example; dmarc={proof}\n"
    "From: Fernbox <service@{domain}>\nTo: ann@home.example\nSubject: {subject}\n\n"
    "{text} https://{host}/account\n"
)
GENUINE = {"proof": "pass", "domain": "fernbox.example", "host": "www.fernbox.example"}
FORGED = {"proof": "fail", "domain": "a.b.xkqzvbtr.example", "host": "192.0.2.7"}
WARNING = {
    "subject": "Your payment failed",
    "text": "Your account will be suspended. Update your payment details now to keep your files.",
}


def test_it_spares_present_day_mail_and_knows_spam(location):
    with Filter(location) as model:
        assert called_spam(model, HAM) == 0
        assert called_spam(model, SPAM) >= len(SPAM) / 2
    assert not location.exists()


def test_it_tells_a_notice_from_its_forgery(location):
    with Filter(location) as model:
        genuine, forged = (NOTICE.format(**each, **WARNING).encode() for each in (GENUINE, FORGED))
        assert model.classify(genuine).log_odds < 0
        assert model.classify(forged).verdict == "spam"


def test_relations_alone_convict_nothing(location):
    raw = NOTICE.format(**FORGED, subject="qzx", text="qzx").encode()
    with Filter(location) as model:
        assert model.classify(raw).verdict == "unsure"


def test_it_knows_no_field_that_a_publisher_may_keep_or_drop(location):
    fields = b"Received: from a by b.example\nX-Mailer: Bulk 2\nDate: 1 May 2002 10:00 +0000\n"
    with Filter(location) as model:
        assert model.classify(fields + PILLS).log_odds == pytest.approx(
            model.classify(PILLS).log_odds
        )


@pytest.mark.parametrize("mark", ["redacted", "hxxp", "hxxps"])
def test_it_takes_no_publishers_mark_for_spam(mark):
    marked, other = tokenize([f"Subject: {word}\n\n{word}".encode() for word in (mark, "qzx")])
    assert len(lead(marked))
    assert load_starter().terms(np.setdiff1d(said(marked), other)).max() <= 0


def test_it_advises_a_small_model_on_what_that_was_not_taught(location):
    with Filter(location) as model, Filter(location, starter=False) as alone:
        teach(model, ham=mails("ham", 20), spam=mails("spam", 20))
        assert model.classify(PILLS).log_odds > alone.classify(PILLS).log_odds + 1
        assert called_spam(model, HAM) == 0


def test_lessons_silence_it_feature_by_feature(location):
    def advice():
        scorers = (each._judge().scorer for each in (model, alone))
        with_it, without = (scorer.breakdown(*tokenize([PILLS])).evidence for scorer in scorers)
        return np.abs(with_it - without).sum()

    with Filter(location) as model, Filter(location, starter=False) as alone:
        teach(model, ham=mails("ham", 20), spam=mails("spam", 20))
        before = advice()
        model.learn(PILLS, "spam")
        assert advice() < 0.9 * before


def test_a_large_model_does_without_it(location, monkeypatch):
    monkeypatch.setattr(tuning, "ADVISED_MESSAGES", 30)
    with Filter(location) as model, Filter(location, starter=False) as alone:
        teach(model, ham=mails("ham", 30), spam=mails("spam", 30))
        assert results(model, HAM + SPAM) == results(alone, HAM + SPAM)
