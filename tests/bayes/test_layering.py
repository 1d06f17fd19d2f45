import numpy as np
from support import mails

from spamfilter.bayes import trainer, tuning
from spamfilter.bayes.counts import SLOTS, Counts, slots_of
from spamfilter.bayes.layer import LayeredCounts
from spamfilter.bayes.layering import Scored, fit_layer
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import tokenize


def test_a_layer_is_what_teaching_the_whole_table_gives_in_the_users_slots(monkeypatch):
    monkeypatch.setattr(tuning, "LAYER_PASSES", 1)
    taught = {label: tokenize(mails(label, 40)) for label in Label}
    site = trainer.refit(
        {label: [(label, n) for n in range(40)] for label in Label},
        lambda key: taught[key[0]][key[1]],
    ).counts
    anchors = [(features, label) for label in Label for features in taught[label]]
    [report] = tokenize(mails("ham", 1, first=500))
    own = Scored(site, [(report, Label.SPAM)])
    layer, [weighing] = fit_layer(site, own, lambda: Scored(site, anchors))

    whole, is_others = Counts(site.table.copy()), np.ones(SLOTS, np.bool_)
    is_others[slots_of(report)] = False
    assert trainer.teach(whole, report, Label.SPAM, trainer.BELIEVE_ALL) == weighing
    alone = whole.rows(report)
    for features, label in anchors:
        trainer.teach(whole, features, label, tuning.NEW_SLIP_SCORE)
        closed = (slots := slots_of(features))[is_others[slots]]
        whole.table[closed] = site.table[closed]
    assert np.array_equal(LayeredCounts(site, layer).rows(report), whole.rows(report))
    assert not np.array_equal(alone, whole.rows(report))
