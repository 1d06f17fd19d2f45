"""People the user wrote to are at worst unsure, and nobody can earn that by writing a header."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import called_spam, mails, teach

from spamfilter import Cutoffs, Filter, Lesson
from spamfilter.bayes import tuning
from spamfilter.mail import contacts

SPAM = mails("spam", 150)
SENT = (
    b"From: Reader <reader@example.org>\n"
    b'To: "Lee, Ann" <Ann@friend.example>,\n reader@example.org\n'
    b"Cc: bo+club@club.example\nBcc: cy@quiet.example\nMessage-ID: <sent-1@example.org>\n"
    b"In-Reply-To: <theirs@friend.example>\nSubject: lunch\n\nShall we say noon?\n"
)
ANN, STRANGER = b"From: Ann <ann@friend.example>\n", b"From: new@stranger.example\n"
REPLY = b"In-Reply-To: <sent-1@example.org>\n"
RESULTS = b"Authentication-Results: mx.example.org;\n\tspf=pass;\n\tdmarc="


def pitch(head):
    """Clear spam under another sender's fields."""
    return head + SPAM[0].split(b"\n", 1)[1]


def teach_sent(model, *raws):
    model.learn_many((None, Lesson(raw, "ham", inferred=True, sent=True)) for raw in raws)


def trained(location, **options):
    model = Filter(location, **options)
    teach(model, ham=mails("ham", 150), spam=SPAM)
    return model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with trained(tmp_path_factory.mktemp("correspondents")) as model:
        teach_sent(model, SENT)
        yield model


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        (ANN, "you wrote to this sender"),
        (b"From: Lee, Ann <ANN@Friend.Example>\n", "you wrote to this sender"),
        (b"From: bo@club.example (Bo)\n", "you wrote to this sender"),
        (b"From: cy@quiet.example\n" + RESULTS + b"pass\n", "you wrote to this sender"),
        (STRANGER + REPLY, "it answers a message that you sent"),
        (
            STRANGER + b"References: <a@b.example>\n <sent-1@example.org> <c@d.example>\n",
            "it answers a message that you sent",
        ),
    ],
)
def test_a_correspondent_is_at_worst_unsure(model, head, reason):
    assert model.classify(pitch(head)) == ("unsure", 0.5, 0)
    explanation = model.explain(pitch(head))
    assert explanation.result.log_odds == 0
    assert f"({reason})" in [clue.name for clue in explanation.clues]


@pytest.mark.parametrize(
    "head",
    [
        STRANGER,
        b"From: reader@example.org\n",
        b"From: Reader+x@example.org\n" + REPLY,
        ANN + b"Delivered-To: ann@friend.example\n",
        ANN + RESULTS + b"fail (p=none)\n",
        ANN + RESULTS + b"pass\n" + RESULTS + b" FAIL\n",
        STRANGER + REPLY + b"Authentication-Results: dmarc=fail action=none\n",
        b'From: "ann@friend.example" <new@stranger.example>\n',
        b"From: ann@friend.example <new@stranger.example>\n",
        b"From: =?utf-8?q?=3Cann=40friend.example=3E?=\n",
        b"From: ann@friend.example.stranger.example\n",
        ANN + STRANGER,
        STRANGER + b"Reply-To: ann@friend.example\nSender: ann@friend.example\n",
        STRANGER + b"Message-ID: <sent-1@example.org>\n",
        STRANGER + b"In-Reply-To: <theirs@friend.example> <ann@friend.example>\n",
    ],
)
def test_nobody_else_is(model, head):
    assert model.classify(pitch(head)).verdict == "spam"


def test_it_holds_in_workers_and_under_any_cutoff(model):
    with Filter(model.status().location, cutoffs=Cutoffs(0.1, 0.3)) as strict:
        pairs = enumerate([pitch(ANN), pitch(STRANGER)] * 100)
        verdicts = [result.verdict for _, result in strict.classify_many(pairs, jobs=2)]
    assert verdicts == ["unsure", "spam"] * 100


@pytest.mark.parametrize(
    "mark",
    [b"Auto-Submitted: auto-replied\n", b"Content-Type: multipart/report; boundary=b\n"],
)
def test_an_automatic_answer_makes_no_correspondent(mark):
    assert contacts.of_sent(b"Auto-Submitted: no\n" + SENT)
    assert not contacts.of_sent(mark + SENT)


def test_a_redirected_message_counts_by_its_resent_fields():
    redirected = b"Resent-From: me@example.org\nResent-To: ann@friend.example\n" + SPAM[0]
    written = b"From: me@example.org\nTo: ann@friend.example\n\nHello\n"
    assert contacts.of_sent(redirected) == contacts.of_sent(written)


@given(st.text('(<>)"@,;:\\ \n\tab+é'), st.sampled_from([1, 2000]))
def test_any_address_field_is_read(text, times):
    raw = f"From: {text * times}\nTo: {text}\n\nHello".encode()
    if claim := contacts.claim_of(raw):
        assert claim.as_author in contacts.of_sent(raw)


def test_it_lives_in_the_model(store, tmp_path):
    def is_spared(model):
        return model.classify(pitch(ANN)).verdict != "spam"

    with trained(store) as model, Filter(store, copies=tmp_path / "other") as other_host:
        model.learn(SENT, "ham")
        assert not is_spared(model)
        teach_sent(model, SENT)  # as the first run after an upgrade does
        model.learn(SENT, "ham")  # a copy outside Sent changes nothing
        other_host.sync()
        assert is_spared(model)
        assert is_spared(other_host.for_user("pat"))
        assert other_host.status().sent == 1
        other_host.verify()

        model.export_to(backup := io.BytesIO())
        with Filter(tmp_path / "restored") as restored:
            restored.import_from(io.BytesIO(backup.getvalue()))
            assert is_spared(restored)
            restored.learn(SENT, "spam")
            assert not is_spared(restored)
            restored.verify()

        other_host.forget(SENT)
        model.sync()
        assert not is_spared(model)
        model.verify()


def test_a_message_that_was_taught_as_spam_stays_spam(location):
    with trained(location) as model:
        teach_sent(model, SENT)
        model.for_user("pat").learn(pitch(ANN), "spam")
        assert called_spam(model.for_user("pat"), [pitch(ANN)]) == 1
        assert called_spam(model, [pitch(ANN)]) == 0
        model.learn(pitch(ANN), "spam")
        assert called_spam(model.for_user("sam"), [pitch(ANN), pitch(ANN) + b"more"]) == 1


def test_a_users_correspondents_are_their_own_and_outlive_pruning(location, monkeypatch):
    monkeypatch.setattr(tuning, "LAYER_BYTES", 20_000)
    with trained(location) as model:
        pat = model.for_user("pat")
        teach_sent(pat, *(SENT.replace(b"Ann@", b"ann%d@" % number) for number in range(100)))
        answers = [pitch(ANN.replace(b"ann@", b"ann%d@" % number)) for number in range(100)]
        assert pat.status().pruned["ham"] > 90
        assert called_spam(pat, answers) == 0
        assert called_spam(model, answers) == called_spam(model.for_user("sam"), answers) == 100
        model.verify()
