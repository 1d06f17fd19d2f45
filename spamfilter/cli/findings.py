"""Put the findings of `evaluate` into words and tables, and from those into text or JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

from spamfilter.bayes.tuning import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.cli.tally import UNLABELLED
from spamfilter.cli.terminal import printable
from spamfilter.cli.wording import by_class
from spamfilter.evaluation.arrival import Order
from spamfilter.evaluation.cross_check import TOLERANCE
from spamfilter.evaluation.decisions import CONVINCING, Comparison, ErrorComparison
from spamfilter.evaluation.findings import Findings
from spamfilter.evaluation.metrics import ErrorRates, Metrics, Rate
from spamfilter.evaluation.present_filter import PresentFilter

EMPTY = "empty"
REASONS = UNLABELLED | {EMPTY: "empty"}
"""Why a message is left out of an evaluation."""

_NOTABLE_WARM_UP = 0.05  # of all messages
_CONFLICTS_SHOWN = 10
_ORDERS = {
    Order.INDEX: "in the index's order",
    Order.DATE: "by date",
    Order.MIXED: "shuffled together",
}


class Section(NamedTuple):
    """Sentences, and then a table whose first row is its header."""

    title: str
    lines: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    text_columns: int = 0
    """So many of the last columns hold text from mail."""


class Summary(NamedTuple):
    """The text and tables of an evaluation, for the terminal and the report."""

    introduction: list[str]
    headlines: list[tuple[str, str, str]]
    """The report's name, value and remark for each main figure."""
    sections: list[Section]


def summarise(findings: Findings, skipped: Counter[str]) -> Summary:
    """Put the findings into words and tables."""
    own = findings.outcomes[0].metrics
    headlines = [
        (name, _percent(rate.rate), f"{rate.count:,} of {rate.total:,}")
        for name, rate in _rates(own).items()
    ]
    headlines.append(("(1-ROCA)%", f"{own.one_minus_roca_percent:.3f}", "0 is a perfect ranking"))
    sections = [_verdicts(own), _measures(findings)]
    if findings.present_filter:
        sections.append(_present_filter(findings, findings.present_filter))
    if findings.comparison:
        sections.append(_comparison(findings, findings.comparison))
    sections += [_advice(findings), *_mistakes(findings), _cross_check(findings)]
    return Summary(list(_introduction(findings, skipped)), headlines, sections)


def _introduction(findings: Findings, skipped: Counter[str]) -> Iterator[str]:
    corpus = findings.corpus
    mail = by_class(corpus.messages)
    if corpus.order:
        yield f"Replayed {mail} {_ORDERS[corpus.order]}, from an empty model."
    else:
        yield f"Tested {mail} in {corpus.folds} folds, each with a model of the others."
    if corpus.order is Order.MIXED and corpus.undated < len(corpus.samples):
        yield "The classes' dates overlap too little, so they order only the mail within a class."
    if corpus.undated:
        yield f"{corpus.undated:,} without a usable date were placed at random."
    fate = "Kept, as the index lists them" if corpus.order is Order.INDEX else "Left out"
    if corpus.duplicates:
        yield f"{fate}: {corpus.duplicates:,} repeated."
    if corpus.conflicts:
        yield f"{fate}: {len(corpus.conflicts):,} under both labels; remove the wrong copies."
        for sources in corpus.conflicts[:_CONFLICTS_SHOWN]:
            yield f"  {printable(' = '.join(sources))}"
    yield from (f"Left out: {skipped[k]:,} {why}." for k, why in REASONS.items() if skipped[k])
    if findings.warm_up > _NOTABLE_WARM_UP * len(corpus.samples):
        yield (
            f"The first {findings.warm_up:,} met a model with under {TRUSTED_MESSAGES} of a class, "
            "which is often unsure; --folds 5 tests a trained one."
        )
    if findings.comparison:
        yield "A is your current settings, and B is those of --compare."


def _verdicts(metrics: Metrics) -> Section:
    rows = [
        [label.title(), *(f"{count:,}" for count in counts.values())]
        for label, counts in metrics.confusion.items()
    ]
    return Section("Verdicts", rows=[["", *(f"Called {verdict}" for verdict in Verdict)], *rows])


