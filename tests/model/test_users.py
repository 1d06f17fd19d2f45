import pytest
from support import called_spam, mails, report, results, spamfilter, teach

from spamfilter import Filter
from spamfilter.bayes import tuning

NEW_HAM, NEW_SPAM = mails("ham", 150, first=1000), mails("spam", 50, first=1000)


def from_shop(raw):
    return b"From: The Shop <news@shop.example>\n" + raw.split(b"\n", 1)[1] + b"our weekly offers\n"


def from_strangers(raws):
    return [raw.replace(b"From: sender", b"From: stranger%d." % n) for n, raw in enumerate(raws)]


@pytest.fixture
def site(store):
    with Filter(store) as model:
        teach(model, ham=mails("ham", 150), spam=mails("spam", 150))
        yield model


def test_one_users_training_changes_nobody_elses_verdicts(site):
    probes = NEW_HAM[:20] + NEW_SPAM[:20]
    before, pat = results(site, probes), site.for_user("Pat")
    assert results(pat, probes) == before
    assert (pat.learn(NEW_HAM[0], "spam"), pat.learn(NEW_SPAM[0], "ham")) == ("learned",) * 2
    corrected = results(site.for_user("pat"), [NEW_HAM[0], NEW_SPAM[0]])
    assert [result.verdict for result in corrected] == ["spam", "ham"]
    assert results(site, probes) == results(site.for_user("sam"), probes) == before
    assert (pat.status().messages, site.status().users) == ({"ham": 1, "spam": 1}, 1)
    assert pat.forget_many([NEW_HAM[0], NEW_SPAM[0], mails("ham", 1)[0]]) == 2
    assert results(pat, probes) == before
    site.verify()


@pytest.mark.parametrize("looks_like", ["spam", "ham"])
def test_a_hundred_spam_reports_lose_no_unrelated_ham(site, looks_like):
    pat, reports = site.for_user("pat"), from_strangers(mails(looks_like, 100, first=2000))
    teach(pat, spam=reports)
    assert called_spam(pat, reports) == 100
    assert called_spam(pat, NEW_HAM) <= called_spam(site, NEW_HAM)


def test_reporting_a_newsletter_catches_its_next_issues(site):
    pat, issues = site.for_user("pat"), list(map(from_shop, mails("ham", 30, first=2000)))
    teach(pat, spam=issues[:10])
    assert called_spam(site, issues[10:]) == 0
    assert called_spam(pat, issues[10:]) > 10
    explanation = pat.explain(issues[-1])
    assert explanation.result == pat.classify(issues[-1])
    assert "(you reported its sender several times)" in [
        clue.name for clue in explanation.clues[:2]
    ]
    word = next(clue.name for clue in explanation.clues if clue.interval)
    assert word in ("from:shop", "from:news", "from:the", "weekly", "offers")


def test_a_user_who_teaches_both_classes_needs_no_site(location):
    with Filter(location, starter=False) as model:
        pat = model.for_user("pat")
        teach(pat, ham=mails("ham", 100), spam=from_strangers(mails("spam", 100)))
        assert called_spam(pat, NEW_HAM) == 0
        assert called_spam(pat, NEW_SPAM) > 5


def test_a_layer_is_fitted_beside_the_sites_latest_mail(site, store):
    site.for_user("early").learn(NEW_HAM[0], "spam")
    teach(site, ham=NEW_HAM[50:], spam=NEW_SPAM[10:])
    site.for_user("pat").learn(NEW_HAM[0], "spam")
    with Filter(store) as fresh:
        fresh.for_user("sam").learn(NEW_HAM[0], "spam")
        pat, sam = (results(fresh.for_user(name), NEW_HAM[1:20]) for name in ("pat", "sam"))
        assert pat == sam != results(fresh.for_user("early"), NEW_HAM[1:20])


def test_a_layer_is_bounded(site, monkeypatch):
    monkeypatch.setattr(tuning, "LAYER_BYTES", 100_000)
    pat = site.for_user("pat")
    teach(pat, spam=[*NEW_SPAM, NEW_HAM[0]])
    assert 20 < pat.status().pruned["spam"] < 50
    assert pat.classify(NEW_HAM[0]).verdict == "spam"
    site.verify()


@pytest.mark.parametrize("name", ["../../up", "/etc/x", "a'; --", "ü\udcff"])
def test_a_name_is_only_a_name(tmp_path, name):
    assert spamfilter("train", "--spam", "-", "--user", name, stdin=NEW_HAM[0]).returncode == 0
    assert report("classify", "--user", name, stdin=NEW_HAM[0])["verdict"] == "spam"
    assert report("classify", stdin=NEW_HAM[0])["verdict"] != "spam"
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "ledger.sqlite3"]


def test_a_correction_of_the_layers_own_mistake_outlives_pruning(location, monkeypatch):
    monkeypatch.setattr(tuning, "LAYER_BYTES", 600_000)
    with Filter(location, starter=False) as model:
        pat = model.for_user("pat")
        teach(pat, ham=mails("ham", 100), spam=mails("spam", 100))
        teach(pat, ham=NEW_SPAM[:3])
        teach(pat, ham=NEW_HAM, spam=mails("spam", 150, first=200))
        assert sum(pat.status().pruned.values()) > 300
        assert [result.verdict for result in results(pat, NEW_SPAM[:3])] == ["ham"] * 3
        assert not model.for_user("typo").forget(NEW_HAM[0])
        assert model.status().users == 1
