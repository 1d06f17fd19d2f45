"""Tell a spam from legitimate mail that quotes or forwards one, as in "is this real?"."""

from dataclasses import replace

from spamfilter.bayes import tuning
from spamfilter.bayes.classifier import Scorer
from spamfilter.features.tokenizer import Reading, features_of


def only_quotes_spam(scorer: Scorer, reading: Reading, log_odds: float) -> bool:
    """Tell whether a message owes these log-odds to another author's words alone."""
    if log_odds <= tuning.HELD_LOG_ODDS:
        return False
    from spamfilter.features import excerpts  # noqa: PLC0415 - ham does not need it

    message = reading.message
    own = excerpts.own_words(message.text)
    if len(own.split(None, tuning.MIN_OWN_WORDS)) <= tuning.MIN_OWN_WORDS:
        return False
    if len(own) > tuning.MAX_OWN_SHARE * len(message.text):
        return False
    # The layout, links and pictures are mostly those of the forwarded message.
    bare = replace(message, text=own, asides=[], html="", links=[], link_labels=[], images=[])
    [note] = features_of([bare])
    return scorer.assess(note).log_odds < tuning.INNOCENT_LOG_ODDS
