"""The filters that the benchmarks compare, each on an empty model in a folder of its own."""

import compileall
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import spamfilter
from spamfilter import Filter, Label, Lesson, Method

_BOGOFILTER_VERDICTS = range(3)


class Answer(NamedTuple):
    """What a filter says of one message."""

    score: float
    is_spam: bool


def compile_package() -> None:
    """Do as installing does, whatever PYTHONDONTWRITEBYTECODE says."""
    compileall.compile_dir(Path(spamfilter.__file__).parent, quiet=1)


def run(command: Sequence[str | Path], stdin: bytes = b"") -> bytes:
    """Run a command without the user's settings, and stop on a failure."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("SPAMFILTER")}
    clean["XDG_CONFIG_HOME"] = os.devnull
    if not shutil.which(command[0]):
        sys.exit(f"{command[0]} is missing; on Debian, install bogofilter-bdb and crm114")
    done = subprocess.run(command, input=stdin, capture_output=True, env=clean, check=False)
    if done.returncode not in (_BOGOFILTER_VERDICTS if command[0] == "bogofilter" else [0]):
        sys.exit(f"{command[0]} failed: {done.stderr.decode()}")
    return done.stdout


class Spamfilter:
    """Through `Filter`, without the starter."""

    def __init__(
        self, folder: Path, method: str = Method().name, cap: int | None = None, user: str = ""
    ) -> None:
        site = Filter(folder, starter=False, method=Method(method), max_megabytes=cap)
        self._filter = site.for_user(user)

    def close(self) -> None:
        """Release the model's files."""
        self._filter.close()

    def learn(self, messages: Sequence[tuple[Label, bytes]]) -> None:
        """Learn in one run."""
        self._filter.learn_many((None, Lesson(raw, label)) for label, raw in messages)

    def classify(self, raws: Sequence[bytes]) -> list[Answer]:
        """Classify in one run."""
        results = self._filter.classify_many(enumerate(raws))
        return [Answer(result.log_odds, result.verdict == "spam") for _, result in results]


class Bogofilter:
    """With its default cutoffs. It has no score before its first message."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def close(self) -> None:
        """Do nothing, as each run closes the word list."""

    def learn(self, messages: Sequence[tuple[Label, bytes]]) -> None:
        """Learn each class in one run."""
        for wanted, flag in ((Label.SPAM, "-s"), (Label.HAM, "-n")):
            if raws := [raw for label, raw in messages if label is wanted]:
                self._run(flag, raws)

    def classify(self, raws: Sequence[bytes]) -> list[Answer]:
        """Classify in one run."""
        if not (self._folder / "wordlist.db").exists():
            return [Answer(0.5, False)] * len(raws)
        scores = [float(line.split()[-1]) for line in self._run("-TT", raws).splitlines()]
        return [Answer(score, score >= 0.99) for score in scores]

    def _run(self, flag: str, raws: Sequence[bytes]) -> bytes:
        paths = [self._folder / f"{number}.eml" for number in range(len(raws))]
        for path, raw in zip(paths, raws, strict=True):
            path.write_bytes(raw)
        listing = b"".join(bytes(path) + b"\n" for path in paths)
        return run(["bogofilter", "-C", "-d", self._folder, flag, "-b"], listing)


class Crm114:
    """Learns a message unless it is on the right side by `margin`. Spam is a positive score."""

    READ_BYTES = 16_000

    def __init__(self, folder: Path, classifier: str, margin: float) -> None:
        self._files = {label: folder / f"{label}.css" for label in Label}
        self._flags = f"<{classifier} unique microgroom>"
        self._margin = margin
        self._last: tuple[bytes, Answer] | None = None
        for label in Label:
            self._learn(label, b"start")

    def learn(self, messages: Sequence[tuple[Label, bytes]]) -> None:
        """Learn in order."""
        for label, raw in messages:
            score = self._answer(raw).score
            if (score if label is Label.SPAM else -score) < self._margin:
                self._learn(label, raw)

    def classify(self, raws: Sequence[bytes]) -> list[Answer]:
        """Classify in order."""
        return list(map(self._answer, raws))

    def _answer(self, raw: bytes) -> Answer:
        if not self._last or self._last[0] is not raw:
            files = f"{self._files[Label.SPAM]} | {self._files[Label.HAM]}"
            output = self._run(
                f"isolate (:s:); {{ classify {self._flags} ({files}) (:s:) /[[:graph:]]+/ }}; "
                "output /:*:s:/",
                raw,
            )
            score = float(re.findall(rb"pR: *(\S+)", output)[0])
            self._last = raw, Answer(score, score > 0)
        return self._last[1]

    def _learn(self, label: Label, raw: bytes) -> None:
        self._run(f"learn {self._flags} ({self._files[label]}) /[[:graph:]]+/", raw)
        self._last = None

    def _run(self, program: str, raw: bytes) -> bytes:
        return run(["crm", "-w", "1000000", f"-{{ {program} }}"], raw[: self.READ_BYTES])
