"""Mail of a kind that was never taught is not spam, and a report convicts only the spam."""

import io
import re
import shutil
from email import message_from_bytes, policy

import numpy as np
import pytest
from imitations import BANNER, COLLEAGUE, NOTES, PITCHES, cases, cloned, delivered, redelivered
from support import DATA, called_spam, mails, results, sql, teach, written

from spamfilter import Filter
from spamfilter.bayes import guard, tuning
from spamfilter.features.tokenizer import split_relations, tokenize
from spamfilter.store.shipped import load_control_ham, load_reference

REFERENCE = sorted((DATA / "reference").glob("*.eml"))
UNFAMILIAR = [path.read_bytes() for path in sorted((DATA / "ham").iterdir())]
CASES = list(cases())


def as_bulk_mail(raw):
    """Dress a message as shops and services do, which here no taught ham is."""
    head, body = raw.split(b"\n\n")
    return (
        head + b"\nMIME-Version: 1.0\nContent-Type: text/html; charset=utf-8\n\n"
        b'<html><head><meta charset="utf-8"></head><body><table width="600" align="center" '
        b'cellpadding="0" cellspacing="0" border="0"><tr><td style="font-family:Arial,sans-serif">'
        b"<p>Hi there, thank you for your order.</p><p>%b</p><p>If you have any questions, please "
        b"contact us. You are receiving this email because you have an account with us. "
        b'<a href="https://www.example.com/">Unsubscribe</a></p></td></tr></table></body></html>'
    ) % body


BULK_SPAM = list(map(as_bulk_mail, mails("spam", 400)))


def assert_knows_its_limits(model):
    assert called_spam(model, UNFAMILIAR) == 0
    assert called_spam(model, BULK_SPAM[300:]) > 85


@pytest.mark.parametrize(("user", "starter"), [("", True), ("", False), ("pat", True)])
def test_unfamiliar_ham_is_not_spam(location, user, starter):
    with Filter(location, starter=starter) as site:
        teach(model := site.for_user(user), ham=mails("ham", 300), spam=BULK_SPAM[:300])
        assert_knows_its_limits(model)


def test_the_counts_alone_would_junk_it(location, monkeypatch):
    monkeypatch.setattr(tuning, "HELD_LOG_ODDS", 100.0)
    with Filter(location) as model:
        teach(model, ham=mails("ham", 300), spam=BULK_SPAM[:300])
        assert called_spam(model, UNFAMILIAR) > 10


def test_the_control_ham_raises_bars_that_spam_like_legitimate_mail_set_low(tmp_path, monkeypatch):
    def lost(name):
        with Filter(tmp_path / name, starter=False) as model:
            teach(model, ham=mails("ham", 300), spam=written("starter/spam", 150))
            return called_spam(model, UNFAMILIAR)

    with_it = lost("with")
    monkeypatch.setattr("spamfilter.model.weighing.load_control_ham", list)
    assert lost("without") > 10 + 3 * with_it


def test_a_model_without_stored_bars_is_guarded_as_it_is_opened(location):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 300), spam=BULK_SPAM[:300])
        expected = results(model, UNFAMILIAR + BULK_SPAM[300:])
    sql(location, "UPDATE states SET json = json_remove(json, '$.bars', '$.unmeasured')")
    with Filter(location) as model:
        assert results(model, UNFAMILIAR + BULK_SPAM[300:]) == expected


def test_explain_names_the_guard_and_a_lesson_outranks_it(location):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 300), spam=BULK_SPAM[:300])
        held = max(UNFAMILIAR, key=lambda raw: model._judge().scorer.counts.score(*tokenize([raw])))
        explanation = model.explain(held)
        assert explanation.result.verdict == "unsure"
        assert explanation.clues[0].name[1:-1] in guard.REASONS
        model.learn(held, "spam")
        assert called_spam(model, [held, redelivered(held)]) == 2
        assert called_spam(model, BULK_SPAM[:300]) == 300


def test_wrong_labels_lower_no_bar(location):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 300), spam=BULK_SPAM[:300] + mails("ham", 12, first=500))
        assert_knows_its_limits(model)


def test_the_bars_follow_single_lessons_and_outlive_an_export(location, tmp_path):
    with Filter(location) as model, Filter(tmp_path / "restored") as restored:
        teach(model, ham=mails("ham", 300), spam=BULK_SPAM[:200])
        before = model._judge().scorer.bars
        for raw in BULK_SPAM[200:240]:
            model.learn(raw, "spam")
        assert model._judge().scorer.bars != before
        model.export_to(backup := io.BytesIO())
        restored.import_from(io.BytesIO(backup.getvalue()))
        assert restored._judge().scorer.bars == model._judge().scorer.bars


def test_a_few_ham_beside_many_missed_spam_raise_the_bars(location, monkeypatch):
    def bars(name):
        with Filter(location / name) as model:
            teach(model, ham=mails("ham", 25), spam=mails("spam", 150))
            return np.array(model._judge().scorer.bars)

    cautious = bars("cautious")
    monkeypatch.setattr(tuning, "YOUTH_CAUTION", 0)
    assert (cautious > bars("bold") + 0.2).all()