def _measures(findings: Findings) -> Section:
    columns = [_column(outcome.metrics) for outcome in findings.named.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    line = "Lower is better. In brackets are 95% credible intervals."
    return Section("Errors", [line], [["", *findings.named], *rows])


def _column(metrics: Metrics) -> dict[str, str]:
    return {
        **{name: _with_interval(rate) for name, rate in _rates(metrics).items()},
        "(1-ROCA)%": f"{metrics.one_minus_roca_percent:.3f}",
        "Calibration error": f"{metrics.calibration_error:.4f}",
        "Log-loss": f"{metrics.log_loss:.4f}",
    }


def _with_interval(rate: Rate) -> str:
    if not rate.total:
        return "no such mail"
    return "{} ({} to {})".format(*map(_percent, (rate.rate, *rate.interval)))


def _rates(metrics: ErrorRates) -> dict[str, Rate]:
    return {
        "Ham called spam": metrics.ham_called_spam,
        "Spam not called spam": metrics.spam_not_called_spam,
        "Unsure": metrics.unsure,
    }


def _percent(share: float) -> str:
    return f"{share:.2%}" if share < 0.1 else f"{share:.1%}"


def _present_filter(findings: Findings, present: PresentFilter) -> Section:
    name = next(iter(present.filters)) if len(present.filters) == 1 else "The present filter"
    names, sides = ("spamfilter", name), (present.ours, present.theirs)
    sources = " and ".join(f"{count:,} from {each}" for each, count in present.filters.items())
    judged = {label: sum(counts.values()) for label, counts in present.theirs.confusion.items()}
    lines = [f"Both are measured on {by_class(judged)}, by the verdicts in the headers: {sources}."]
    if present.unmarked:
        lines.append(f"It marks only spam, so the {present.unmarked:,} unmarked count as its ham.")
    lines += [
        _winner(names, present.comparison),
        "Folders that it sorted favour it: each mistake that nobody corrected counts as right.",
    ]
    ours, theirs = map(_rates, sides)
    rows = [
        ["", *names],
        *([rate, _with_interval(ours[rate]), _with_interval(theirs[rate])] for rate in ours),
        *_paired_rows(present.comparison, sides, findings.candidates[0].lost_ham_cost),
    ]
    return Section("Beside your present filter", lines, rows)


def _winner(names: Sequence[str], test: ErrorComparison) -> str:
    for name, chance in zip(names, _chances(test), strict=True):
        if chance >= CONVINCING:
            return f"{name} makes fewer errors."
    return "Neither surely makes fewer errors."


def _chances(test: ErrorComparison) -> tuple[float, float]:
    return test.probability_a_fewer_errors, test.probability_b_fewer_errors


def _paired_rows(
    test: ErrorComparison, sides: Sequence[ErrorRates], lost_ham_cost: float
) -> list[list[str]]:
    costs = (lost_ham_cost * s.ham_called_spam.count + s.spam_not_called_spam.count for s in sides)
    return [
        ["Errors that only it makes", f"{test.only_a_wrong:,}", f"{test.only_b_wrong:,}"],
        ["Probability of fewer errors", *(f"{chance:.3f}" for chance in _chances(test))],
        [f"Cost, at {lost_ham_cost:g} a lost ham", *(f"{cost:,.0f}" for cost in costs)],
    ]


def _comparison(findings: Findings, test: Comparison) -> Section:
    a, b = (candidate.settings for candidate in findings.candidates)
    differing = [name for name in a if a[name] != b[name]]
    low, high = test.log_loss_interval
    lines = [
        _winner(("A", "B"), test),
        f"B's mean log-loss less A's is {test.log_loss_difference:+.4f} "
        f"(95%: {low:+.4f} to {high:+.4f}); above 0 favours A.",
    ]
    if not differing:
        lines.append("The two settings come to the same.")
    own = [outcome.metrics for outcome in findings.outcomes]
    rows = [
        ["", "A", "B"],
        *([name, *(_setting(side[name]) for side in (a, b))] for name in differing),
        *_paired_rows(test, own, a["lost_ham_cost"]),
    ]
    return Section("Comparison", lines, rows)


def _setting(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value or "unset")


def _advice(findings: Findings) -> Section:
    current, advised, then = findings.candidates[0], findings.advised, findings.at_advised
    flags = f"--ham-cutoff {advised.ham:g} --spam-cutoff {advised.spam:g}"
    lines = [f"A lost ham counts as {current.lost_ham_cost:g} missed spam."]
    if advised == current.cutoffs:
        return Section("Advised cutoffs", [*lines, f"Keep {flags}: no others are surely better."])
    lines.append(f"Try {flags}, once misfiled mail is moved.")
    now = _rates(findings.outcomes[0].metrics)
    rows = [[name, f"{now[name].count:,}", f"{new.count:,}"] for name, new in _rates(then).items()]
    return Section("Advised cutoffs", lines, [["", "Now", "Advised"], *rows])


def _mistakes(findings: Findings) -> Iterator[Section]:
    for label, counts in findings.outcomes[0].metrics.confusion.items():
        rows = [
            [m.verdict, f"{m.probability:.3f}", printable(m.source), printable(m.subject)]
            for m in findings.mistakes
            if m.label is label
        ]
        if rows:
            wrong = sum(counts.values()) - counts[Verdict(label)]
            other = Label.SPAM if label is Label.HAM else Label.HAM
            yield Section(
                f"{label.title()} that looked most like {other}",
                [f"The worst {len(rows):,} of {wrong:,}. Confident mistakes are often misfiled."],
                [["Verdict", "P(spam)", "File", "Subject"], *rows],
                text_columns=2,
            )


def _cross_check(findings: Findings) -> Section:
    gaps = ", ".join(f"{name} {gap:.0e}" for name, gap in findings.cross_check.items())
    verdict = "agree with scikit-learn's to" if findings.agrees else "DIFFER from scikit-learn's by"
    lines = [f"Our log-odds {verdict} {TOLERANCE:g}.", f"Largest differences: {gaps}."]
    return Section("Cross-check", lines)


def as_lines(summary: Summary) -> Iterator[str]:
    """Indent each section, and align its table's numbers to the right."""
    yield from summary.introduction
    for title, lines, rows, text_columns in summary.sections:
        yield f"\n{title}"
        yield from (f"  {line}" for line in lines)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (
                cell.rjust(width) if 0 < place < len(row) - text_columns else cell.ljust(width)
                for place, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            yield f"  {'  '.join(cells)}".rstrip()


def as_object(findings: Findings, skipped: Counter[str]) -> dict[str, object]:
    """Return the object that `--json` prints, with the current settings' measures on top."""
    corpus = findings.corpus
    measured = [
        {"settings": candidate.settings, **asdict(outcome.metrics)}
        for candidate, outcome in zip(findings.candidates, findings.outcomes, strict=True)
    ]
    return {
        "protocol": "folds" if corpus.folds else "replay",
        "folds": corpus.folds,
        "order": corpus.order,
        "messages": corpus.messages,
        "warm_up": findings.warm_up,
        "undated": corpus.undated,
        "duplicates": corpus.duplicates,
        "conflicts": corpus.conflicts,
        "skipped": {reason: skipped[reason] for reason in REASONS},
        **measured[0],
        "advised": {
            "ham_cutoff": findings.advised.ham,
            "spam_cutoff": findings.advised.spam,
            "confusion": findings.at_advised.confusion,
        },
        "mistakes": [asdict(mistake) for mistake in findings.mistakes],
        "baseline": asdict(findings.baseline.metrics),
        "cross_check": {
            "agrees": findings.agrees,
            "tolerance": TOLERANCE,
            "largest_difference": findings.cross_check,
        },
        "comparison": findings.comparison and asdict(findings.comparison) | measured[1],
        "present_filter": findings.present_filter and _present_object(findings.present_filter),
    }


def _present_object(present: PresentFilter) -> dict[str, object]:
    return {
        **asdict(present.theirs),
        "filters": present.filters,
        "unmarked": present.unmarked,
        "ours": asdict(present.ours),
        **asdict(present.comparison),
    }
