"""A small version of the simulated month in `scripts/benchmarks/month.py`."""

from importlib import import_module

import pytest
from support import PROJECT, mails

from spamfilter import Label

MESSAGES = [(label, raw) for label in Label for raw in mails(label.value, 500)]


@pytest.fixture
def month(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "scripts/benchmarks")
    return import_module("month")


def test_nightly_training_catches_as_much_as_the_true_labels(month):
    nightly, ideal = month.simulate(MESSAGES, month.Habit("", moved_later=0), seed=0)
    assert ideal.caught > 0.3
    assert nightly.caught == pytest.approx(ideal.caught, abs=0.01)
    assert nightly.lost <= ideal.lost
    assert (nightly.learned, nightly.wrong) == (ideal.learned, 0)


@pytest.mark.parametrize("is_spam_filed", [True, False], ids=["filed", "only marked"])
def test_late_corrections_leave_no_wrong_label(month, is_spam_filed):
    nightly, ideal = month.simulate(MESSAGES, month.Habit("", is_spam_filed), seed=0)
    assert nightly.wrong == 0
    assert 0.95 * ideal.learned <= nightly.learned <= ideal.learned
