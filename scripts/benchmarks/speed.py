"""Time whole processes beside their peers, in one run, and print a Markdown table.

    python scripts/benchmarks/speed.py CORPORA/spamassassin

The corpus is a folder with `ham/` and `spam/`. Needs bogofilter.
"""

import argparse
import compileall
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from peers import run

import spamfilter

SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))
EXAMPLE = Path(__file__).resolve().parents[2] / "data" / "ham" / "newsletter.eml"
RUNS = 7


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
    """Measure on the corpus that was named."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    # As installing does, whatever PYTHONDONTWRITEBYTECODE says.
    compileall.compile_dir(Path(spamfilter.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        print_speed(parser.parse_args().corpus, Path(scratch))


if __name__ == "__main__":
    main()
