import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, FRAGMENTS, mails, multipart, report, spamfilter, teach

from spamfilter import Cutoffs, Filter, Lesson, Method
from spamfilter.features.origins import GROUPS, Word, trace
from spamfilter.features.tokenizer import tokenize

HAM, SPAM = mails("ham", 30), mails("spam", 30)
PROBE = mails("spam", 1, first=99)[0]
NEW_HAM = mails("ham", 1, first=100)[0] + b"".join(raw.split(b"\n\n")[1][:60] for raw in HAM[:9])
PHARMACY = DATA / "spam/pharmacy.eml"
CALLED_SPAM = b"X-Spamfilter: spam; probability=0.993; log-odds=5.00\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    location = tmp_path_factory.mktemp("explained")
    with Filter(location) as model:
        teach(
            model, ham=HAM, spam=[raw + b"unsubscribe \xe5\x85\x8d\xe8\xb4\xb9\n" for raw in SPAM]
        )
        yield model


@pytest.fixture
def site(location):
    with Filter(location) as model:
        teach(model, ham=mails("ham", 90), spam=mails("spam", 90))
        yield model


def assert_adds_up(explanation):
    total = pytest.approx(explanation.result.log_odds, abs=1e-6)
    by_clues = (explanation.rest, *(clue.evidence for clue in explanation.clues))
    assert explanation.prior + math.fsum(by_clues) == total
    by_groups = (term.evidence for term in (*explanation.groups, *explanation.steps))
    assert explanation.prior + math.fsum(by_groups) == total


@pytest.mark.parametrize("method", ["weighted", "multinomial", "bernoulli"])
@pytest.mark.parametrize("taught", [0, 5, 30])
def test_the_terms_add_up_to_the_score(location, method, taught):
    with Filter(location, method=Method(method)) as model:
        teach(model, ham=HAM[:taught], spam=SPAM[:taught])
        for raw in (PROBE, SPAM[0], HAM[0], b"", PHARMACY.read_bytes()):
            explanation = model.explain(raw)
            assert explanation.result == model.classify(raw)
            assert re.match(
                f"This message is (left )?{explanation.result.verdict}", explanation.summary
            )
            assert_adds_up(explanation)


def test_clues_are_the_messages_own_words_strongest_first(trained):
    explanation = trained.explain(PROBE, clues=1000)
    words = [clue for clue in explanation.clues if clue.group]
    strengths = [abs(clue.evidence) for clue in explanation.clues]
    assert strengths == sorted(strengths, reverse=True)
    assert sum(strengths) > 5 * abs(explanation.rest)
    for clue in words:
        place, _, word = clue.name.rpartition(":")
        assert place in ("size", "type", "has", "relation") or word.encode() in PROBE.lower()
        assert 0 <= clue.interval[0] < clue.probability < clue.interval[1] <= 1


PARTS = {
    "sender": (b"From: zorgle@quux.example\n", b"", "from:zorgle"),
    "header": (b"X-Mailer: Zorgle Blaster\n", b"", "x-mailer:zorgle"),
    "subject": (b"Subject: zorgle quux\n", b"", "subject:zorgle"),
    "wording": (b"", b"zorgle quux", "zorgle"),
    "links": (b"", b"http://zorgle.example/quux", "link:zorgle"),
    "attachments": (b'Content-Type: text/plain; name="zorgle.txt"\n', b"", "file:zorgle"),
    "layout": (b"Content-Type: text/html\n", b"<marquee></marquee>", "html:marquee"),
}


