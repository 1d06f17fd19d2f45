"""`spamfilter evaluate`: gather labelled mail, measure on it and print the findings."""

# ruff: noqa: PLC0415 - the help loads this file too, and scikit-learn takes a second

from __future__ import annotations

import json
import os
import signal
import sys
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from spamfilter.bayes.method import WEIGHTED
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import cutoffs_of, job_count, method_of
from spamfilter.cli.options import HAM, JSON, SPAM, Argument, Option, Setting, command
from spamfilter.cli.settings import (
    CONFIG,
    COST,
    DECIDING,
    JOBS,
    METHOD,
    MODEL,
    PRIOR,
    SMOOTHING,
    Settings,
)
from spamfilter.cli.sources import Source, labelled, sources_of
from spamfilter.cli.tally import UNREADABLE
from spamfilter.cli.terminal import StoppedBySignal, printable, progress
from spamfilter.errors import ModelError, SettingsError, SpamfilterError, UsageError
from spamfilter.mailboxes.rules import Skip

if TYPE_CHECKING:
    from spamfilter.evaluation.findings import Candidate
    from spamfilter.evaluation.spool import Labelled


_UNUSED_MODEL = MODEL._replace(default=None, help="Not used: your model is never opened.")  # type: ignore[arg-type]
"""Accepted, so that a wrapper can pass the same --model to every command."""
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@command(
    Argument("folders", "MAILDIR", "A tree of folders, labelled as by train.", repeats=True),
    SPAM,
    HAM,
    Option(
        "index", "--index", "'ham PATH' and 'spam PATH' lines in arrival order, as in TREC.", "FILE"
    ),
    Option("folds", "--folds", "Cross-validate in K folds instead of replaying.", "K", minimum=2),
    Option(
        "compare",
        "--compare",
        "Test against these changes: a settings file, or name=value,name=value.",
        "SETTINGS",
    ),
    Option("report_path", "--report", "Also write an HTML page. Needs the report extra.", "FILE"),
    Option(
        "worst", "--worst", "List this many mistakes of each class.", "N", minimum=0, default=10
    ),
    JSON,
    settings=(*DECIDING, JOBS, CONFIG, _UNUSED_MODEL),
)
def run(
    *,
    folders: list[str],
    spam: list[str],
    ham: list[str],
    index: str | None,
    folds: int | None,
    compare: str | None,
    report_path: str | None,
    worst: int,
    as_json: bool,
    settings: Settings,
) -> int:
    """Measure accuracy on your own mail.

    Replays it by date through an empty model: each message is classified, and then learned. Works
    in a private temporary folder, and leaves your mail and your model alone. Exits 65 on too few
    messages, and 65 or 66 if a file could not be read.

    \b
    Example:
      spamfilter evaluate ~/Maildir --report report.html
      spamfilter evaluate --spam junk.mbox --ham archive --folds 5
      spamfilter evaluate --index corpus/index --compare method=bernoulli
    """
    from spamfilter.cli.findings import as_lines, as_object, summarise
    from spamfilter.cli.report import Report
    from spamfilter.evaluation.corpus import arrange
    from spamfilter.evaluation.findings import evaluate, thinnings
    from spamfilter.evaluation.spool import Spool

    sources = sources_of(spam, ham, folders)
    if bool(sources) == bool(index):
        raise UsageError(
            f"{'an index brings its own mail' if index else 'nothing to measure'}; "
            "give either --spam PATH and --ham PATH, or a Maildir, or --index FILE"
        )
    candidates, jobs = _contenders(settings, compare), job_count(settings)
    paths = [source.path for source in sources]
    report = None if report_path is None else Report(report_path, [index] if index else paths)
    inputs, skipped = Inputs(paths, "Reading", show_bar=not index), Counter[str]()
    with _scratch_folder() as folder:
        spool = Spool(folder)
        mails = _from_index(index, skipped) if index else _from_folders(sources, inputs, skipped)
        with inputs, closing(mails):
            found = spool.write(mails)
        corpus = arrange(spool, found, folds, is_index=bool(index))
        passes = thinnings(corpus, with_curve=report is not None)
        with progress("Evaluating", lambda: len(passes) * len(corpus.samples)) as advance:
            findings = evaluate(corpus, candidates, passes, worst=worst, jobs=jobs, advance=advance)
    summary = summarise(findings, skipped)
    try:
        if report:
            report.write(findings, summary)
    finally:  # neither a full disk nor a closed pipe should cost the other output
        print(json.dumps(as_object(findings, skipped)) if as_json else "\n".join(as_lines(summary)))
    if report and not as_json:
        print(f"\nThe report is in {printable(str(report_path))}.")
    if not findings.agrees:
        raise SpamfilterError("our log-odds differ from scikit-learn's; please report it")
    return inputs.exit_code


