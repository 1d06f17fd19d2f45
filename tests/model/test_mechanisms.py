"""Each mechanism prevents a harm, which is at least a fifth greater when it is switched off.

The guard, pruning, the starter and correspondents have such tests in files of their own.
"""

import math
from itertools import count

import numpy as np
import pytest
from imitations import cases, redelivered
from support import called_spam, mails, results, teach, written

from spamfilter import Filter
from spamfilter.bayes import tuning
from spamfilter.features.tokenizer import tokenize

HAM, SPAM = mails("ham", 100), mails("spam", 100)
NEW_HAM, NEW_SPAM = mails("ham", 40, first=900), mails("spam", 40, first=900)
MORE_HAM, MORE_SPAM = mails("ham", 60, first=300), mails("spam", 60, first=300)
SPAM_WORDS = set(b"".join(SPAM).split()) - set(b"".join(HAM).split())
OBVIOUS_SPAM = b" ".join(w for w in b"".join(SPAM[:40]).split() if w in SPAM_WORDS and w.isalpha())
SWITCHES = []


def prevented_unless(**constants):
    return lambda harm: SWITCHES.append(pytest.param(harm, constants, id=harm.__name__))


def log_odds(model, raws):
    return np.array([result.log_odds for result in results(model, raws)])


def distance(model, other):
    return np.abs(log_odds(model, NEW_HAM) - log_odds(other, NEW_HAM)).mean()


@prevented_unless(TOLERATED_ERROR=0)
def easy_mail_adds_weight(taught):
    model = taught(HAM, SPAM)
    [features] = tokenize([OBVIOUS_SPAM])
    before = model._site.classifier().counts.score(features)
    teach(model, spam=[OBVIOUS_SPAM])
    return model._site.classifier().counts.score(features) - before


@prevented_unless(OWN_ERROR_SHARE=0)
def a_telling_header_keeps_the_words_unlearned(taught):
    def routed(raws, name):
        fields = b"".join(b"X-Route-%d: relay%d.%b.example\n" % (n, n, name) for n in range(30))
        return [fields + raw for raw in raws]

    model = taught(routed(HAM, b"office"), routed(SPAM, b"bulk"))
    return 1 / (log_odds(model, NEW_SPAM) - log_odds(model, NEW_HAM)).mean()


@prevented_unless(MESSAGES_BEFORE_SLIPS=math.inf)
def a_slip_moves_other_mail(taught):
    model = taught(HAM, SPAM)
    before = log_odds(model, NEW_SPAM)
    teach(model, ham=[OBVIOUS_SPAM])
    return np.abs(before - log_odds(model, NEW_SPAM)).mean()


@prevented_unless(REFIT_PASSES=1)
def later_mail_undoes_what_earlier_mail_taught(taught):
    counts = taught(HAM[:15], SPAM[:15])._site.classifier().counts
    return max(math.exp(-counts.score(features)) for features in tokenize(SPAM[:15]))


@prevented_unless(LENGTH_POWER=0)
def length_alone_makes_a_score_extreme(taught):
    model, long = taught(HAM, SPAM), b"".join(raw.split(b"\n\n")[1] for raw in NEW_HAM[1:15])
    return model.classify(NEW_HAM[0] + long).log_odds / log_odds(model, NEW_HAM[:15]).mean()


@prevented_unless(SCARCITY_SCORE=0)
def new_ham_looks_like_the_known_class(taught):
    return log_odds(taught(HAM[:7], SPAM), NEW_HAM).mean()


@prevented_unless(CAUTION=0)
def a_tiny_model_is_sure_of_spam(taught):
    return log_odds(taught(HAM[:10], SPAM[:10]), NEW_SPAM).max()


@prevented_unless(MAX_SKEW_SHARE=1e9)
def lessons_of_one_class_pull_the_other_along(taught):
    model = taught(HAM[:60], SPAM[:60])
    for raw in MORE_SPAM[:30]:
        model.learn(raw, "spam")
    return distance(model, taught(HAM[:60], SPAM[:60] + MORE_SPAM[:30]))


@prevented_unless(MAX_REMOVED_SHARE=1e9)
def corrected_mistakes_live_on_in_other_weights(taught):
    model = taught(HAM, SPAM + MORE_HAM[:15])
    teach(model, ham=MORE_HAM[:15])
    return distance(model, taught(HAM + MORE_HAM[:15], SPAM))


@prevented_unless(MAX_WAITING_SHARE=1e9)
def bulk_training_depends_on_what_came_first(taught):
    model = taught(HAM[:40], SPAM[:40])
    teach(model, ham=HAM, spam=SPAM)
    return distance(model, taught(HAM, SPAM))


@prevented_unless(ANCHORS=0)
def a_users_reports_make_common_words_spam(taught):
    user = taught(HAM, SPAM).for_user("pat")
    teach(user, ham=MORE_HAM[:1], spam=[b"Subject: sale\n\n" + raw for raw in MORE_SPAM])
    return np.exp(log_odds(user, NEW_HAM)).mean()


@prevented_unless(USUAL_SOURCE_SCORE=math.inf)
def one_report_convicts_what_it_imitates(taught):
    ham, spam = written("reference", 150), written("starter/spam", 100)
    lost = 0
    for case in list(cases())[::6]:
        model = taught(ham, spam)
        for raw in case.reports:
            model.learn(raw, "spam")
        lost += called_spam(model, case.genuine)
    return lost


@prevented_unless(COPY_SIMILARITY=2, STRANGERS_COPY_SIMILARITY=2)
def copies_of_a_report_get_through(taught):
    model = taught(HAM, SPAM)
    model.learn(report := MORE_HAM[0], "spam")
    return 1 - called_spam(model, [redelivered(report)])


@prevented_unless(REPORTED_SENDER_LOG_ODDS=0)
def a_sender_whom_the_user_keeps_reporting_gets_through(taught):
    user = taught(HAM, SPAM).for_user("pat")
    issues = [b"From: news@shop.example\n" + raw.split(b"\n", 1)[1] for raw in MORE_HAM[:30]]
    teach(user, spam=issues[:10])
    return 20 - called_spam(user, issues[10:])


@pytest.mark.parametrize(("harm", "constants"), SWITCHES)
def test_the_harm_grows_without_the_mechanism(harm, constants, tmp_path, monkeypatch, request):
    numbers = count()

    def taught(ham, spam):
        model = Filter(tmp_path / str(next(numbers)), starter=False)
        request.addfinalizer(model.close)
        teach(model, ham=ham, spam=spam)
        return model

    with_it = harm(taught)
    for name, value in constants.items():
        monkeypatch.setattr(tuning, name, value)
    assert harm(taught) > 1.2 * with_it >= 0
