"""Measure lost ham where a replay hides it, beside bogofilter, and print Markdown tables.

    python scripts/benchmarks/safety.py CORPORA

CORPORA holds `spamassassin`, `enron1` and `recent`. The first table tests mail of a kind that was
never taught. The second reports spam that imitates genuine mail.
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from corpus import read_corpus
from joblib import Parallel, delayed
from peers import Bogofilter, Spamfilter
from tables import print_table

from spamfilter import Label

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from imitations import cases

Peer = Callable[[Path], Spamfilter | Bogofilter]
Raws = Sequence[bytes]

KEPT_OUT = 4
"""One spam in this many is not taught, to measure the catch."""
DRAWS = 5
BASES = (("spamassassin", 1), ("spamassassin", 12), ("enron1", 1), ("recent", 1))
"""The models that reports are made to: a corpus, and one in how many of its messages."""

_HTML = re.compile(rb"(?im)^content-type: *text/html")
_LIST_FIELD = re.compile(rb"(?im)^(?:list-id|list-post|mailing-list|x-mailman-version):")


class Trial(NamedTuple):
    """Mail to teach, and ham of another kind."""

    taught: str
    tested: str
    ham: Raws
    spam: Raws
    unfamiliar: Raws


def _classes(folder: Path) -> tuple[Raws, Raws]:
    messages = read_corpus(folder)
    ham, spam = ([raw for own, raw in messages if own is label] for label in Label)
    return ham, spam


def _is_list_mail(raw: bytes) -> bool:
    return bool(_LIST_FIELD.search(raw.partition(b"\n\n")[0]))


def unfamiliar_trials(corpora: Path) -> Iterator[Trial]:
    """Yield each pair of what is taught and what is tested."""
    ham, spam = _classes(corpora / "spamassassin")
    new_ham, new_spam = _classes(corpora / "recent")
    yield Trial("`spamassassin`", "`recent`", ham, spam, new_ham)
    yield Trial("`enron1`", "`spamassassin`", *_classes(corpora / "enron1"), ham)
    kinds: dict[str, Callable[[bytes], object]] = {
        "HTML ham": _HTML.search,
        "ham without a list field": lambda raw: not _is_list_mail(raw),
        "list ham": _is_list_mail,
    }
    for name, is_of_kind in kinds.items():
        others = [raw for raw in ham if not is_of_kind(raw)]
        left_out = list(filter(is_of_kind, ham))
        yield Trial(f"`spamassassin` less its {name}", "That ham", others, spam, left_out)
    lists = list(filter(_is_list_mail, ham))
    yield Trial("`spamassassin`'s list ham and spam", "`recent`", lists, spam, new_ham)
    yield Trial("`spamassassin`, and `recent`'s spam", "`recent`", ham, [*spam, *new_spam], new_ham)
    yield Trial("`spamassassin`'s list ham, `recent`'s spam", "`recent`", lists, new_spam, new_ham)
    yield Trial("`recent`", "`spamassassin`", new_ham, new_spam, ham)


def _teach(model: Spamfilter | Bogofilter, ham: Raws, spam: Raws) -> None:
    model.learn([(Label.SPAM, raw) for raw in spam] + [(Label.HAM, raw) for raw in ham])


def _called_spam(model: Spamfilter | Bogofilter, raws: Raws) -> list[bool]:
    return [answer.is_spam for answer in model.classify(raws)]


def run_trial(trial: Trial, peer: Peer) -> tuple[str, str]:
    """Return the ham called spam, and the share of the kept-out spam that is caught."""
    taught = [raw for number, raw in enumerate(trial.spam) if number % KEPT_OUT]
    with tempfile.TemporaryDirectory() as scratch:
        _teach(model := peer(Path(scratch)), trial.ham, taught)
        caught = _called_spam(model, trial.spam[::KEPT_OUT])
        return f"{sum(_called_spam(model, trial.unfamiliar)):,}", f"{sum(caught) / len(caught):.1%}"


def report_only_misses(corpora: Path, peer: Peer) -> tuple[str, str]:
    """Teach 25 of each class, and then what is missed of 475 spam. Return the worst draw's loss."""
    all_ham, all_spam = _classes(corpora / "spamassassin")
    lost, caught = [], []
    for chance in map(random.Random, range(DRAWS)):
        ham, spam = chance.sample(all_ham, 1_025), chance.sample(all_spam, 700)
        with tempfile.TemporaryDirectory() as scratch:
            _teach(model := peer(Path(scratch)), ham[:25], spam[:25])
            for raw in spam[25:500]:
                if not any(_called_spam(model, [raw])):
                    _teach(model, [], [raw])
            lost.append(sum(_called_spam(model, ham[25:])))
            caught += _called_spam(model, spam[500:])
    return f"{max(lost):,}", f"{sum(caught) / len(caught):.1%}"


