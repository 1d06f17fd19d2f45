"""Rebuild models/starter.npy, and print the figures for its card.

    python scripts/build_starter.py CORPORA

CORPORA holds `spamassassin`, `enron1` to `enron3` and `recent`, each a folder with an `index`.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from benchmarks.corpus import read_corpus
from benchmarks.tables import print_table

from spamfilter import Cutoffs, Label, Verdict
from spamfilter.bayes.counts import COLUMN, UNIT
from spamfilter.bayes.starter import Starter
from spamfilter.bayes.trainer import refit
from spamfilter.evaluation.metrics import one_minus_roca_percent
from spamfilter.features.evidence import gather
from spamfilter.features.tokenizer import TALLIES, Features, features_of, said, split_relations
from spamfilter.mail.identity import identify
from spamfilter.mail.message import Message, parse
from spamfilter.store.shipped import save_starter

PROJECT = Path(__file__).resolve().parent.parent
MIN_MESSAGES = 5
"""A rarer feature could point to one person's mail."""
MAX_WORDS = 160_000
"""The words and pairs with the greatest counts are kept, so that the file stays under 2 MB."""
MAX_GROUP_MESSAGES, MAX_OLD_GROUP_MESSAGES = 200, 100
"""What one class of one group counts as at most for the relations, so that no source rules."""
RELATION_WEIGHT = 0.13
"""A message's count for a relation. The usual smoothing then equals three messages."""

OLD = ("spamassassin", "enron1", "enron2", "enron3")
RECENT = MARKUP, PARCELS, ARCHIVE, DEFANGED = (
    "The Markup", "Mail and Packages", "E-mail SPAM Archive", "email-corpus",
)  # fmt: skip
WRITTEN, REFERENCE, EXAMPLES = "data/starter", "data/reference", "data/ham and data/spam"
LEFT_OUT = (*((name,) for name in (*RECENT, *OLD, WRITTEN)), RECENT, (WRITTEN, REFERENCE))
"""The sources of each test."""

_DELIVERY_FIELDS = {"return-path", "dkim-signature", "authentication-results"}


class Example(NamedTuple):
    """One labelled message."""

    source: str
    label: Label
    features: Features
    domain: str
    """Of its From address."""
    group: tuple[object, ...]
    """What says how it was collected rather than what it is: its age, and the fields it kept."""


Examples = dict[bytes, Example]
"""By identity, so that a repeated message counts once."""


def source_in_recent(label: Label, raw: bytes) -> str:
    """Tell the publisher of a message in `recent`, which has no record of it."""
    if label is Label.HAM:
        return MARKUP if re.search(rb"(?im)^date:.*(Sep|Oct|Nov) 2019", raw) else PARCELS
    is_defanged = b"[removed]" not in raw and re.search(rb"hxxp|\[\.\]|redacted", raw)
    return DEFANGED if is_defanged else ARCHIVE


def restored(raw: bytes) -> Message:
    """Parse a message of `recent` without its publishers' marks, which only its spam has.

    The recipient gets a name that is new for each message, so that no name is learned either.
    """
    chance = random.Random(identify(raw))
    name = "".join(chance.choice("bdfgklmnprst") + chance.choice("aeiou") for _ in range(4))

    def restore(text: str) -> str:
        text = re.sub("(?i)redacted", name, text).replace("reader@example.", f"{name}@{name}.")
        return re.sub("(?i)hxxp", "http", text).replace("[.]", ".").replace("[removed]", "")

    message = parse(raw)
    message.fields = [(field, restore(value)) for field, value in message.fields]
    message.link_labels = [(restore(text), restore(to)) for text, to in message.link_labels]
    message.text = restore(message.text)
    for texts in (message.links, message.images, message.asides):
        texts[:] = map(restore, texts)
    return message


def labelled_mail(corpora: Path) -> Iterator[tuple[str, Label, bytes]]:
    """Yield each message with its source and label."""
    for name in OLD:
        yield from ((name, label, raw) for label, raw in read_corpus(corpora / name))
    for label, raw in read_corpus(corpora / "recent"):
        yield source_in_recent(label, raw), label, raw
    folders = [(REFERENCE, Label.HAM, "reference")]
    for label in Label:
        folders += [(WRITTEN, label, f"starter/{label}"), (EXAMPLES, label, label)]
    for source, label, folder in folders:
        paths = sorted((PROJECT / "data" / folder).glob("*.eml"))
        yield from ((source, label, path.read_bytes()) for path in paths)


