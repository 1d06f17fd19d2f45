import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, mails, report, spamfilter, teach

from spamfilter import Filter, Method
from spamfilter.features.origins import trace
from spamfilter.features.tokenizer import tokenize

HAM, SPAM = mails("ham", 30), mails("spam", 30)
PROBE = mails("spam", 1, first=99)[0]
PHARMACY = DATA / "spam/pharmacy.eml"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    location = tmp_path_factory.mktemp("explained")
    with Filter(location) as model:
        teach(
            model, ham=HAM, spam=[raw + b"unsubscribe \xe5\x85\x8d\xe8\xb4\xb9\n" for raw in SPAM]
        )
        yield model


@pytest.mark.parametrize("method", ["weighted", "multinomial", "bernoulli"])
@pytest.mark.parametrize("taught", [0, 5, 30])
@pytest.mark.parametrize("raw", [PROBE, SPAM[0], b""], ids=["new", "taught", "empty"])
def test_the_terms_add_up_to_the_score(location, method, taught, raw):
    with Filter(location, method=Method(method)) as model:
        teach(model, ham=HAM[:taught], spam=SPAM[:taught])
        result, explanation = model.classify(raw), model.explain(raw)
        terms = model._judge().scorer.breakdown(features := tokenize([raw])[0])
        terms.others.update(model._judge().review(features, raw).reasons)
    assert explanation.result == result
    shown = [explanation.prior, *(clue.evidence for clue in explanation.clues), explanation.rest]
    assert math.fsum(shown) == pytest.approx(result.log_odds, abs=1e-9)
    # So the rest is the features that are not shown, and hides no error.
    each = terms.prior + terms.evidence.sum() + sum(terms.others.values())
    assert each == pytest.approx(result.log_odds, abs=1e-6)


def test_clues_are_the_messages_own_words_strongest_first(trained):
    explanation = trained.explain(PROBE, clues=1000)
    strengths = [abs(clue.evidence) for clue in explanation.clues]
    assert strengths == sorted(strengths, reverse=True)
    assert sum(strengths) > 5 * abs(explanation.rest)
    for clue in explanation.clues:
        place, _, word = clue.name.rpartition(":")
        assert place in ("size", "type") or word.encode() in PROBE.lower()
        assert 0 <= clue.interval[0] < clue.probability < clue.interval[1] <= 1


@pytest.mark.parametrize("word", ["unsubscribe", "免费"])
def test_a_word_seen_only_in_spam_is_named(trained, word):
    strongest = trained.explain(f"Subject: note\n\nplease {word} now").clues[0]
    assert strongest.name == word
    assert strongest.evidence > 0
    assert strongest.probability > 0.7


def test_a_textbook_word_has_its_beta_posterior(location):
    with Filter(location, method=Method("bernoulli")) as model:
        teach(model, ham=[b"lunch"], spam=[b"free a", b"free b", b"free c"])
        [clue] = (clue for clue in model.explain(b"free").clues if clue.name == "free")
    assert clue.probability == pytest.approx(4 / 5)
    assert clue.interval == pytest.approx((0.025**0.25, 0.975**0.25))


@settings(max_examples=60)
@given(
    st.one_of(st.binary(), st.text().map(str.encode)),
    st.sampled_from([b"", b"Subject: ", b"From: "]),
)
def test_any_bytes_are_explained_by_features_that_they_have(trained, text, start):
    raw = start + text + b"\n\n" + text
    assert set(trace(raw).hashes) <= set(tokenize([raw])[0].tolist())
    assert trained.explain(raw).result == trained.classify(raw)


def test_the_printed_column_adds_up_and_has_bars():
    done = spamfilter("explain", PHARMACY)
    *terms, total = map(float, re.findall(r" ([+-]\d+\.\d\d) ", done.stdout.decode()))
    assert len(terms) == 17
    assert sum(terms) == pytest.approx(total)
    assert total == round(report("classify", PHARMACY)["log_odds"], 2)
    assert "|██████████" in done.stdout.decode()


@pytest.mark.parametrize("method", ["multinomial", "bernoulli"])
def test_a_textbook_model_is_drawn_too(trained, method):
    done = spamfilter(
        "explain", "--method", method, "--model", trained.status().location, stdin=PROBE
    )
    assert (done.returncode, b"(absent words)" in done.stdout) == (0, method == "bernoulli")


def test_json_has_the_terms():
    found = report("explain", "--clues", 3, stdin=PHARMACY.read_bytes())
    evidence = [clue["evidence"] for clue in found["clues"]]
    assert len(evidence) == 3
    assert found["prior"] + sum(evidence) + found["rest"] == pytest.approx(found["log_odds"])


def test_words_cannot_steer_the_terminal(location):
    raw = "Subject: x\n\n\x9b2J [/] \x1b[31m \x7f\x7f\n".encode()
    with Filter(location) as model:
        teach(model, ham=HAM, spam=[own + raw for own in SPAM])
    shown = spamfilter("explain", "--clues", 50, stdin=raw).stdout.decode()
    assert "2j" in shown
    assert "[/]" in shown
    assert shown.replace("\n", "").isprintable()