@pytest.mark.parametrize("group", GROUPS)
def test_evidence_is_found_in_the_part_that_holds_it(location, group):
    field, text, clue = PARTS[group]

    def note(number, field=b"", text=b""):
        return b"%bMessage-ID: <%d@example.org>\n\nsee you at %d %b" % (field, number, number, text)

    with Filter(location, method=Method("bernoulli")) as model:
        teach(model, ham=map(note, range(9)), spam=(note(n, field, text) for n in range(10, 19)))
        explanation = model.explain(note(99, field, text), clues=5000)
    groups = {each.name: each for each in explanation.groups}
    assert groups[group].evidence > 3
    assert {each.name: each.group for each in explanation.clues}[clue] == group
    assert groups[group].examples
    if group != "attachments":  # whose name is in a field of the layout too
        assert explanation.groups[0].name == group


@pytest.mark.parametrize("word", ["unsubscribe", "免费"])
def test_a_word_seen_only_in_spam_is_named(trained, word):
    strongest = trained.explain(f"Subject: note\n\nplease {word} now").clues[0]
    assert strongest.name == word
    assert strongest.evidence > 0
    assert strongest.probability > 0.7


def test_words_of_an_attachment_count_under_it(trained):
    page = b'Content-Type: text/html; name="a.html"\nContent-Disposition: attachment\n\n<p>'
    raw = multipart(b"mixed", b"\nplease read", page + b"please unsubscribe")
    [clue] = (clue for clue in trained.explain(raw).clues if clue.name == "unsubscribe")
    assert clue.group == "attachments"
    assert trace(raw).groups[Word("body", "please")] == "wording"


def test_a_new_word_shows_the_counts_that_it_is_known_by(trained):
    [clue] = (clue for clue in trained.explain("\nunsubscribed").clues if clue.group == "wording")
    assert (clue.name, clue.probability > 0.7) == ("unsubscribed", True)


def test_a_textbook_word_has_its_beta_posterior(location):
    with Filter(location, method=Method("bernoulli")) as model:
        teach(model, ham=[b"lunch"], spam=[b"free a", b"free b", b"free c"])
        [clue] = (clue for clue in model.explain(b"free").clues if clue.name == "free")
    assert clue.probability == pytest.approx(4 / 5)
    assert clue.interval == pytest.approx((0.025**0.25, 0.975**0.25))


@settings(max_examples=60)
@given(
    st.one_of(st.binary(), st.text().map(str.encode), st.lists(FRAGMENTS).map(b"".join)),
    st.sampled_from([b"", b"Subject: ", b"From: ", b"To: ", b"X-Spamfilter: spam; "]),
)
def test_every_feature_of_any_bytes_is_in_a_group(trained, text, start):
    raw = start + text + b"\n\n" + text
    origins, explanation = trace(raw), trained.explain(raw)
    assert set(origins.hashes) == set(tokenize([raw])[0].tolist())
    assert {origins.groups[word] for word in origins.words} <= set(GROUPS)
    assert explanation.result == trained.classify(raw)
    assert_adds_up(explanation)


def test_the_counts_are_given_as_the_reason(site):
    assert site.explain(PROBE).summary.startswith("This message is spam mostly because of its w")
    assert site.explain(NEW_HAM).summary.startswith("This message is ham mostly because of its w")
    assert site.explain(PROBE).notes == []


@pytest.mark.parametrize(("taught", "share"), [(0, "All"), (5, "75%")])
def test_the_starters_share_is_told(location, taught, share):
    with Filter(location) as model:
        teach(model, ham=HAM[:taught], spam=SPAM[:taught])
        [note] = model.explain(PROBE).notes
    assert note.startswith(f"{share} of the score is from the starter model")


def test_a_model_that_knows_nothing_says_so(location):
    with Filter(location, starter=False) as model:
        explanation = model.explain(PROBE)
    assert explanation.summary.endswith("unsure because no part of it points clearly either way.")
    assert "teach it both" in explanation.notes[0]


