"""Spam that SpamAssassin has attached to a report on it."""

import pytest
from support import in_spamassassins_report, mails

from spamfilter import Filter, Lesson
from spamfilter.mail.annotations import without_report

HAM, SPAM = mails("ham", 25), mails("spam", 25)


def test_the_original_is_learned_and_the_report_can_be_forgotten(tmp_path):
    reports = list(map(in_spamassassins_report, SPAM))
    with Filter(tmp_path / "plain") as plain, Filter(tmp_path / "wrapped") as wrapped:
        for model, spam in ((plain, SPAM), (wrapped, reports)):
            for pair in zip(HAM, spam, strict=True):
                model.learn_many(enumerate(map(Lesson, pair, ("ham", "spam"))))
        [unseen] = mails("ham", 1, first=99)
        # Only the report's own words could make the two models differ on this.
        probe = in_spamassassins_report(unseen)
        assert wrapped.classify(probe).log_odds == pytest.approx(
            plain.classify(probe).log_odds, abs=1
        )
        assert wrapped.forget(reports[0])


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_only_a_whole_report_is_unwrapped(ending):
    original = SPAM[0].replace(b"\n", ending)
    report = in_spamassassins_report(SPAM[0]).replace(b"\n", ending)
    assert without_report(report) == original
    for other in (original, report[:-20], in_spamassassins_report(b"").replace(b"\n", ending)):
        assert without_report(other) == other