@pytest.fixture(scope="module")
def bare_model(tmp_path_factory):
    with Filter(tmp_path_factory.mktemp("bare")) as model:
        teach(model, ham=mails("ham", 200), spam=mails("spam", 200))
        return model.status().location


@pytest.fixture(params=["site", "user", "untrained"])
def model(request, bare_model, location):
    if request.param != "untrained":
        shutil.copytree(bare_model, location)
    with Filter(location) as site:
        yield site.for_user("pat" if request.param == "user" else "")


@pytest.mark.parametrize("case", CASES[::2] + CASES[-4:-3], ids=lambda case: case.kind)
def test_a_report_convicts_the_spam_and_not_what_it_imitates(model, case):
    assert called_spam(model, case.genuine) == 0
    for raw in case.reports:
        model.learn(raw, "spam")
    assert called_spam(model, case.genuine) == 0
    assert called_spam(model, case.copies) == len(case.copies)


@pytest.mark.parametrize("case", CASES[::6], ids=lambda case: case.kind)
def test_the_same_holds_where_the_taught_spam_resembles_legitimate_mail(location, case):
    with Filter(location) as model:
        teach(model, ham=written("reference", 150), spam=written("starter/spam", 100))
        before = called_spam(model, case.genuine)
        for raw in case.reports:
            model.learn(raw, "spam")
        assert called_spam(model, case.genuine) == before


def test_a_copy_from_another_address_is_spam_but_not_the_original(model):
    real = (DATA / "ham/password-reset.eml").read_bytes()
    clone = cloned(real, "secure-login.test")
    model.learn(clone, "spam")
    assert called_spam(model, [clone.replace(b"accounts@secure-login", b"x@other")]) == 1
    # This clone keeps the original's link beside its own.
    model.learn(real.replace(b"accounts@notefold", b"accounts@other"), "spam")
    assert called_spam(model, [real]) == 0


@pytest.mark.parametrize("forges", [True, False], ids=["a forged From", "another address"])
def test_a_confirmed_sender_is_no_copy_of_a_report_that_was_not(model, forges):
    def notice(address, result, number):
        text = (
            "We noticed a sign-in to your account from a new device this morning. If that was you, "
            "there is nothing to do. If it was not, change your password at once and tell us.\n"
            f"Help: https://click.mailer.example/help or call 555-01{number}"
        )
        check = f"Authentication-Results: gate.harbour.example; dmarc={result}\n"
        return check.encode() + delivered(f"Customer Care <{address}>", "New sign-in", text)

    real = notice("care@northbank.example", "pass", 10)
    clone = notice("care@northbank.example" if forges else "care@verify.test", "fail", 99)
    model.learn(clone, "spam")
    assert [called_spam(model, [raw]) for raw in (real, clone + b"\n.\n")] == [0, 1]


def test_a_copy_stays_spam_though_the_original_is_taught_as_ham(model):
    real = (DATA / "ham/sign-in-alert.eml").read_bytes()
    teach(model, ham=[real, once := redelivered(real), redelivered(once)])
    model.learn(clone := cloned(real, "secure-login.test"), "spam")
    verdicts = [r.verdict for r in results(model, [redelivered(clone), real + b"\n.\n"])]
    assert verdicts == ["spam", "ham"]


def test_no_number_of_forgeries_convicts_a_sender_who_is_known_from_ham(model):
    model.learn(delivered(COLLEAGUE, *NOTES[0]), "ham")
    for raw in mails("spam", 8, first=900):
        model.learn(delivered(COLLEAGUE, "Urgent", raw.decode().partition("\n\n")[2]), "spam")
    assert called_spam(model, [delivered(COLLEAGUE, *note) for note in NOTES]) == 0


def test_a_review_is_the_same_in_workers(model):
    model.learn(report := delivered("ceo@freemail.test", "Hi", BANNER + PITCHES[0][1]), "spam")
    raws = [*CASES[0].genuine, redelivered(report)] * 15
    assert [r for _, r in model.classify_many(enumerate(raws), jobs=2)] == results(model, raws)


def test_the_shipped_reference_is_that_of_its_mail():
    built = guard.reference_of(tokenize([path.read_bytes() for path in REFERENCE]))
    assert np.array_equal(built, load_reference()), "run scripts/build_reference.py"
    control = tokenize([path.read_bytes() for path in sorted(DATA.glob("starter/ham/*.eml"))])
    built = [split_relations(features)[0].tolist() for features in control]
    assert built == [features.tolist() for features in load_control_ham()]


def test_the_reference_ham_names_only_reserved_domains():
    reserved = re.compile(r"(?:^|\.)(?:example(?:\.com|\.net|\.org)?|test|invalid|localhost)$")
    for path in REFERENCE:
        message = message_from_bytes(path.read_bytes(), policy=policy.compat32)
        texts = [part.get_payload(decode=True) or b"" for part in message.walk()]
        for host in re.findall(rb"https?://([\w-]+(?:\.[\w-]+)+)", b" ".join(texts)):
            assert reserved.search(host.decode().lower()) or host[:1].isdigit(), (path.name, host)