@pytest.mark.parametrize(("label", "sign"), [("ham", -1), ("spam", 1)])
@pytest.mark.parametrize("raw", [PROBE, NEW_HAM], ids=["like spam", "like ham"])
def test_a_taught_message_says_so_with_no_step_against_its_label(site, raw, label, sign):
    site.learn(raw, label)
    explanation = site.explain(raw)
    assert (explanation.taught, explanation.notes) == (label, [])
    assert re.match(f"This message is {label}( because|:) it was taught as", explanation.summary)
    against = [step.reason for step in explanation.steps if sign * step.evidence < 0]
    assert not [reason for reason in against if label == "ham" or "taught as" in reason]
    assert_adds_up(explanation)


def test_a_copy_is_told_from_the_taught_message(site):
    site.learn(PROBE, "ham")
    copy = site.explain(PROBE.replace(b"Message-ID: <", b"Message-ID: <2") + b"thanks\n")
    assert copy.summary.startswith("This message is ham because it is a copy of mail that was")
    assert copy.taught is None


def test_cutoffs_that_overrule_a_lesson_are_named(location):
    with Filter(location, cutoffs=Cutoffs(spam=0.99999)) as model:
        model.learn(NEW_HAM, "spam")
        summary = model.explain(NEW_HAM).summary
    assert summary == "This message is left unsure by your cutoffs, although it was taught as spam."


def test_a_textbook_method_does_not_go_by_the_label(location):
    with Filter(location, method=Method("multinomial", prior=1e-200)) as model:
        teach(model, ham=[b"lunch"], spam=[b"free"])
        explanation = model.explain(b"free")
    assert explanation.summary.startswith("This message is ham mostly because of the prior")
    assert explanation.notes == ["It was taught as spam, but that did not settle its verdict."]


def test_a_step_that_turns_the_verdict_is_the_reason(site):
    sent = b"From: reader@example.org\nTo: ann@friend.example\n\nHello\n"
    site.learn_many([(None, Lesson(sent, "ham", sent=True))])
    assert site.explain(b"From: ann@friend.example\n" + PROBE.split(b"\n", 1)[1]).summary == (
        "This message is left unsure because you wrote to this sender. Otherwise it would be spam."
    )


def test_the_verdict_at_delivery_stands_beside_todays(site):
    raw = CALLED_SPAM + NEW_HAM
    found = report("explain", stdin=raw)
    assert found["delivered"] == {
        "verdict": "spam",
        "probability": 0.993,
        "log_odds": 5,
        "decided_by": None,
    }
    assert found["notes"] == [
        "Its header says that it was called spam at delivery.",
        "The model or a setting has changed since.",
    ]
    shown = spamfilter("explain", stdin=raw).stdout.decode()
    assert re.search(r"\nham .*\nspam   0.993    5.00  \(at delivery\)\n", shown)
    assert site.explain(CALLED_SPAM + PROBE).notes == []


@pytest.mark.parametrize(
    ("field", "verdict"),
    [
        (b"X-Spamfilter: error", "error"),
        (b"X-Spamfilter: unsure; probability=nan; log-odds=1e999", "unsure"),
        (b"X-Bogosity: Spam, tests=bogofilter, spamicity=0.99, version=0.1.0", "spam"),
        (b"X-Spamfilter: \x1b[2J", None),
    ],
)
def test_a_verdict_field_without_figures_is_read(field, verdict):
    raw = field + b"\n" + PROBE
    delivered = report("explain", stdin=raw)["delivered"]
    assert delivered == (
        verdict and {"verdict": verdict, "probability": None, "log_odds": None, "decided_by": None}
    )
    assert (b"(at delivery)" in spamfilter("explain", stdin=raw).stdout) == bool(verdict)


@pytest.mark.parametrize("user", ["Reader@example.org", "reader"])
def test_a_recipients_layer_is_named_as_the_reason(site, user):
    site.for_user(user).learn(NEW_HAM, "spam")
    assert site.explain(CALLED_SPAM + NEW_HAM).notes[1:] == [
        f"By the layer of its recipient {user.lower()}, it is spam.",
        "That may be the reason for the verdict at delivery.",
    ]
    own = site.for_user(user).explain(CALLED_SPAM + NEW_HAM)
    assert own.summary.startswith("This message is spam because it was taught as spam to your")
    assert own.notes == ["By the site's model alone, it is ham."]


