"""Ordinary words do not get a pitch through, and ham that holds a spam's text stays ham."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import called_spam, mails, multipart, results, teach

from spamfilter import Filter
from spamfilter.bayes import passages, tuning
from spamfilter.features import tokenizer
from spamfilter.features.excerpts import Excerpt, above_footer, own_words
from spamfilter.features.tokenizer import tokenize
from spamfilter.mail.message import parse

HAM, SPAM = mails("ham", 300), mails("spam", 300)
HEAD = b"From: someone@example.org\nTo: reader@example.org\nSubject: Monday\n\n"


def body(raws):
    return b"".join(raw.split(b"\n\n")[1] for raw in raws)


ONLY_IN_SPAM = set(body(SPAM).split()) - set(body(HAM).split()[:3_000])
PITCHES = [
    b" ".join(word for word in body(mails("spam", 4, first)).split() if word in ONLY_IN_SPAM)
    for first in range(900, 940, 4)
]
NOTE, LONG_NOTE = body(mails("ham", 6, first=900)), body(mails("ham", 18, first=900))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with Filter(tmp_path_factory.mktemp("model"), starter=False) as model:
        teach(model, ham=HAM, spam=SPAM)
        yield model


def each_pitch(template):
    return [HEAD + template.replace(b"PITCH", pitch) for pitch in PITCHES]


PADDED = {
    "after": b"PITCH\n\n" + LONG_NOTE,
    "before": LONG_NOTE + b"\nPITCH\n",
    "as a made-up quotation": b"PITCH\n\nann@example.org wrote:\n> " + LONG_NOTE,
    "below a rule": b"PITCH\n-----\n" + LONG_NOTE,
}


@pytest.mark.parametrize("template", PADDED.values(), ids=list(PADDED))
def test_padding_works_only_while_passages_are_not_searched(model, template, monkeypatch):
    assert called_spam(model, each_pitch(template)) > len(PITCHES) / 2
    monkeypatch.setattr(tuning, "MIN_PADDING_WORDS", 1_000_000)
    assert called_spam(model, each_pitch(template)) == 0


@pytest.mark.parametrize(
    "template",
    [
        NOTE + b"\nPITCH\n",
        LONG_NOTE + b"\n-- \nPITCH\n",
        LONG_NOTE + b"\n________________\nPITCH\n",
        LONG_NOTE + b"\nSponsored link\nPITCH\n",
        b"> PITCH\n\n" + LONG_NOTE,
        b"Am Montag schrieb Shop <shop@example.net>:\nPITCH\n\n" + LONG_NOTE,
        b"Von: Shop <shop@example.net>\n\nPITCH\n\n" + LONG_NOTE,
        b"---------- Forwarded message ---------\nPITCH\n\n" + LONG_NOTE,
        b"Sponsored\nPITCH\n\n" + LONG_NOTE,
        b"Mum wrote:\n> PITCH\n\n" + LONG_NOTE,
        LONG_NOTE + b"\n- - - - - Original Message - - - - -\nPITCH\n",
    ],
    ids=range(11),
)
def test_ham_that_quotes_a_spam_or_ends_in_an_advertisement_is_not_spam(model, template):
    assert called_spam(model, each_pitch(template)) == 0


@pytest.mark.parametrize(
    "page",
    [
        b"<div>Mum wrote:</div><blockquote type=cite>PITCH</blockquote><p>NOTE</p>",
        b"<p>Sponsored</p>PITCH<hr>NOTE",
        b"<p>NOTE</p><hr>PITCH",
        b"NOTE<br>---------- Forwarded message ---------<br>PITCH",
    ],
    ids=range(4),
)
def test_the_same_holds_in_html(model, page):
    raws = each_pitch(page.replace(b"NOTE", LONG_NOTE))
    assert called_spam(model, [b"Content-Type: text/html\n" + raw for raw in raws]) == 0


@pytest.mark.parametrize(
    "quoting", [b"\nVon: Shop <shop@example.net>\n\nPITCH", b"\nMum wrote:\n> PITCH"]
)
def test_a_short_note_keeps_a_forwarded_spam_from_convicting_it(model, quoting, monkeypatch):
    note = b" ".join(NOTE.split()[:15])
    forwards = each_pitch(note + quoting)
    assert called_spam(model, forwards) == 0
    assert "quotes or forwards" in model.explain(forwards[0]).summary
    assert called_spam(model, each_pitch(b"PITCH" + quoting)) == len(PITCHES)
    monkeypatch.setattr(tuning, "MAX_OWN_SHARE", 0)
    assert called_spam(model, forwards) > len(PITCHES) / 2


def test_a_long_body_does_not_hide_a_clear_pitch_that_is_attached(model):
    parts = [
        b"Content-Type: text/html; name=a.html\nContent-Disposition: attachment\n\n" + p
        for p in PITCHES
    ]
    raws = [HEAD[:-1] + multipart(b"mixed", b"\n" + NOTE, part) for part in parts]
    assert any("one passage" in model.explain(raw).summary for raw in raws)


def test_ham_that_forwards_a_spam_as_an_attachment_is_not_spam(model):
    attached = b"Content-Type: message/rfc822\n\nSubject: offer\n\n" + PITCHES[0]
    assert called_spam(model, [HEAD[:-1] + multipart(b"mixed", b"\n" + LONG_NOTE, attached)]) == 0


def test_every_way_of_asking_agrees_and_a_lesson_outranks_it(model):
    raws = each_pitch(PADDED["after"]) * 8
    assert [r for _, r in model.classify_many(enumerate(raws), jobs=2)] == results(model, raws)
    explanation = model.explain(raws[0])
    assert explanation.result == model.classify(raws[0])
    assert "one passage" in explanation.summary
    (user := model.for_user("pat")).learn(raws[0], "ham")
    assert user.classify(raws[0]).verdict == "ham"


@given(st.lists(st.floats(-5, 20), min_size=1, max_size=30).map(np.array))
def test_no_run_of_words_beats_the_strongest(evidence):
    evidence = np.append(0, evidence)  # the body's label
    net = evidence - tuning.PASSAGE_WORD_COST
    best = max(net[a:b].sum() for b in range(2, len(net) + 1) for a in range(1, b))
    found = passages.strongest(evidence)
    assert net[found].sum() == pytest.approx(best) if found else best < tuning.LATER_EVIDENCE


def test_an_excerpt_has_the_features_of_a_message_that_says_no_more():
    text = "Re-read it: cheap e-mail lists, $9.99! Goodbye for now"
    features = Excerpt(parse(HEAD + text.encode()), text).features_of(slice(4, 10))
    assert features.tolist() == tokenize([HEAD + b"cheap e-mail lists, $9.99!"])[0].tolist()


@given(st.text("ab >:@-_\n", max_size=60))
def test_only_whole_lines_are_left_out(text):
    for kept in (own_words(text), above_footer(text)):
        assert set(kept.splitlines()) <= set(text.splitlines())
    assert not [line for line in own_words(text).splitlines() if line.lstrip().startswith(">")]


@pytest.mark.parametrize(
    "text", ["", "One e-mail.", "Straße \u2013 «ΟΔΟΣ» 中文", "V\u0456agra now " * 1_500]
)
def test_an_excerpt_has_the_words_of_a_message_that_says_only_it(text):
    [reading] = tokenizer.read([HEAD + text.encode()])
    assert Excerpt(reading.message, text).words.tolist() == reading.body().tolist()
