import io
import time

import pytest
from support import mails, report, spamfilter, teach

from spamfilter import Filter
from spamfilter.bayes import tuning

HAM, SPAM = mails("ham", 30), mails("spam", 30)
DAY = 86_400


@pytest.fixture
def days_ago(monkeypatch):
    """Set the clock back, or with 0 to the present."""
    now = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: now() - days * DAY)


@pytest.mark.parametrize(
    ("ham", "spam", "expected"),
    [
        (0, 0, ["untrained"]),
        (30, 0, ["too_little_spam"]),
        (19, 20, ["too_little_ham"]),
        (3, 3, ["too_little_ham", "too_little_spam"]),
        (20, 20, []),
        (260, 25, ["too_little_spam"]),
    ],
)
def test_a_scarce_class_is_named_with_the_command_that_teaches_it(location, ham, spam, expected):
    with Filter(location) as model:
        teach(model, ham=mails("ham", ham), spam=mails("spam", spam))
        advice = model.status().advice
    assert list(advice) == expected
    for name, text in advice.items():
        assert (
            f"spamfilter train {name.replace('too_little_', '--').replace('untrained', '')}" in text
        )


def test_a_user_is_advised_on_their_own_layer(store):
    with Filter(store) as site:
        teach(site, ham=HAM, spam=SPAM)
        pat = site.for_user("Pat O'Neil")
        assert pat.status().advice == {}
        teach(pat, spam=mails("spam", 20, first=100))
        [(name, text)] = pat.status().advice.items()
        assert site.status().advice == {}
    assert name == "too_little_ham"
    assert text.endswith("""spamfilter train --user 'pat o'"'"'neil' --ham PATH""")


def test_months_without_a_lesson_are_told_until_the_next(store, days_ago):
    with Filter(store) as site:
        days_ago(200)
        teach(site, ham=HAM, spam=SPAM)
        days_ago(0)
        assert time.time() - site.status().last_lesson_at == pytest.approx(200 * DAY, abs=600)
        assert "no lesson for 6 months" in (text := report("status")["advice"]["stale"])
        assert text in spamfilter("status").stdout.decode()

        site.export_to(backup := io.BytesIO())
        with Filter("restored") as restored:
            restored.import_from(io.BytesIO(backup.getvalue()))
            assert list(restored.status().advice) == ["stale"]

        pat = site.for_user("pat")
        assert "stale" in pat.status().advice
        pat.learn(b"Subject: new\n\nnew", "spam")
        assert ("stale" in pat.status().advice, "stale" in site.status().advice) == (False, True)
        site.learn(b"Subject: new\n\nnew", "spam")
        assert site.status().advice == site.for_user("lee").status().advice == {}


def test_a_full_model_is_told_until_its_cap_is_raised(store):
    with Filter(store, max_megabytes=25) as model:
        teach(model, ham=mails("ham", 600), spam=mails("spam", 600))
        assert "--max-size 50" in model.status().advice["full"]
        assert list(model.for_user("pat").status().advice) == ["full"]
    with Filter(store, max_megabytes=50) as model:
        model.learn(b"Subject: new\n\nnew", "spam")
        assert model.status().advice == {}


def test_a_full_layer_is_told(location, monkeypatch):
    monkeypatch.setattr(tuning, "LAYER_BYTES", 200_000)
    with Filter(location) as site:
        teach(pat := site.for_user("pat"), ham=HAM, spam=SPAM)
        assert list(pat.status().advice) == ["layer_full"]
