"""Check the arguments, run the evaluation and print it. The user's model is never opened."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from spamfilter.cli.commands.evaluate import gathering
from spamfilter.cli.commands.evaluate.as_json import as_object
from spamfilter.cli.commands.evaluate.as_text import as_lines
from spamfilter.cli.commands.evaluate.report import Report
from spamfilter.cli.commands.evaluate.rival import Rival
from spamfilter.cli.commands.evaluate.scratch import scratch_folder
from spamfilter.cli.commands.evaluate.summary import summarise
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.session import cutoffs_of, job_count, method_of
from spamfilter.cli.settings.common import CONFIG, COST
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.sources import Source
from spamfilter.cli.terminal.diagnostics import printable
from spamfilter.cli.terminal.progress import progress
from spamfilter.errors import SettingsError, SpamfilterError, UsageError
from spamfilter.evaluation.corpus import arrange
from spamfilter.evaluation.findings import Contender, evaluate, thinnings
from spamfilter.evaluation.spool import Spool


def run(
    sources: Sequence[Source],
    settings: Settings,
    *,
    index: str | None,
    folds: int | None,
    compare: str | None,
    report_path: str | None,
    worst: int,
    as_json: bool,
) -> int:
    """Evaluate, and return the exit code."""
    if bool(sources) == bool(index):
        raise UsageError(
            f"{'an index brings its own mail' if index else 'nothing to measure'}; "
            "give either --spam PATH and --ham PATH, or a Maildir, or --index FILE"
        )
    contenders, jobs = _contenders(settings, compare), job_count(settings)
    paths = [source.path for source in sources]
    report = None if report_path is None else Report(report_path, [index] if index else paths)
    inputs, skipped = Inputs(paths, "Reading", show_bar=not index), Counter[str]()
    with scratch_folder() as folder:
        spool = Spool(folder)
        mails = (
            gathering.from_index(index, skipped)
            if index
            else gathering.from_folders(sources, inputs, skipped)
        )
        with inputs, closing(mails):
            found = spool.write(mails)
        corpus = arrange(spool, found, folds, is_index=bool(index))
        passes = thinnings(corpus, with_curve=report is not None)
        with progress("Evaluating", lambda: len(passes) * len(corpus.samples)) as advance:
            findings = evaluate(corpus, contenders, passes, worst=worst, jobs=jobs, advance=advance)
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


def _contenders(settings: Settings, compare: str | None) -> list[Contender]:
    def contender(own: Settings) -> Contender:
        return Contender(method_of(own), cutoffs_of(own), own[COST])

    settings.check()
    current = contender(settings)
    try:
        return [current] if compare is None else [current, contender(Rival(compare, settings))]
    except SettingsError as error:
        cause = str(error).replace(CONFIG.flag, "--compare")
        raise SettingsError(f"in --compare, {cause}") from error
