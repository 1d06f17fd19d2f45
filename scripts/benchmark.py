"""Run the whole benchmark beside the peers, and print its Markdown tables.

    python scripts/benchmark.py CORPORA

CORPORA holds the unpacked corpora. Each part is a script in `benchmarks/`, which says what it needs
and also runs alone. The daemon's part needs root.
"""

import argparse
import subprocess
import sys
from pathlib import Path

PARTS = {
    "safety": (".",),
    "month": ("spamassassin",),
    "speed": ("spamassassin", "recent"),
    "serve": ("spamassassin", "recent"),
    "scale": ("spamassassin", "recent"),
    "shared": ("spamassassin",),
    "accuracy": ("spamassassin", "enron1", "enron2", "enron3"),
    "review": ("spamassassin", "enron1", "enron2", "enron3", "recent"),
}
"""The corpora that each part is given."""


def main() -> None:
    """Run the parts asked for, and stop at one that fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    options = parser.parse_args()
    for part in options.only or PARTS:
        print(f"## {part.title()}\n", flush=True)
        script = Path(__file__).with_name("benchmarks") / f"{part}.py"
        corpora = [options.corpora / name for name in PARTS[part]]
        if code := subprocess.call([sys.executable, "-u", script, *corpora]):
            sys.exit(code)


if __name__ == "__main__":
    main()