def _contenders(settings: Settings, compare: str | None) -> list[Candidate]:
    from spamfilter.evaluation.findings import Candidate

    def candidate(own: Settings) -> Candidate:
        return Candidate(method_of(own), cutoffs_of(own), own[COST])

    settings.check()
    current = candidate(settings)
    try:
        return (
            [current]
            if compare is None
            else [current, candidate(_ComparedSettings(compare, settings))]
        )
    except SettingsError as error:
        cause = str(error).replace(CONFIG.flag, "--compare")
        raise SettingsError(f"in --compare, {cause}") from error


def _from_folders(
    sources: Sequence[Source], inputs: Inputs, skipped: Counter[str]
) -> Generator[Labelled, None, None]:
    """Label mail as training does."""
    from spamfilter.evaluation.spool import Labelled

    for source, (mail, label, _) in labelled(sources, inputs):
        if isinstance(label, Skip):
            skipped[label] += 1
        else:
            yield Labelled(mail.raw, mail.source, label, inferred=source.label is None)
    skipped[UNREADABLE] = inputs.failures


def _from_index(path: str, skipped: Counter[str]) -> Generator[Labelled, None, None]:
    """Read an index's messages, in its order."""
    from spamfilter.cli.findings import EMPTY
    from spamfilter.evaluation.index import read_index
    from spamfilter.evaluation.spool import Labelled

    lines = list(read_index(path))
    with progress("Reading", lambda: len(lines)) as advance:
        for line in lines:
            if (raw := line.read()).strip():
                yield Labelled(raw, line.path, line.label)
            else:
                skipped[EMPTY] += 1
            advance(1)


class _ComparedSettings(Settings):
    """The current settings under those of `--compare`: a file, or `name=value,name=value`."""

    def __init__(self, text: str, current: Settings) -> None:
        is_file = "=" not in text or os.path.exists(text)
        super().__init__({CONFIG.name: text} if is_file else _flags(text), {})
        self._current = current
        self.check()

    def _given(self, setting: Setting[Any]) -> tuple[str, str] | None:
        if own := super()._given(setting):
            return own
        if setting in (SMOOTHING, PRIOR) and self[METHOD] == WEIGHTED:
            return None  # they belong to the textbook model that it is compared with
        return self._current._given(setting)


def _flags(text: str) -> dict[str, str]:
    names = [setting.name for setting in DECIDING]
    flags = {CONFIG.name: os.devnull}
    for pair in filter(str.strip, text.split(",")):
        name, _, value = pair.partition("=")
        name = name.strip().removeprefix("--").replace("-", "_")
        if name not in names:
            raise SettingsError(f"{name!r} cannot be compared; use one of {', '.join(names)}")
        flags[name] = value.strip()
    return flags


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Yield a private temporary folder. It holds copies of mail, so even a signal removes it."""
    # What nohup has us ignore stays ignored.
    handlers = {n: own for n in _STOPS if (own := signal.getsignal(n)) is not signal.SIG_IGN}

    def handle_with(handler: signal._HANDLER) -> None:
        for number in handlers:
            signal.signal(number, handler)

    def stop(number: int, _frame: object) -> None:
        # A second Ctrl-C must not cut the cleaning short.
        if not isinstance(sys.exception(), StoppedBySignal):
            raise StoppedBySignal(number)

    try:
        handle_with(stop)
        with TemporaryDirectory(prefix="spamfilter-") as folder:
            try:
                yield Path(folder)
            finally:
                handle_with(signal.SIG_IGN)
    except (OSError, ModelError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("; ")[0]
        raise ModelError(
            f"cannot work in the temporary folder ({cause}); "
            "free some space there, or name another in TMPDIR"
        ) from error
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
