"""Find the messages that the filter got most wrong, which are often misfiled."""

from dataclasses import dataclass

from spamfilter.bayes.verdict import Cutoffs, Label, Verdict
from spamfilter.evaluation.corpus import Corpus
from spamfilter.evaluation.metrics import Scores
from spamfilter.mail.message import parse

MAX_SUBJECT_CHARACTERS = 120


@dataclass(frozen=True)
class Mistake:
    """A message whose verdict was not its label."""

    source: str
    subject: str
    label: Label
    verdict: Verdict
    probability: float
    log_odds: float


def worst_mistakes(corpus: Corpus, log_odds: Scores, cutoffs: Cutoffs, each: int) -> list[Mistake]:
    """List the ham that scored highest, then the spam that scored lowest."""
    results = dict(zip(corpus.samples, map(cutoffs.decide, log_odds.tolist()), strict=True))
    mistakes = []
    for label in Label:
        wrong = [s for s in results if s.label is label and results[s].verdict != label.value]
        wrong.sort(key=lambda sample: results[sample].log_odds, reverse=label is Label.HAM)
        for sample, raw in corpus.spool.read(wrong[:each]):
            result, subject = results[sample], parse(raw).subject()[:MAX_SUBJECT_CHARACTERS]
            scored = (result.verdict, result.probability, result.log_odds)
            mistakes.append(Mistake(sample.source, subject, label, *scored))
    return mistakes
