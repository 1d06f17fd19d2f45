"""Measure accuracy and speed beside bogofilter, in one run, and print Markdown tables.

    python scripts/benchmark.py CORPORA/spamassassin CORPORA/enron1 CORPORA/enron2 CORPORA/enron3

Each corpus is a folder with `ham/`, `spam/` and `index`. Speed is measured on the first.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from corpus import read_corpus
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

from spamfilter import Filter, Label

SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))
EXAMPLE = Path(__file__).resolve().parent.parent / "data" / "ham" / "newsletter.eml"
BOGOFILTER_SPAM, BOGOFILTER_ERROR = 0, 3
RUNS = 7

Replay = list[tuple[float, bool]]
"""For each message, its score and whether it was called spam."""


def run(command: list[str | Path], stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run a command, and stop on a failure. bogofilter's codes 1 and 2 are verdicts."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("SPAMFILTER")}
    clean["XDG_CONFIG_HOME"] = os.devnull
    done = subprocess.run(command, input=stdin, capture_output=True, env=clean, check=False)
    if done.returncode not in (range(BOGOFILTER_ERROR) if command[0] == "bogofilter" else [0]):
        sys.exit(f"{command[0]} failed: {done.stderr.decode()}")
    return done


def replay_spamfilter(messages: list[tuple[Label, bytes]]) -> Replay:
    """From an empty model, classify each message and then learn it."""
    replay = []
    with tempfile.TemporaryDirectory() as folder, Filter(folder, starter=False) as model:
        for label, raw in messages:
            result = model.classify(raw)
            replay.append((result.log_odds, result.verdict == "spam"))
            model.learn(raw, label)
    return replay


def replay_bogofilter(messages: list[tuple[Label, bytes]]) -> Replay:
    """Do the same with bogofilter, which has no score before its first message."""
    replay: Replay = []
    with tempfile.TemporaryDirectory() as folder:
        bogofilter: list[str | Path] = ["bogofilter", "-C", "-d", folder]
        for label, raw in messages:
            done = run([*bogofilter, "-TT"], raw) if replay else None
            replay.append(
                (float(done.stdout), done.returncode == BOGOFILTER_SPAM) if done else (0.5, False)
            )
            run([*bogofilter, "-s" if label is Label.SPAM else "-n"], raw)
    return replay


def accuracy_row(folder: Path, replay: Callable[[list[tuple[Label, bytes]]], Replay]) -> str:
    """Replay one corpus through one filter."""
    messages = read_corpus(folder)
    is_spam = np.array([label is Label.SPAM for label, _ in messages])
    scores, called_spam = map(np.array, zip(*replay(messages), strict=True))
    return (
        f"| {folder.name} | {replay.__name__.removeprefix('replay_')} "
        f"| {100 * (1 - roc_auc_score(is_spam, scores)):.3f} "
        f"| {(called_spam & ~is_spam).sum()} of {(~is_spam).sum():,} "
        f"| {(is_spam & ~called_spam).sum():,} of {is_spam.sum():,} |"
    )


def speed_row(job: str, ours: Callable[[], object], peer: Callable[[], object]) -> str:
    """Time two jobs in turns, so that a busy moment hits both, and compare the medians."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(RUNS):
        for action, times in zip((ours, peer), seconds, strict=True):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
    own, peers = map(statistics.median, seconds)
    return f"| {job} | {own:.3f} s | {peers:.3f} s | {own / peers:.2f} |"


def print_speed(corpus: Path, scratch: Path) -> None:
    """Time whole processes."""
    ham, spam, example = corpus / "ham", corpus / "spam", EXAMPLE.read_bytes()
    model, wordlist = scratch / "model", scratch / "wordlist"
    bogofilter: list[str | Path] = ["bogofilter", "-C", "-d", wordlist]

    def ours(*arguments: str | Path) -> Callable[[], object]:
        return lambda: run([SPAMFILTER, *arguments, "--model", model], example)

    def train() -> None:
        shutil.rmtree(model, ignore_errors=True)
        ours("train", "--spam", spam, "--ham", ham)()

    def train_peer() -> None:
        shutil.rmtree(wordlist, ignore_errors=True)
        wordlist.mkdir()
        run([*bogofilter, "-s", "-B", spam])
        run([*bogofilter, "-n", "-B", ham])

    def classify_peer() -> None:
        run([*bogofilter, "-T", "-B", ham, spam])

    def import_numpy() -> None:
        run([sys.executable, "-c", "import numpy"])

    print("| Job, and its peer | spamfilter | Peer | Ratio |\n| --- | --- | --- | --- |")
    print(speed_row("`train` the corpus; bogofilter", train, train_peer))
    print(
        speed_row("`classify` the corpus; bogofilter", ours("classify", ham, spam), classify_peer)
    )
    for command in ("filter", "classify"):
        print(speed_row(f"`{command}` on stdin; importing NumPy", ours(command), import_numpy))


def main() -> None:
    """Run the parts asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--only", choices=("speed", "accuracy"))
    options = parser.parse_args()
    if not shutil.which("bogofilter"):
        sys.exit("bogofilter is missing; install it, on Debian as bogofilter-bdb")
    if options.only != "accuracy":
        with tempfile.TemporaryDirectory() as scratch:
            print_speed(options.corpora[0], Path(scratch))
    if options.only != "speed":
        print("\n| Corpus | Filter | (1-ROCA)% | Ham called spam | Spam not called spam |")
        print("| --- | --- | --- | --- | --- |", flush=True)
        rows = Parallel(n_jobs=-1)(
            delayed(accuracy_row)(folder, replay)
            for folder in options.corpora
            for replay in (replay_spamfilter, replay_bogofilter)
        )
        print(*rows, sep="\n")


if __name__ == "__main__":
    main()