def print_unfamiliar(corpora: Path, peers: dict[str, Peer]) -> None:
    """Print the first table."""
    trials = list(unfamiliar_trials(corpora))
    tasks = [delayed(run_trial)(trial, peer) for trial in trials for peer in peers.values()]
    tasks += [delayed(report_only_misses)(corpora, peer) for peer in peers.values()]
    results = iter(Parallel(n_jobs=-1)(tasks))
    names = [(trial.taught, f"{trial.tested}, {len(trial.unfamiliar):,}") for trial in trials]
    names.append(("25 of each class, then only missed spam", "`spamassassin`, 1,000"))
    rows = [
        (*name, *map(" / ".join, zip(*(next(results) for _ in peers), strict=True)))
        for name in names
    ]
    print(f"Each figure is of {' / '.join(peers)}.\n")
    print_table(["Taught", "Ham tested", "Called spam", "Spam caught"], *rows)


def run_reports(folder: Path, thinning: int, teacher: Peer, peer: Peer) -> dict[str, Counter[str]]:
    """Make each report to a fresh copy of one model, and count what it changes."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        (base := Path(scratch, "base")).mkdir()
        _teach(model := teacher(base), *(raws[::thinning] for raws in _classes(folder)))
        model.close()
        for number, case in enumerate(cases()):
            model = peer(shutil.copytree(base, Path(scratch, str(number))))
            before = _called_spam(model, case.genuine)
            for raw in case.reports:
                _teach(model, [], [raw])
            after = _called_spam(model, case.genuine)
            tallies[case.kind].update(
                genuine=len(before),
                lost=sum(now and not was for was, now in zip(before, after, strict=True)),
                copies=len(case.copies),
                caught=sum(_called_spam(model, case.copies)),
            )
            model.close()
    return tallies


def print_reports(corpora: Path, peers: dict[str, Peer]) -> None:
    """Print the second table."""
    pairs = {"a user's layer": (Spamfilter, partial(Spamfilter, user="reader"))}
    pairs |= {name: (peer, peer) for name, peer in peers.items()}
    tasks = [(name, base) for name in pairs for base in BASES]
    results = Parallel(n_jobs=-1)(
        delayed(run_reports)(corpora / corpus, thinning, *pairs[name])
        for name, (corpus, thinning) in tasks
    )
    totals: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for (name, _), tallies in zip(tasks, results, strict=True):
        for kind, tally in tallies.items():
            totals[kind][name] += tally
    rows = [
        [
            kind,
            *(
                f"{' / '.join(str(t[count]) for t in by_peer.values())} of {tallies[0][total]}"
                for count, total in (("lost", "genuine"), ("caught", "copies"))
            ),
        ]
        for kind, by_peer in totals.items()
        for tallies in [list(by_peer.values())]
    ]
    print(f"Each figure is of {' / '.join(pairs)}.\n")
    print_table(["Reported", "Genuine mail lost by it", "Reports and copies caught"], *rows)


def main() -> None:
    """Run the parts asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", choices=("unfamiliar", "reports"))
    parser.add_argument("--alone", action="store_true", help="leave bogofilter out")
    options = parser.parse_args()
    peers: dict[str, Peer] = {"spamfilter": Spamfilter}
    peers |= {} if options.alone else {"bogofilter": Bogofilter}
    if options.only != "reports":
        print_unfamiliar(options.corpora, peers)
    if options.only != "unfamiliar":
        print_reports(options.corpora, peers)


if __name__ == "__main__":
    main()
