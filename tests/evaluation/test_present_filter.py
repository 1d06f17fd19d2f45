import numpy as np
import pytest

from spamfilter.bayes.verdict import Verdict
from spamfilter.evaluation.present_filter import compare_present
from spamfilter.evaluation.present_verdicts import verdicts_in
from spamfilter.features.tokenizer import tokenize

PLAIN = b"From: a@example.org\nSubject: notes\n\nX-Spam-Flag: YES\n"
OURS = "X-Spamfilter: spam; probability=0.999\nX-Spam-Flag: YES\n"
FIELDS = {
    "X-Spam-Status: Yes, score=7.1 required=5.0 tests=A,\n\tB autolearn=no": "SpamAssassin spam",
    "x-spam-status : no, hits=-2.0 required=5.0": "SpamAssassin ham",
    "X-Spam-Status:\n No, score=0.512 tagged_above=-999 required=5": "SpamAssassin ham",
    "X-Spam-Status: Yes, score=9.1\nX-Spam-Status: No, score=0.1": "SpamAssassin spam",
    "X-Spam-Flag: YES": "SpamAssassin spam",
    "X-Spam-Flag: NO": "SpamAssassin ham",
    "X-Spam: Yes": "rspamd spam",
    "X-Spam-Status: No, score=1.50": "rspamd ham",
    "X-Spam: Yes\nX-Spam-Status: Yes, score=7.50": "rspamd spam",
    "X-Spamd-Result: default: True [16.00 / 15.00];\n\tA(1.00)[]": "rspamd spam",
    "X-Spamd-Result: default: False [0.10 / 15.00]": "rspamd ham",
    "X-Spamd-Result: default: False [7.00 / 15.00]\nX-Spam: Yes": "rspamd spam",
    "X-Spamd-Result: default: False [7.00 / 15.00]\nX-Rspamd-Action: add header": "rspamd spam",
    "X-Rspamd-Action: rewrite subject": "rspamd spam",
    "X-Rspamd-Action: no action\nX-Spam: Yes": "rspamd ham",
    "X-Rspamd-Action: greylist": "rspamd ham",
    "X-Bogosity: Unsure, tests=bogofilter, spamicity=0.520000, version=1.2.5": "bogofilter unsure",
    "X-Bogosity: Yes, spamicity=0.99": "bogofilter spam",
    "X-Spam-Status: No, tests=bogofilter, spamicity=0.000000, version=1.2.5": "bogofilter ham",
    f"{OURS}X-Spam-Status: No, score=1.0 required=5.0": "SpamAssassin ham",
    f"{OURS}X-Spam-Status: Yes, score=9.0 required=5.0 tests=SPAMFILTER_SPAM": "",
    "X-Bogosity: Spam, tests=bogofilter, spamicity=0.999000, version=0.1.0": "",
    "X-Bogosity: \xff\nX-Spam-Status: Nothing\nX-Spam: maybe\nX-Rspamd-Action: other": "",
    "X-Spam-Level: *********\nDeliver-To: Junk\nX-Stat-Signature: a\nX-Quarantine-ID: <a>": "",
}


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("fields", FIELDS)
def test_a_verdict_is_read_and_is_no_feature(fields, ending):
    raw = (f"{fields}\n".encode("latin-1") + PLAIN).replace(b"\n", ending)
    assert " ".join(word for pair in verdicts_in(raw) for word in pair) == FIELDS[fields]
    marked, plain = tokenize([raw, PLAIN.replace(b"\n", ending)])
    assert np.array_equal(marked, plain)


def compared(present, labels):
    """Compare with a filter of ours that is always right."""
    is_spam = np.array([label == "spam" for label in labels])
    marked = [tuple((name, Verdict(word)) for name, word in each.items()) for each in present]
    return compare_present(marked, is_spam, np.array(list(map(Verdict, labels)), object))


def test_the_sites_filter_outranks_a_rarer_one_and_unmarked_mail_is_left_out():
    present = [{"forged": "ham", "site": "spam"}, {"site": "spam"}, {"site": "ham"}, {}]
    found = compared(present, ["spam", "ham", "ham", "spam"])
    assert (found.filters, found.unmarked) == ({"site": 3}, 0)
    assert (found.theirs.spam_not_called_spam.count, found.theirs.ham_called_spam.count) == (0, 1)
    assert found.ours.unsure.total == 3
    assert found.comparison.probability_a_fewer_errors == pytest.approx(0.75)


def test_a_filter_that_marks_only_spam_has_passed_the_rest():
    found = compared([{"site": "spam"}] * 2 + [{}] * 3, ["spam"] * 3 + ["ham"] * 2)
    assert found.unmarked == 3
    assert found.theirs.confusion["spam"] == {"ham": 1, "unsure": 0, "spam": 2}


def test_a_stray_mark_says_nothing_of_other_mail():
    found = compared([{"stray": "spam"}] + [{}] * 4, ["spam"] * 3 + ["ham"] * 2)
    assert (found.unmarked, found.theirs.unsure.total) == (0, 1)
    assert found.theirs.ham_called_spam.total == 0
