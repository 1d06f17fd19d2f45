"""Time whole processes beside their peers, in one run, and print a Markdown table.

    python scripts/benchmarks/speed.py CORPORA/spamassassin CORPORA/recent

Each corpus is a folder with `ham/`, `spam/` and an `index`. The second is of present-day mail.
Needs bogofilter.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from corpus import read_corpus
from peers import compile_package, run
from synthetic import Synthetic, store
from tables import print_table

SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))
EXAMPLE = Path(__file__).resolve().parents[2] / "data" / "ham" / "newsletter.eml"
FOLDER_RUNS, STDIN_RUNS = 7, 31
PRESENT_DAY_MESSAGES = 4_000

Row = tuple[str, ...]


def compared(job: str, ours: Callable[[], object], peer: Callable[[], object], runs: int) -> Row:
    """Time two jobs in turns, so that a busy moment hits both, and compare the medians."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(runs):
        for action, times in zip((ours, peer), seconds, strict=True):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
    own, peers = map(statistics.median, seconds)
    return job, f"{own:.3f} s", f"{peers:.3f} s", f"{own / peers:.2f}"


def on_folders(name: str, corpus: Path, model: Path) -> Iterator[Row]:
    """Train and classify. The model is left trained."""
    ham, spam, wordlist = corpus / "ham", corpus / "spam", model.with_name("wordlist")
    bogofilter: list[str | Path] = ["bogofilter", "-C", "-d", wordlist]

    def train() -> None:
        shutil.rmtree(model, ignore_errors=True)
        run([SPAMFILTER, "train", "--spam", spam, "--ham", ham, "--model", model])

    def train_peer() -> None:
        shutil.rmtree(wordlist, ignore_errors=True)
        wordlist.mkdir()
        run([*bogofilter, "-s", "-B", spam])
        run([*bogofilter, "-n", "-B", ham])

    yield compared(f"`train` {name}; bogofilter", train, train_peer, FOLDER_RUNS)
    classify = partial(run, [SPAMFILTER, "classify", ham, spam, "--model", model])
    classify_peer = partial(run, [*bogofilter, "-T", "-B", ham, spam])
    yield compared(f"`classify` {name}; bogofilter", classify, classify_peer, FOLDER_RUNS)


def on_stdin(model: Path) -> Iterator[Row]:
    """Start a process for one message."""
    import_numpy = partial(run, [sys.executable, "-c", "import numpy"])
    for command in ("filter", "classify"):
        ours = partial(run, [SPAMFILTER, command, "--model", model], EXAMPLE.read_bytes())
        yield compared(f"`{command}` on stdin; importing NumPy", ours, import_numpy, STDIN_RUNS)


def main() -> None:
    """Measure on the corpora that were named."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recent", type=Path)
    options = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        copies = Synthetic(read_corpus(options.recent)).copies()
        present_day = store(copies, PRESENT_DAY_MESSAGES, Path(scratch, "present-day"))
        print_table(
            ("Job, and its peer", "spamfilter", "Peer", "Ratio"),
            *on_folders(f"{PRESENT_DAY_MESSAGES:,} present-day messages", present_day, model),
            *on_folders("the corpus", options.corpus, model),
            *on_stdin(model),
        )


if __name__ == "__main__":
    main()