def test_a_recipients_list_is_named_as_the_reason(site):
    site.for_user("reader").block(["@example.org"])
    raw = (
        b"X-Spamfilter: spam; probability=1.000; log-odds=100.00; decided-by=block-list\n" + NEW_HAM
    )
    assert site.explain(raw).notes[:2] == [
        "Its header says that it was called spam at delivery (block-list).",
        "By the lists of its recipient reader, it is spam.",
    ]
    assert_adds_up(own := site.for_user("reader").explain(raw))
    assert own.summary.startswith("This message is spam because its sender is on your block list")


def test_an_allow_that_does_not_hold_is_told(site):
    site.allow(["@example.org"])
    [note] = site.explain(b"Authentication-Results: mx.example; dmarc=fail\n" + PROBE).notes
    assert note.startswith("Although its sender is on the site's allow list, as @example.org, that")
    assert site.explain(PROBE).notes == []


def test_an_unknown_recipients_layer_may_be_the_reason(site):
    site.for_user("pat").learn(NEW_HAM, "spam")
    assert "Another user's layer may be the reason" in site.explain(CALLED_SPAM + NEW_HAM).notes[1]
    assert site.explain(NEW_HAM).notes == []


def test_the_output_opens_with_the_sentence_and_its_column_adds_up():
    shown = spamfilter("explain", PHARMACY).stdout.decode()
    assert shown.startswith("This message is spam mostly because of its ")
    *terms, total = map(float, re.findall(r" ([+-]\d+\.\d\d)\s", shown))
    assert sum(terms) == pytest.approx(total)
    assert total == round(report("classify", PHARMACY)["log_odds"], 2)
    assert "|████████" in shown
    assert len(shown.split("strongest clues")[1].splitlines()) == 1 + 15


@pytest.mark.parametrize("method", ["multinomial", "bernoulli"])
def test_a_textbook_model_is_drawn_too(trained, method):
    done = spamfilter(
        "explain", "--method", method, "--model", trained.status().location, stdin=PROBE
    )
    assert (done.returncode, b"it lacks words" in done.stdout) == (0, method == "bernoulli")


def test_a_relation_is_put_in_words(site):
    teach(site, spam=[b"Reply-To: a@other.example\n" + raw for raw in mails("spam", 60, first=200)])
    raw = b"Reply-To: a@other.example\n" + PROBE
    [clue] = (c for c in site.explain(raw, 5000).clues if c.name == "relation:replies-elsewhere")
    assert clue.group == "sender"
    assert b"\nreplies elsewhere  " in spamfilter("explain", "--clues", 5000, stdin=raw).stdout


def test_json_has_both_accounts():
    found = report("explain", "--clues", 3, stdin=PHARMACY.read_bytes())
    evidence = [clue["evidence"] for clue in found["clues"]]
    assert len(evidence) == 3
    assert found["prior"] + sum(evidence) + found["rest"] == pytest.approx(found["log_odds"])
    whole = sum(term["evidence"] for term in found["groups"] + found["steps"])
    assert found["prior"] + whole == pytest.approx(found["log_odds"])


def test_words_cannot_steer_the_terminal(location):
    text = "\x9b2J [/] \x1b[31m \x7f\x7f"
    raw = f"To: \x9bu@example.org\nX-Odd: {text}\nSubject: {text}\n\n{text}\n".encode()
    with Filter(location) as model:
        teach(model, ham=HAM, spam=[raw + own for own in SPAM])
        model.for_user("\x9bu").learn(raw, "ham")
    shown = spamfilter("explain", "--clues", 50, stdin=raw).stdout.decode()
    assert "2j" in shown
    assert "[/]" in shown
    assert "recipient \\x9bu" in " ".join(shown.split())
    assert shown.replace("\n", "").isprintable()
