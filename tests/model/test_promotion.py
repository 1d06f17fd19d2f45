"""With `promote_after`, the site learns what several users agree on, and only that."""

import io
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from servers.daemon import Daemon
from servers.host import Host
from support import assert_one_line_error, mails, report, spamfilter, sql, teach, write

from spamfilter import Filter, Lesson
from spamfilter.features.tokenizer import tokenize
from spamfilter.model import promotion

[MAILING] = mails("ham", 1, first=500)


def copy_for(name, raw=MAILING):
    """What one recipient of a mailing gets."""
    own = f"To: {name}@example.org\nMessage-ID: <{name}@bulk.example>\n".encode()
    trace = f"Delivered-To: {name}@example.org\nReceived: from bulk.example id {name}\n".encode()
    return trace + own + re.sub(rb"(?m)^(To|Message-ID):.*\n", b"", raw)


def vote(site, label, *names):
    for name in names:
        site.for_user(name).learn(copy_for(name), label)


def held(site):
    return [label for label, count in site.status().messages.items() for _ in range(count)]


@pytest.fixture
def site(location):
    with Filter(location, promote_after=2) as site:
        yield site


def test_a_newcomer_gains_from_what_others_reported_until_they_take_it_back(store):
    with Filter(store, promote_after=3) as site, Filter(store, copies="two") as other:
        teach(site, ham=mails("ham", 40), spam=mails("spam", 40))
        before = site.classify(copy_for("new"))
        vote(site, "spam", "ann", "bob")
        assert site.classify(copy_for("new")) == before
        vote(other, "spam", "cat")
        site.sync()
        assert (before.verdict, site.classify(copy_for("new")).verdict) == ("ham", "spam")
        site.for_user("ann").forget(copy_for("ann"))
        other.sync()
        assert other.classify(copy_for("new")).verdict == "ham"
        assert other.status().messages == {"ham": 40, "spam": 40}
        other.verify()


def test_it_is_off_until_set_and_then_follows_the_setting(location):
    with Filter(location) as site:
        vote(site, "spam", "ann", "bob")
        assert held(site) == sql(location, "SELECT * FROM facts") == []
    for setting, expected in ((2, ["spam"]), (None, ["spam"]), (3, []), (2, ["spam"]), (0, [])):
        with Filter(location, promote_after=setting) as site:
            site.learn_many([])
            assert held(site) == expected
    assert sql(location, "SELECT * FROM facts") == []


def test_one_person_is_one_vote_under_any_name(site):
    vote(site, "spam", "ann", "ANN", "ann+1", "Ann+2@example.org", "ann@example.net", "ａnn ")
    site.for_user("ann").learn(copy_for("bob"), "spam")
    assert held(site) == []
    done = spamfilter("train", "--spam", write("m", MAILING), "--user", "ann", "--promote-after", 1)
    assert_one_line_error(done, 78, "one user alone")


def test_only_a_given_label_on_the_same_mailing_is_a_vote(site):
    vote(site, "ham", "ann")
    site.for_user("bob").learn_many([(None, Lesson(MAILING, "ham", inferred=True))])
    site.for_user("cat").learn_many([(None, Lesson(MAILING, "ham", sent=True))])
    site.for_user("dan").learn(MAILING.replace(b"From: ", b"From: not"), "ham")
    site.for_user("eve").learn(MAILING + b"One more line.\n", "ham")
    assert held(site) == []
    site.for_user("bob").learn(MAILING, "ham")
    assert held(site) == ["ham"]


def test_the_site_learns_nothing_that_only_one_voters_copy_has(site, location):
    vote(site, "spam", "ann", "bob", "cat")
    site.for_user("ann").forget(copy_for("ann"))
    query = "SELECT hashes FROM messages JOIN features USING (id) WHERE user = x''"
    [(stored,)] = sql(location, query)
    shared = np.intersect1d(*tokenize([copy_for("bob"), copy_for("cat")]))
    assert np.array_equal(np.frombuffer(stored, "<u4"), shared)


@pytest.mark.parametrize("own", [copy_for("ann"), copy_for("postmaster")], ids=["ann's", "own"])
@pytest.mark.parametrize("label", ["ham", "spam"])
@pytest.mark.parametrize("is_first", [True, False])
def test_the_postmasters_label_outranks_the_users(site, own, label, is_first):
    if is_first:
        site.learn(own, label)
    vote(site, "spam", "ann", "bob")
    site.learn(own, label)
    assert held(site) == [label]
    vote(site, "spam", "cat")
    assert held(site) == [label]
    for name in ("ann", "bob", "cat"):
        site.remove_user(name)
    assert held(site) == [label]


def test_the_postmaster_can_forget_a_promoted_lesson(site):
    vote(site, "spam", "ann", "bob")
    assert site.forget(copy_for("postmaster"))
    assert held(site) == []


def test_a_vote_outlives_export_and_an_interrupted_count(site, store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(promotion, "settle", lambda *_, **__: None)
        vote(site, "spam", "ann", "bob")
    site.export_to(exported := io.BytesIO())
    with Filter(store) as restored:
        restored.import_from(io.BytesIO(exported.getvalue()), replace=True)
        assert (restored.status().promote_after, held(restored)) == (2, [])
        restored.for_user("cat").learn(mails("ham", 1)[0], "ham")
        assert held(restored) == ["spam"]
        restored.remove_user("Bob")
        assert held(restored) == []


NAMES = ["ann", "ann+x", "bob", "cat", "dan"]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.sampled_from(["spam", "ham", "forget", "remove"])),
        min_size=6,
        max_size=12,
    )
)
def test_the_site_holds_the_one_label_that_enough_people_give_now(site, steps):
    labels = {}
    for user in site.users():
        site.remove_user(user.name)
    for name, step in steps:
        if step == "remove":
            site.remove_user(name)
        elif step == "forget":
            site.for_user(name).forget(copy_for(name))
        else:
            vote(site, step, name)
        labels[name] = step
        people = {
            label: {name[:3] for name in labels if labels[name] == label}
            for label in ("ham", "spam")
        }
        agreed = [label for label in people if len(people[label]) >= 2]
        assert held(site) == (agreed if len(agreed) == 1 else [])
    site.verify()


def test_lessons_from_the_daemon_and_from_commands_count_together():
    with Host() as host, Daemon(host, "--promote-after", 2, "--workers", 1) as daemon:
        daemon.spamc("-L", "spam", "-u", "ann", stdin=copy_for("ann"))
        assert daemon.verdict(copy_for("new"), "User: new") != "spam"
        report(
            "train", "--spam", write("m", copy_for("bob")), "--user", "bob", "--model", host.model
        )
        assert daemon.verdict(copy_for("new"), "User: new") == "spam"
        daemon.spamc("-L", "forget", "-u", "bob", stdin=copy_for("bob"))
        assert daemon.verdict(copy_for("new"), "User: new") != "spam"