def examples_of(mail: Iterable[tuple[str, Label, bytes]]) -> Examples:
    """Tokenize each distinct message."""
    examples = {}
    for source, label, raw in mail:
        message = restored(raw) if source in RECENT else parse(raw)
        evidence = gather(message)
        kept = _DELIVERY_FIELDS.intersection(name.lower() for name, _ in message.fields)
        is_list = any(relation.startswith("list-") for relation in evidence.relations)
        group = (source in OLD, is_list, *(() if source in OLD else sorted(kept)))
        domain = evidence.sender.rpartition("@")[2]
        examples[identify(raw)] = Example(source, label, features_of([message])[0], domain, group)
    return examples


def build(examples: Examples) -> Starter:
    """Count the words and the relations."""
    words, relations = word_counts(examples), relation_counts(list(examples.values()))
    return Starter(*map(np.concatenate, zip(words, relations, strict=True)))


def word_counts(examples: Examples) -> Starter:
    """Train on what the messages say, as for a user."""
    words = {key: said(example.features) for key, example in examples.items()}
    keys = {label: sorted(k for k in examples if examples[k].label is label) for label in Label}
    weighings = refit(keys, words.__getitem__).weighings
    weights = [weighings[key].weights.content if key in weighings else 0 for key in examples]
    counts = summed(list(words.values()), [each.label for each in examples.values()], weights)
    kept = np.sort(np.argsort(-counts.table.sum(axis=1), kind="stable")[:MAX_WORDS])
    return Starter(counts.features[kept], counts.table[kept])


def relation_counts(examples: list[Example]) -> Starter:
    """Count relations so that ham and spam weigh the same within each group.

    Whether a publisher kept the signatures then says nothing about spam. A domain that sent many
    messages counts as the square root of their number.
    """
    examples = [each for each in examples if len(split_relations(each.features)[1])]
    sent = Counter((each.label, each.domain) for each in examples)
    shares = [sent[each.label, each.domain] ** -0.5 for each in examples]
    totals: dict[tuple[object, ...], Counter[Label]] = defaultdict(Counter)
    for each, share in zip(examples, shares, strict=True):
        totals[each.group][each.label] += share
    weights = []
    for each, share in zip(examples, shares, strict=True):
        total, is_old = totals[each.group], each.group[0]
        harmonic_mean = 2 * total[Label.HAM] * total[Label.SPAM] / total.total()
        messages = min(harmonic_mean, MAX_OLD_GROUP_MESSAGES if is_old else MAX_GROUP_MESSAGES)
        weights.append(round(UNIT * RELATION_WEIGHT * messages * share / total[each.label]))
    relations = [split_relations(each.features)[1][TALLIES:] for each in examples]
    return summed(relations, [each.label for each in examples], weights)


def summed(messages: list[Features], labels: list[Label], weights: list[int]) -> Starter:
    """Add up the messages' weights for each feature that enough of them have."""
    features, frequency = np.unique(np.concatenate(messages), return_counts=True)
    rows = np.zeros((len(features), 2), np.int32)
    for own, label, weight in zip(messages, labels, weights, strict=True):
        if weight:
            rows[features.searchsorted(own), COLUMN[label]] += weight
    kept = (frequency >= MIN_MESSAGES) & rows.any(axis=1)
    return Starter(features[kept], rows[kept])


def without(examples: Examples, sources: Iterable[str]) -> Examples:
    """Leave out some sources, and the example mail, which is only ever tested."""
    left_out = {*sources, EXAMPLES}
    return {key: each for key, each in examples.items() if each.source not in left_out}


def table_row(sources: tuple[str, ...], starter: Starter, examples: Examples) -> list[str]:
    """Count a starter's verdicts on some sources for each label, and measure its ranking."""
    tested = [each for each in examples.values() if each.source in sources]
    log_odds = np.array([starter.log_odds(each.features) for each in tested])
    is_spam = np.array([each.label is Label.SPAM for each in tested])
    row = [", ".join(sources)]
    for scores in (log_odds[~is_spam], log_odds[is_spam]):
        seen = Counter(Cutoffs().decide(score).verdict for score in scores)
        row.append(" / ".join(f"{seen[verdict]:,}" for verdict in Verdict) if seen else "")
    has_both = is_spam.any() and not is_spam.all()
    return [*row, f"{one_minus_roca_percent(is_spam, log_odds):.1f}" if has_both else ""]


def main() -> None:
    """Build from all sources, and measure on each with that one left out."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    examples = examples_of(labelled_mail(parser.parse_args().corpora))
    starter = build(without(examples, ()))
    save_starter(PROJECT / "models" / "starter.npy", starter)
    print(f"{len(starter.features):,} features\n")
    rows = [table_row(sources, build(without(examples, sources)), examples) for sources in LEFT_OUT]
    verdicts = (f"{label.title()} called ham / unsure / spam" for label in Label)
    print_table(
        ["Unseen mail", *verdicts, "(1-ROCA)%"], *rows, table_row((EXAMPLES,), starter, examples)
    )


if __name__ == "__main__":
    main()
