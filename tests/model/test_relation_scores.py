"""Relations are learned, and a model that was taught without them stays right."""

import random

import pytest

from spamfilter import Filter
from spamfilter.features import evidence

WORDS = [f"word{number}" for number in range(300)]


def notice(number, *, is_genuine, proof="pass"):
    """Genuine and forged notices have the same words, and no sender writes twice."""
    chance = random.Random(number)
    brand, other = ("".join(chance.choices("bamiloture", k=8)) for _ in range(2))
    return (
        f"Authentication-Results: mx.home.example; dmarc={proof}\n"
        f"From: {brand} <news@{brand if is_genuine else other}.example>\n"
        f"To: reader@home.example\nSubject: {' '.join(chance.sample(WORDS, 4))}\n\n"
        f"{' '.join(chance.sample(WORDS, 60))}\n"
    ).encode()


def teach(model, numbers):
    for number in numbers:
        model.learn(notice(number, is_genuine=number % 2), "ham" if number % 2 else "spam")


def test_relations_tell_apart_mail_that_words_do_not(location):
    with Filter(location, starter=False) as model:
        teach(model, range(60))
        for number in range(100, 110):
            genuine, forged = (notice(number, is_genuine=each) for each in (True, False))
            assert model.classify(forged).log_odds > model.classify(genuine).log_odds + 2
        clues = {clue.name: clue.evidence for clue in model.explain(forged).clues}
        assert clues["relation:name-unlike-address"] > 0


def test_a_senders_proof_is_remembered(location):
    with Filter(location, starter=False) as model:
        teach(model, range(20))
        again = notice(1, is_genuine=True).replace(b"word", b"term")
        [proof] = [
            c for c in model.explain(again, 200).clues if c.name.startswith("relation:proven")
        ]
        assert proof.evidence < 0
        forged = again.replace(b"dmarc=pass", b"dmarc=fail")
        assert model.classify(forged).log_odds > model.classify(again).log_odds


def test_reported_spam_alone_turns_no_relation_into_evidence(location, monkeypatch):
    unseen = notice(100, is_genuine=True)
    with Filter(location, starter=False) as model:
        with monkeypatch.context() as earlier_release:
            earlier_release.setattr(evidence, "relations_of", lambda *_: [])
            teach(model, range(60))
        teach(model, range(200, 260, 2))
        with_relations = model.classify(unseen).log_odds
        monkeypatch.setattr(evidence, "relations_of", lambda *_: [])
        assert with_relations == pytest.approx(model.classify(unseen).log_odds)
