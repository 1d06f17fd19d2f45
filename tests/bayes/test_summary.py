# ruff: noqa: E501
import pytest

from spamfilter import Cutoffs
from spamfilter.bayes.explanation import Explanation, Group, Step
from spamfilter.bayes.summary import summarise

DEFAULT = Cutoffs()


def sentence(groups, steps=(), prior=0.0, rule=None, cutoffs=DEFAULT):
    result = cutoffs.decide(prior + sum(groups.values()) + sum(size for _, size in steps))
    parts = [Group(name, evidence, []) for name, evidence in groups.items()]
    account = Explanation(result, prior, [], 0, parts, [Step(*step) for step in steps])
    return summarise(account, rule, cutoffs).removeprefix("This message is ")


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (
            {"links": 6, "header": 3, "layout": 1},
            "spam mostly because of its links and header fields.",
        ),
        (
            {"sender": -6, "wording": 3},
            "ham mostly because of its sender, in spite of its wording.",
        ),
        (
            {"sender": 2, "links": -1},
            "left unsure because the evidence is split: its sender for spam, and its links for ham.",
        ),
        (
            {"sender": 3, "links": -0.4},
            "left unsure because the evidence for spam, from its sender, is not strong enough.",
        ),
        ({"wording": 0.1}, "left unsure because no part of it points clearly either way."),
    ],
)
def test_the_groups_that_matter_are_named(groups, expected):
    assert sentence(groups) == expected


def test_any_step_that_turns_the_verdict_is_the_reason():
    steps = [("it is long", -4), ("it is Monday", 5), ("it is odd", 0.1)]
    assert sentence({"links": 4}, steps) == (
        "spam because it is Monday. Otherwise it would be unsure."
    )


def test_a_step_that_changes_no_verdict_is_not_the_reason():
    assert sentence({"links": 9}, [("it is long", -4)]) == "spam mostly because of its links."


def test_a_rule_is_the_reason_even_if_it_moves_nothing():
    assert sentence({"links": 9}, [("it is so", 0)], rule="it is so") == "spam because it is so."


def test_evidence_against_a_verdict_is_not_given_as_its_reason():
    assert sentence({"links": 1}, cutoffs=Cutoffs(0.9, 0.99)) == "ham by your cutoffs alone."
    assert sentence({"links": 1}, prior=-5).startswith("ham mostly because of the prior")
